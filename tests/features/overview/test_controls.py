"""The overview's controls: runs with random weights, and sources that are held fixed."""

import numpy as np
import pytest
from scipy import stats

from gazelens.features.ablation.params import default_sources
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.wording import decimal
from tests.saliency.made_up_runs import add_run, exported, noisy, view, without_first
from tests.saliency.made_up_runs import web as web  # the fixture


def test_random_weights_are_never_the_default_or_the_closest(web):
    add_run(web, noisy(0.1), random_weights=0)
    assert "random weights" not in view(web, "overview")["finding"]
    for name in ("sdpc", "compare", "heads"):
        assert 'class="empty"' in web.get(f"/corpora/marked/{name}").text
    real, control = add_run(web, noisy(30)), add_run(web, noisy(0.1), random_weights=2)
    finding = view(web, "overview")["finding"]
    assert "held fixed, “Gradient” keeps" in finding
    scores = view(web, "overview")["tables"]["scores"]
    (control_mean,) = (
        r["mean"] for r in scores if (r["source"], r["metric"]) == (control, "partial")
    )
    assert f"With random weights, it scores {decimal(control_mean)}" in finding
    assert "random" not in view(web, "text", item="r0")["finding"]
    assert "no answers to judge" in web.get("/corpora/marked/sdpc", params={"run": real}).text
    with web.store.read() as session:
        stored = Maps(session, open_corpus(session, "marked"))
        assert [str(default_sources(stored, "m", seed)[1]) for seed in (None, 2)] == [real, control]
        assert len(default_sources(stored, "m")) == 5


def test_any_source_can_be_held_fixed(web):
    run = add_run(web, noisy(9))
    control = add_run(web, without_first(noisy(20, 1)), "smoothgrad")

    def partials(**query):
        answer = view(web, "overview", run=run, **query)
        rows = {r["source"]: r for r in answer["tables"]["scores"] if r["metric"] == "partial"}
        return answer, rows

    names = (run, "gaze:fixation_count", "baseline:length", "baseline:frequency", control)
    expected = []
    for columns in zip(*(exported(web, name) for name in names), strict=True):
        precision = np.linalg.inv(stats.spearmanr(np.array(columns).T[1:]).statistic)
        expected.append(-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1]))
    usual, (answer, rows) = partials()[1], partials(control=control)
    assert usual[run]["mean"] != rows[run]["mean"] == pytest.approx(np.mean(expected))
    assert rows[run]["control"] == control
    assert usual["readers"]["mean"] != rows["readers"]["mean"]
    assert "With length, frequency and “SmoothGrad” held fixed" in answer["finding"]
    assert "no value for 8 words" in answer["warnings"][1]
    assert "as it does itself (8)" in rows[control]["left_out_because"]
    assert "length and frequency explain" in rows["baseline:length"]["left_out_because"]
    assert partials(control="gaze:fixation_count")[1]["readers"]["mean"] is None
    sparse = add_run(web, lambda lengths: np.where(lengths > 6, lengths, np.nan))
    assert "too few words (8)" in partials(control=sparse)[1][run]["left_out_because"]
    for fixed, mean in ((None, usual[run]["mean"]), (control, np.mean(expected))):
        query = {"run": run, "other": "baseline:random", "metric": "partial", "control": fixed}
        assert view(web, "compare", **query)["tables"]["pairs"][0]["first_mean"] == pytest.approx(
            mean
        )
