"""What every method must do, on every kind of model for which the form offers it."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from gazelens.attribution.methods import METHODS
from gazelens.attribution.models.fit import offered_methods
from gazelens.errors import GazelensError
from tests.attribution import zoo
from tests.attribution.helpers import FEW, assert_close, explained, load


@pytest.fixture(scope="module", params=zoo.KINDS)
def subject(request, tmp_path_factory):
    return zoo.make(request.param, tmp_path_factory.mktemp("model")), zoo.items_for(request.param)


def options(method):
    return {"method": method, **FEW.get(method, {})}


@pytest.mark.parametrize("method", METHODS)
def test_a_method_scores_every_word_whatever_the_batch_or_is_refused(subject, method):
    card, items = subject
    if method not in offered_methods(card):
        with pytest.raises(GazelensError, match=f"{method} does not apply.*from: gradient"):
            explained(card, items, **options(method))
        return
    assert load(card).pads_safely
    for item, explanation in zip(
        items[:2], explained(card, items, **options(method)), strict=False
    ):
        words = explanation.scores.on_words(item.text.spans)
        # Nothing is predicted from the last token.
        seen = words[:-1] if card.kind == "causal" else words
        assert np.isfinite(seen).all() and np.ptp(seen) > 0
        assert (explanation.prediction is None) == (card.kind in ("masked", "causal"))
        assert explanation.windows == 1
        (alone,) = explained(card, [item], **options(method))
        assert_close(explanation.scores.values, alone.scores.values, 2e-3)
        assert (
            explanation.prediction is None
            or explanation.prediction.answer == alone.prediction.answer
        )


def test_integrated_gradients_add_up_to_the_change_of_the_target(subject):
    card, items = subject
    if "integrated-gradients" in offered_methods(card):
        baseline = "unknown" if card.task != "causal" else "pad"
        (explanation,) = explained(
            card, items[:1], method="integrated-gradients", steps=300, baseline=baseline
        )
        change = explanation.diagnostics["target_change"]
        assert explanation.scores.values.sum() == pytest.approx(
            change, abs=0.02 * abs(change) + 2e-3
        )


def test_random_weights_depend_on_their_seed_alone(subject):
    card, items = subject

    def scores(seed):
        torch.rand(1)
        return explained(replace(card, random_weights=seed), items[:1])[0].scores.values

    first, other, trained, again = scores(1), scores(2), scores(None), scores(1)
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other) and not np.array_equal(first, trained)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cuda_agrees_with_the_cpu(subject):
    card, items = subject
    for method in offered_methods(card):
        on_cpu, on_gpu = (explained(card, items, d, **options(method)) for d in ("cpu", "cuda"))
        for expected, ours in zip(on_cpu, on_gpu, strict=True):
            assert_close(ours.scores.values, expected.scores.values, 5e-3)
