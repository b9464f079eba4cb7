"""The page starts with a model that may be loaded, and with a corpus's text, gaze and settings."""

import json
import re

import numpy as np
import pytest

from gazelens.attribution.models.defaults import QUESTION_MODEL, SENTIMENT_MODEL
from gazelens.features.attribute.params import Attribute
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source
from gazelens.store.accounts.allowed_models import allow_models
from tests.features.playground.test_explain import explain, values_of
from tests.support import run_job


def start_of(site, **query):
    response = site.get("/playground", params=query)
    assert response.status_code == 200, response.text
    return json.loads(re.search(r'id="start">(.*?)</script>', response.text)[1])


def stored(store, corpus, item, source):
    with store.read() as session:
        return Maps(session, open_corpus(session, corpus), [item]).get(Source.parse(source)).values


def test_the_default_model_suits_the_input_and_is_allowed(store, site):
    assert start_of(site)["settings"] == {"model": SENTIMENT_MODEL, "method": "gradient"}
    assert start_of(site, question="Who?")["settings"]["model"] == QUESTION_MODEL
    with store.write() as session:
        allow_models(session, ["lab/small"])
    start = start_of(site, question="Who?")
    assert start["models"] == [start["settings"]["model"]] == ["lab/small"]


def test_a_corpus_s_text_comes_with_its_gaze(store, site):
    query = {"corpus": "story", "item": "what", "gaze": "gaze:fixation_count", "condition": "hunt"}
    original = start_of(site, **query)["original"]
    assert original["question"] == "What did she eat?" and len(original["spans"]) == 17
    assert original["gaze"][0]["source"] == "gaze:fixation_count,condition=hunt"
    for gaze in original["gaze"]:
        expected = stored(store, "story", "what", gaze["source"])
        np.testing.assert_array_equal(np.array(gaze["values"], dtype=float), expected)
        assert "simulated" in gaze["title"]
    assert site.get("/playground?corpus=story&item=gone").status_code == 404
    assert "cannot be used" in site.get("/playground?corpus=story&item=what&run=run:gone").text


@pytest.mark.parametrize(
    ("model", "settings", "qualifiers"),
    [
        ("classifier", {"method": "lime", "samples": 40, "seed": 3, "random_weights": 1}, ""),
        ("classifier", {"method": "attention-heads"}, ",pieces=max,layer=2,head=1"),
        ("causal", {"prompt": "{text} It was", "answer": ["good", "bad"]}, ""),
        ("causal", {"prompt": "{text} So", "decoding": "free", "length": 4, "beams": 1}, ""),
        ("writer", {"method": "attention", "layer": 1, "length": 5}, ""),
    ],
)
def test_a_run_s_settings_give_the_run_s_map(
    request, store, site, answering, model, settings, qualifiers
):
    run = Attribute(corpus="reviews", model=request.getfixturevalue(model), **settings)
    source = f"run:{run_job(store, run).id}{qualifiers}"
    start = start_of(site, corpus="reviews", item="r6", run=source)
    text = {name: start["original"][name] for name in ("text", "spans")}
    answer, expected = (
        explain(site, **start["settings"], **text),
        stored(store, "reviews", "r6", source),
    )
    np.testing.assert_allclose(values_of(answer), expected, atol=2e-3 * np.abs(expected).max())
    assert bool(answer["layers"]) == ("attention" in run.method)


def test_a_model_s_methods_depend_on_how_it_is_asked(site, causal, classifier):
    def methods(model):
        return site.post("/api/v1/explain/model", json={"model": model}).json()["methods"]

    by_kind = methods(causal)
    assert [kind for kind in by_kind if "surprisal" in by_kind[kind]] == ["causal"]
    assert [kind for kind in by_kind if "occlusion" in by_kind[kind]] == ["prompted", "writing"]
    assert list(methods(classifier)) == ["classification"]
