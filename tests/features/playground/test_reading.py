"""Predicted reading equals scikit-learn's regression, and says what it rests on."""

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import PredefinedSplit
from wordfreq import zipf_frequency

from gazelens.features.attribute.params import Attribute
from gazelens.features.playground.compute import fit_reading
from gazelens.importing.dataset import Dataset
from gazelens.ragged import Rows
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source
from gazelens.store.accounts.allowed_models import allow_models
from gazelens.store.schema import RunRow
from tests import made_up
from tests.features.playground.test_explain import explain, values_of
from tests.support import add_corpus, run_job

TEXT = "The stubborn gardeners rowed to a lighthouse in the morning."


def predict(site, expect=200, **asked):
    asked = {"corpus": "reviews", "gaze": "gaze:total_time", "text": TEXT, **asked}
    response = site.post("/api/v1/predict-reading", json=asked)
    assert response.status_code == expect, response.text
    return response.json()


def by_sklearn(predictors, measure, new):
    predicted = LinearRegression().fit(predictors, measure).predict(new)
    return predicted.clip(measure.min(), measure.max())


def lexical(words):
    return np.array([[len(word), zipf_frequency(word, "en")] for word in words])


def corpus_columns(store, source="gaze:total_time"):
    with store.read() as session:
        maps = Maps(session, open_corpus(session, "reviews"))
        words = [word for item in maps.items for word in item.text.words]
        return lexical(words), maps.get(Source.parse(source)).values, maps.rows.row


def test_accuracy_is_of_whole_texts_held_out():
    random = np.random.default_rng(0)
    rows, texts = Rows(random.integers(5, 20, 50)), np.arange(50) // 2  # two items on each text
    predictors = random.normal(size=(len(rows.row), 3))
    measure = predictors @ [3, 1, 0] + random.normal(0, 2, len(rows.row)) + texts[rows.row] / 5
    measure[::17], predictors[::23, 2] = np.nan, np.nan
    model = fit_reading(predictors, measure, rows, texts)

    known = ~np.isnan(measure + predictors[:, 2])
    x, y, item = predictors[known], measure[known], rows.row[known]
    predicted = np.empty(len(y))
    for train, test in PredefinedSplit(texts[item] % 10).split():
        predicted[test] = by_sklearn(x[train], y[train], x[test])
    by_item = [spearmanr(predicted[item == n], y[item == n]).statistic for n in range(50)]
    assert model.r_squared == pytest.approx(r2_score(y, predicted))
    assert model.spearman == pytest.approx(np.mean(by_item))
    np.testing.assert_allclose(model.on_all_texts.predict(x), by_sklearn(x, y, x))
    own = texts[item] == 13
    np.testing.assert_allclose(model.without_text(13).predict(x[own]), predicted[own])


def test_without_a_surprisal_run_it_takes_length_and_frequency(store, site):
    predictors, measure, item = corpus_columns(store)
    answer = predict(site)
    expected = by_sklearn(predictors, measure, lexical(TEXT.split()))
    np.testing.assert_allclose(values_of(answer), expected)
    assert answer["predicted"] and "simulated" in answer["title"] and answer["warnings"] == []
    assert answer["predictors"] == ["length", "frequency"] and not answer["has_surprisal_run"]

    own = item == 2
    held_out = predict(site, text=made_up.REVIEWS[2][0], item="r2")
    expected = by_sklearn(predictors[~own], measure[~own], predictors[own])
    np.testing.assert_allclose(values_of(held_out), expected)


def test_surprisal_is_by_the_run_s_model_and_options(store, site, answering, causal):
    run = run_job(store, Attribute(corpus="reviews", model=causal, method="surprisal"))
    predictors, measure, _ = corpus_columns(store)
    predictors = np.column_stack([predictors, corpus_columns(store, f"run:{run.id}")[1]])
    bits = values_of(explain(site, model=causal, method="surprisal", text=TEXT))
    answer = predict(site)
    expected = by_sklearn(predictors, measure, np.column_stack([lexical(TEXT.split()), bits]))
    np.testing.assert_allclose(values_of(answer), expected)
    assert answer["surprisal_run"] == run.id and answer["warnings"] == []

    def left_out_because():
        answer = predict(site)
        assert answer["predictors"] == ["length", "frequency"] and answer["has_surprisal_run"]
        return answer["warnings"][0]

    with store.write() as session:
        row = session.get_one(RunRow, run.id)
        row.provenance = row.provenance | {"revision": "sha256:earlier"}
    assert "has changed since its run" in left_out_because()
    with store.write() as session:  # this tokenizer refuses the correction, so it was passed on
        session.get_one(RunRow, run.id).options = {"method": "surprisal", "spacing": "corrected"}
    assert "nothing to correct" in left_out_because()
    with store.write() as session:
        allow_models(session, ["other/*"])
    assert "loads only these models" in left_out_because()


def test_another_language_is_warned_of(site):
    text = "Die störrischen Gärtner ruderten am frühen Morgen zu einem Leuchtturm."
    assert "(de) than the corpus (en)" in predict(site, text=text)["warnings"][0]


def test_a_constant_measure_has_no_accuracy(store, site):
    items = made_up.reviews().items
    trials = [made_up.read(item, "ana", list(range(len(item.text)))) for item in items]
    add_corpus(store, "even", Dataset(items, trials, simulated=True))
    accuracy = predict(site, corpus="even", gaze="gaze:fixation_count")["accuracy"]
    assert accuracy["r_squared"] is None and accuracy["spearman"] is None


@pytest.mark.parametrize(
    ("changes", "status", "message"),
    [
        ({"corpus": "story"}, 400, "values on 1 text"),
        ({"corpus": "gone"}, 404, "no corpus"),
        ({"item": "gone"}, 404, "no item"),
        ({"gaze": "baseline:length"}, 400, "no gaze measure"),
        ({"text": " "}, 422, "no word"),
    ],
)
def test_what_cannot_be_predicted_says_why(site, changes, status, message):
    assert message in predict(site, status, **changes)["detail"]
