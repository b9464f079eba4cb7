import numpy as np
import pytest

from gazelens.gaze.first_pass import first_passes
from gazelens.gaze.measures import measure_words
from gazelens.gaze.trials import Fixations, Layout, Trial
from gazelens.stats.mixed import MixedModel, linearly_independent
from gazelens.text.syntax import Token, integration_cost, plain_parse
from gazelens.text.words import Text


def test_first_passes_leave_out_line_ends_and_punctuation():
    text = Text.split("t", "aa bbbb cc, dd ee ffff gg")
    line = np.array([0, 0, 0, 0, 1, 1, 1])
    left, right = (text.spans - 15 * line[:, None]).T * 10.0
    layout = Layout(text.spans, boxes=np.column_stack([left, 30 * line, right, 30 * line + 20]))
    fixations = Fixations(np.full(7, 200.0), text.spans[:, 0], x=left + 10)
    measures = measure_words(fixations, layout, text.spans)
    time, covariates = first_passes(
        Trial("t", "a", measures, layout=layout, fixations=fixations), text
    )
    assert np.flatnonzero(time > 0).tolist() == [1, 5]
    assert covariates[1].tolist() == [1, 2, 1]


def test_integration_cost_follows_the_errata():
    text = Text.split("t", "The reporter who attacked the senator admitted it")
    tags = ["DET", "NOUN", "PRON", "VERB", "DET", "NOUN", "VERB", "PRON"]
    columns = zip(text.spans.tolist(), text.words, tags, [2, 7, 4, 2, 6, 4, 0, 7], strict=True)
    parse = [[Token(*span, form, tag, head) for span, form, tag, head in columns]]
    assert integration_cost(parse, text).tolist() == [0, 3, 0, 1, 0, 1, 1, 0]
    # As in Gibson's (2000) own example.
    assert integration_cost(parse, text, at_dependent=False).tolist() == [0, 1, 0, 1, 0, 1, 3, 0]
    assert np.isnan(integration_cost(plain_parse(text), text)).all()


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
