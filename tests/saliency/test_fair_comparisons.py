"""Numbers that stand side by side must be about the same words, and about today's corpus."""

import re
from dataclasses import replace

import numpy as np
import pytest

from gazelens.features.ablation.params import Ablation
from gazelens.features.attribute.params import Attribute
from gazelens.importing.dataset import Dataset
from gazelens.stats.intervals import mean_estimates
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.imports.datasets import add_dataset
from gazelens.store.schema import ImportRow
from tests import made_up
from tests.support import run_job

pytestmark = pytest.mark.both_databases


def view(client, name, corpus="reviews", **query):
    response = client.get(f"/api/v1/corpora/{corpus}/{name}", params=query)
    assert response.status_code == 200, response.text
    return response.json()


def test_baselines_and_readers_use_the_words_that_the_run_has(client, filled, classifier):
    gold = run_job(filled, Attribute(corpus="reviews", model=classifier, target="gold"))
    answer = view(client, "overview", run=f"run:{gold.id}")
    texts = {
        row["source"]: row["texts"] for row in answer["tables"]["scores"] if row["metric"] == "js"
    }
    assert texts[f"run:{gold.id}"] == texts["baseline:length"] == texts["readers"] == 7
    assert "held fixed, “Gradient, target gold” keeps" in answer["finding"]
    assert "not quite comparable" in answer["warnings"][-1]


def test_a_run_as_the_reference_is_not_compared_with_itself(client):
    first, second = (
        f"run:{run['id']}" for run in client.get("/api/v1/corpora/reviews").json()["runs"][:2]
    )
    answer = view(client, "overview", gaze=first, run=second)
    assert re.search(
        "“Attention, layer 3” keeps a correlation of .* with “Gradient”:", answer["finding"]
    )
    assert first not in {row["source"] for row in answer["tables"]["scores"]}


def test_a_later_label_outdates_a_run_until_it_is_run_again(client, filled, classifier):
    items = made_up.reviews().items
    with filled.write() as session:
        imported = ImportRow(corpus_id=corpus_row(session, "reviews").id, files=[])
        add_dataset(session, imported, Dataset([items[0], replace(items[4], labels=("negative",))]))
    assert "out of date: 1 item" in view(client, "sdpc")["warnings"][-1]
    again = run_job(filled, Attribute(corpus="reviews", model=classifier))
    answer = view(client, "sdpc")
    assert answer["facts"]["items"] == 8 and "out of date" not in str(answer["warnings"])
    assert client.delete(f"/api/v1/corpora/reviews/runs/{again.id}").status_code == 200
    assert view(client, "sdpc")["facts"]["items"] == 7


def test_an_ablation_names_the_model_of_a_foreign_run(client, filled, tmp_path, classifier):
    other = made_up.save_model(tmp_path / "other", "ForSequenceClassification", limit=100)
    run = client.get("/api/v1/corpora/reviews").json()["runs"][0]
    run_job(filled, Ablation(corpus="reviews", model=other, source=[f"run:{run['id']}"]))
    assert view(client, "ablation")["tables"]["areas"][0]["title"].startswith(
        "Gradient · classifier"
    )
    assert "Model: other" in client.get("/corpora/reviews/ablation").text


def test_a_map_of_zeros_gives_no_shares(client):
    query = {"gaze": "gaze:regressions_in", "condition": "gather, slowly"}
    assert 'class="empty"' in client.get("/corpora/story/pos", params=query).text


def test_a_second_question_on_a_text_does_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=(1, 40))
    (once,), (twice,) = (
        mean_estimates(values),
        mean_estimates(np.tile(values, 2), np.tile(np.arange(40), 2)),
    )
    assert (twice.low, twice.high, twice.texts) == pytest.approx((once.low, once.high, 80))
