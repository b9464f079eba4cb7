"""Comprehensiveness and sufficiency, against a plain loop over the model."""

import numpy as np
import pytest
from scipy import stats

from gazelens.features.ablation.params import Ablation
from tests import made_up
from tests.saliency.made_up_runs import API, add_run, exported, noisy, spearmans, view
from tests.saliency.made_up_runs import web as web  # the fixture
from tests.support import run_job


def test_faithfulness_equals_a_plain_loop(web, classifier):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(classifier)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(classifier)

    def probabilities(words):
        return (
            network(**tokenizer(" ".join(words), return_tensors="pt")).logits[0].softmax(0).detach()
        )

    def flat_on_first_text(lengths):
        """That text then has faithfulness but no likeness."""
        is_first = len(lengths) == 11 and lengths[1] == 10
        return np.zeros_like(lengths) if is_first else lengths

    run = add_run(web, noisy(9))
    flat = add_run(web, flat_on_first_text, "smoothgrad")
    options = {"corpus": "marked", "model": classifier, "share": [0.2, 0.5]}
    run_job(web.store, Ablation(**options, source=[run, flat, "gaze:fixation_count"]))
    drops = []
    for (text, _), values in list(zip(made_up.REVIEWS, exported(web, run), strict=True))[1:]:
        words, whole = np.array(text.split()), probabilities(text.split())
        for share in options["share"]:
            top = stats.rankdata(-values) <= int(share * len(words) + 0.5)
            drops.append(
                [(whole - probabilities(words[kept]))[whole.argmax()] for kept in (~top, top)]
            )
    row, _, gaze = view(web, "faithfulness")["tables"]["sources"]
    reported = [row["comprehensiveness"], row["sufficiency"], row["likeness"]]
    assert reported == pytest.approx(
        [*np.mean(drops, axis=0), spearmans(web, run)[1:].mean()], abs=1e-5
    )
    assert (row["items"], gaze["likeness"]) == (7, 1)

    run_job(web.store, Ablation(**options, source=[run, "baseline:random"], sufficiency=False))
    assert web.delete(f"{API}/runs/{run[4:]}").status_code == 200
    row, _ = view(web, "faithfulness")["tables"]["sources"]
    assert (row["sufficiency"], row["likeness"]) == (None, None)
    assert row["left_out_because"] == "the source no longer exists (8)"
