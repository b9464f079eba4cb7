"""Which real texts a public model was trained on, against a comparison of the texts themselves."""

import pytest
from safetensors.numpy import load_file

from gazelens.attribution.models.declared import declared_training
from gazelens.attribution.models.defaults import QUESTION_MODEL, SENTIMENT_MODEL
from gazelens.catalogue.entries import CATALOGUE
from gazelens.catalogue.overlaps import SST_FINGERPRINTS, sst_fingerprints
from gazelens.importing.dataset import Dataset
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.imports.datasets import create_corpus
from gazelens.store.runs.exposure import left_out_items
from gazelens.text.overlap import overlapping


def left_out(store, dataset, entry, model):
    with store.write() as session:
        create_corpus(session, "mine", CATALOGUE[entry].about, Dataset(dataset(entry).items))
    with store.read() as session:
        return left_out_items(session, corpus_row(session, "mine").id, model, "main", {})


def test_the_fingerprints_are_those_of_sst(dataset):
    stored, made = load_file(SST_FINGERPRINTS), sst_fingerprints(dataset("sst").items)
    assert {n: h.tolist() for n, h in stored.items()} == {n: h.tolist() for n, h in made.items()}


@pytest.mark.parametrize(("entry", "texts"), [("zuco-sentiment", 290), ("etsa2", 52)])
def test_the_demos_sentiment_model(store, dataset, from_hub, entry, texts):
    from_hub(SENTIMENT_MODEL)
    left_out_keys, items = left_out(store, dataset, entry, SENTIMENT_MODEL), dataset(entry).items
    training = [item for item in dataset("sst").items if item.variables["split"] == "train"]
    removed = overlapping(items, training).removed
    assert list(left_out_keys) == [
        item.key for item, seen in zip(items, removed, strict=True) if seen
    ]
    assert len(left_out_keys) == texts


@pytest.mark.parametrize(
    ("entry", "card", "items"),
    [("webqamgaze", "squad", 0), ("webqamgaze", "[squad, xquad]", None), ("squad", "squad", 12723)],
)
def test_a_card_names_the_training_data(store, dataset, tmp_path, entry, card, items):
    (tmp_path / "m").mkdir()
    (tmp_path / "m" / "README.md").write_text(f"---\ndatasets: {card}\n---\n")
    expected = len(dataset(entry).items) if items is None else items
    assert len(left_out(store, dataset, entry, str(tmp_path / "m"))) == expected


def test_a_card_on_the_hub_is_read(from_hub, tmp_path):
    from_hub(QUESTION_MODEL)
    assert "squad" in declared_training(QUESTION_MODEL, None, tmp_path, download=True).names
