"""Integrated gradients with points chosen for each text."""

import numpy as np
import pytest
from pydantic import ValidationError

from gazelens.attribution import explain as explaining
from gazelens.attribution import quadrature
from gazelens.attribution.explain import explain
from gazelens.attribution.methods import integrated
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.quadrature import INITIAL_STEPS, MAX_STEPS, Point, Quadrature
from gazelens.attribution.scores import NOT_CONVERGED, fails_completeness
from gazelens.attribution.tasks import task_for
from tests import made_up
from tests.attribution import zoo
from tests.attribution.helpers import LABELS, assert_close, explained, load

IG = {"method": "integrated-gradients"}


def integrate(target, slopes, vectors=None):
    rule = Quadrature()
    while positions := rule.next_positions():
        for x in positions:
            rule.points[x] = Point(target(x), np.array(slopes(x)), np.array((vectors or slopes)(x)))
    return rule.integral()


def step(x, at, width):
    return np.tanh((x - at) / width)


def peak(x, at, width):
    return (1 - step(x, at, width) ** 2) / width


def test_a_straight_line_needs_only_the_first_points():
    integral = integrate(lambda x: x + x**2, lambda x: [1, 2 * x])
    assert integral.steps == INITIAL_STEPS
    assert [*integral.vectors, integral.total, integral.change] == pytest.approx([1, 1, 2, 2])


def test_a_peak_that_no_first_point_touches_is_found():
    integral = integrate(lambda x: x + step(x, 0.44, 0.002), lambda x: [1, peak(x, 0.44, 0.002)])
    assert integral.vectors == pytest.approx([1, 2], abs=0.03)
    assert integral.steps < 40


def test_peaks_that_cancel_in_the_target_are_followed():
    integral = integrate(lambda x: 0, lambda x: [peak(x, 0.44, 0.03), -peak(x, 0.44, 0.03)])
    assert integral.vectors == pytest.approx([2, -2], abs=0.03)


def test_a_gradient_across_the_path_is_followed():
    """The variant of Ikhwantri (2024) keeps what the factor (input - baseline) would drop."""
    integral = integrate(lambda x: x, lambda x: [1], lambda x: [1, peak(x, 0.44, 0.03)])
    assert integral.vectors == pytest.approx([1, 2], abs=0.03)


def test_it_ends_on_any_function():
    rng = np.random.default_rng(0)
    assert integrate(lambda x: rng.normal(), lambda x: rng.normal(size=3)).steps == MAX_STEPS
    jump = integrate(lambda x: float(x > 0.3), lambda x: [0.0])
    assert (jump.total, jump.change) == (0, 1) and jump.steps < 40
    assert integrate(lambda x: 1, lambda x: [0.0]).steps == INITIAL_STEPS
    assert np.isnan(integrate(lambda x: x, lambda x: [np.nan]).vectors).all()


@pytest.mark.parametrize("kind", ["classification", "classification lstm", "classification cnn"])
def test_chosen_points_give_what_many_fixed_ones_give(kind, tmp_path):
    card, items = zoo.make(kind, tmp_path), zoo.items_for(kind)[:1]
    for variant in ("standard", "thesis"):
        (ours,), (expected,) = (
            explained(card, items, **IG, variant=variant, steps=steps) for steps in (None, 150)
        )
        assert_close(ours.scores.values, expected.scores.values, 0.015)
        diagnostics = ours.diagnostics
        assert diagnostics["target_change"] == pytest.approx(
            expected.diagnostics["target_change"], abs=1e-4
        )
        assert abs(diagnostics["completeness_error"]) < 0.05 * abs(diagnostics["target_change"])
        assert INITIAL_STEPS <= diagnostics["steps"] < expected.diagnostics["steps"]


def test_other_texts_change_neither_the_points_nor_the_scores(classifier, monkeypatch):
    monkeypatch.setattr(integrated, "_MAX_UNFINISHED_TOKENS", 30)
    monkeypatch.setattr(quadrature, "_INTERVAL_TOLERANCE", 3e-4)  # this model is nearly linear
    model, items, shares = load(classifier), made_up.reviews().items[:5], []
    together = explain(model, task_for(model, LABELS), items, MethodOptions(**IG), shares.append)
    assert shares == sorted(shares) and shares[-1] == 1
    assert len({explanation.diagnostics["steps"] for explanation in together}) > 1
    for item, explanation in zip(items, together, strict=True):
        (alone,) = explained(classifier, [item], **IG)
        assert explanation.diagnostics["steps"] == alone.diagnostics["steps"]
        assert_close(explanation.scores.values, alone.scores.values)


def test_only_a_method_that_takes_steps_accepts_them():
    assert MethodOptions(**IG, steps=50).steps == 50
    with pytest.raises(ValidationError, match="no option steps"):
        MethodOptions(method="gradient", steps=20)


def test_a_text_on_which_it_does_not_converge_has_no_scores(tmp_path, monkeypatch):
    name, items = zoo.make("classification", tmp_path), made_up.reviews().items
    for module in (quadrature, explaining):
        monkeypatch.setattr(module, "MAX_STEPS", 3)
    monkeypatch.setattr(integrated, "INITIAL_STEPS", 3)
    explanations = explained(name, items, **IG)
    assert any(result.reason == NOT_CONVERGED and result.prediction for result in explanations)
    assert not any(
        fails_completeness(result.diagnostics) for result in explanations if result.scores
    )
