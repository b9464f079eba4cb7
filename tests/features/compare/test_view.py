"""Paired tests and the spread over seeds, against SciPy on the exported values."""

import numpy as np
import pytest
from scipy import stats

from tests.saliency.made_up_runs import add_run, noisy, spearmans, view, without_first
from tests.saliency.made_up_runs import web as web  # the fixture
from tests.stats.oracles import widened_t_p


def test_a_run_is_tested_against_its_control_on_the_words_that_both_have(web):
    run, shorter = add_run(web, noisy(1)), add_run(web, without_first(noisy(9)), "lime")
    control = add_run(web, lambda lengths: 50 - noisy(9)(lengths), random_weights=0)
    answer = view(web, "compare")
    (row,) = answer["tables"]["pairs"]
    first, second = spearmans(web, run), spearmans(web, control)
    assert (row["first"], row["second"]) == (run, control)
    expected = ((first - second).mean(), widened_t_p(first - second))
    assert (row["difference"], row["p_holm"]) == pytest.approx(expected)
    assert (
        "is more like “Fixation count (FC), simulated” than “Gradient, random weights”"
        in answer["finding"]
    )
    assert "is more like" in view(web, "compare", metric="js")["finding"]
    assert "is less like" in view(web, "compare", run=control)["finding"]

    pairs = view(web, "compare", source=shorter)["tables"]["pairs"]
    same_words = spearmans(web, add_run(web, without_first(noisy(1))))
    assert pairs[1]["first_mean"] == pytest.approx(same_words.mean())
    assert len(pairs) == 3 and pairs[0]["p_holm"] == pytest.approx(3 * row["p"])


def test_seeds_are_pooled_only_where_nothing_else_differs(web):
    def trained(seed, family="LSTM", **provenance):
        note = {"family": family, "seed": seed}
        return add_run(web, noisy(9, seed), model=f"{family}-{seed}", training=note, **provenance)

    family = [trained(seed) for seed in (1, 2, 3)]
    trained(3), trained(4, "CNN"), trained(5, options={"reduction": "sum"}), trained(6, prompt="?")
    trained(1, random_weights=0), trained(2, random_weights=0), trained(1, random_weights=7)
    for seed in (0, 1):
        add_run(web, noisy(9, seed), "lime", options={"seed": seed})
    rows = view(web, "compare")["tables"]["seeds"]
    assert [(row["title"], row["seeds"], row["runs"]) for row in rows] == [
        ("Gradient · LSTM", "training: 1, 2, 3", 3),
        ("Gradient, random weights · LSTM", "random weights: 0, 7", 2),
        ("LIME · m", "method: 0, 1", 2),
    ]
    means = [spearmans(web, run).mean() for run in family]
    spread = [rows[0][name] for name in ("mean", "standard_deviation", "lowest", "highest")]
    assert spread == pytest.approx([np.mean(means), stats.tstd(means), min(means), max(means)])
