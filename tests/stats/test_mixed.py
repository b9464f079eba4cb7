"""The linear mixed model."""

import numpy as np
import pytest

from gazelens.stats.mixed import MixedModel, linearly_independent


def test_the_mixed_model_recovers_planted_coefficients():
    rng = np.random.default_rng(0)
    item, reader = np.divmod(np.flatnonzero(rng.random(600 * 30) < 0.7), 30)
    cost, noise = rng.normal(size=(2, 600))[:, item]
    landing = rng.normal(size=len(item))
    time = 200 + (8 + rng.normal(0, 4, 30)[reader]) * cost - 5 * landing
    time += rng.normal(0, 20, 600)[item] + rng.normal(0, 30, 30)[reader]
    time += rng.normal(0, 50, len(item))
    predictors = {"cost": cost, "landing": landing, "noise": noise}
    model = MixedModel(time, predictors, item, reader, slope="cost")
    fit = model.fit(list(predictors))
    for name, truth in {"intercept": 200, "cost": 8, "landing": -5, "noise": 0}.items():
        assert abs(fit.coefficients[name] - truth) < 2.5 * fit.standard_errors[name]
    truth = {"residual": 50, "item": 20, "reader": 30, "slope": 4}
    assert fit.standard_deviations == pytest.approx(truth, rel=0.3)
    assert model.effect(fit).p < 1e-4
    model = MixedModel(time, predictors, item, reader, slope="noise")
    assert model.effect(model.fit(list(predictors))).p > 0.05
    assert linearly_independent({"a": cost, "b": 2 * cost + 1, "c": 0 * cost, "d": noise}) == [
        "a",
        "d",
    ]
