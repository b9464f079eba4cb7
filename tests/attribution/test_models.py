import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import transformers
from pydantic import ValidationError

from gazelens.attribution.models.hub import describe_model
from gazelens.attribution.models.labels import complete_label_map, guess_label_map
from gazelens.attribution.models.loading import provenance
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.tasks import task_for
from gazelens.errors import GazelensError
from gazelens.features.ablation.compute import ablate, rank_words, removed_count
from tests import made_up
from tests.attribution import zoo
from tests.attribution.helpers import LABELS, explained, load

THREE = ["negative", "neutral", "positive"]


@pytest.mark.parametrize(
    ("model", "corpus", "expected"),
    [
        (["POSITIVE", "NEGATIVE"], THREE, ["positive", "negative"]),
        (["NEG", "NEU", "POS"], ["negative", "positive"], ["negative", None, "positive"]),
        (["LABEL_0", "LABEL_1"], THREE, [None, None]),
        (["LABEL_0", "LABEL_1", "LABEL_2"], THREE, [None] * 3),
        (["LABEL_0", "LABEL_1"], ["0", "1"], [None, None]),
        (
            ["1 star", "2 stars", "3 stars", "4 stars", "5 stars"],
            THREE,
            [THREE[n] for n in (0, 0, 1, 2, 2)],
        ),
        (["no_relation", "job title"], ["NO-RELATION", "JOB_TITLE"], ["NO-RELATION", "JOB_TITLE"]),
        (["-1", "1"], ["1", "-1"], ["-1", "1"]),
        (["contradiction", "neutral", "entailment"], THREE, [None] * 3),
    ],
)
def test_guessed_labels(model, corpus, expected):
    assert list(guess_label_map(model, corpus).values()) == expected


def test_a_given_label_map_is_checked():
    assert complete_label_map({"A": "neutral"}, ["A", "B"], THREE) == {"A": "neutral", "B": None}
    with pytest.raises(GazelensError, match="model has no label 'C'"):
        complete_label_map({"C": "neutral"}, ["A", "B"], THREE)
    with pytest.raises(GazelensError, match="corpus has no label 'sad'"):
        complete_label_map({"A": "sad"}, ["A", "B"], THREE)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "magic"},
        {"layer": 3},
        {"method": "attention", "layer": 0},
        {"contrast": ["A", "B"]},
    ],
)
def test_options_that_make_no_sense_are_refused(options):
    with pytest.raises(ValidationError):
        MethodOptions(**options)


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


DAMAGE = {
    "no config.json": lambda folder: (folder / "config.json").unlink(),
    "config.json of .* is damaged": lambda folder: (folder / "config.json").write_text("{"),
    "not a sequence classifier": lambda folder: edit_config(
        folder, architectures=["BertForTokenClassification"]
    ),
    "would be random": lambda folder: edit_config(
        folder, architectures=["BertForQuestionAnswering"]
    ),
    "Save the model": lambda folder: (folder / "model.safetensors").write_bytes(b"cut"),
    "tokenizer": lambda folder: [path.unlink() for path in folder.glob("tokenizer*")],
}


@pytest.mark.parametrize("message", DAMAGE)
def test_an_unusable_folder_gets_a_message(classifier, tmp_path, message):
    folder = Path(shutil.copytree(classifier, tmp_path / "model"))
    DAMAGE[message](folder)
    with pytest.raises(GazelensError, match=message):
        load(str(folder))


def test_a_model_s_own_code_is_never_run(classifier, tmp_path):
    folder = Path(shutil.copytree(classifier, tmp_path / "model"))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    mapping = {"AutoConfig": "own.Config", "AutoModelForSequenceClassification": "own.Model"}
    edit_config(folder, model_type="own", auto_map=mapping)
    with pytest.raises(GazelensError, match="never runs a model's code"):
        load(str(folder))
    assert not (tmp_path / "ran").exists()


def test_wrong_ids_and_kinds_get_a_message(tmp_path):
    with pytest.raises(GazelensError, match="neither a model id nor a folder"):
        describe_model("not a model!")
    transformers.WhisperConfig(architectures=["WhisperModel"]).save_pretrained(tmp_path)
    with pytest.raises(GazelensError, match="WhisperModel, not a sequence class"):
        describe_model(str(tmp_path))


def test_a_model_stays_loaded_until_its_files_change(tmp_path):
    name = made_up.save_model(tmp_path, "ForSequenceClassification")
    first = load(name)
    assert load(name) is first
    made_up.save_model(tmp_path, "ForSequenceClassification", labels=("a", "b", "c"))
    assert load(name).card.labels == ("a", "b", "c")


def test_ablation_equals_running_the_shortened_texts(classifier):
    item, model = made_up.reviews().items[1], load(classifier)
    ranking = rank_words(np.arange(12.0), item, seed=0)  # the last words first
    curves = ablate(model, task_for(model, LABELS), item, [ranking], [0, 0.25, 0.5], "delete")
    outputs = [
        model.network(
            **model.tokenizer(" ".join(item.text.words[:kept]), return_tensors="pt")
        ).logits[0]
        for kept in (12, 9, 6)
    ]
    label = outputs[0].argmax()
    np.testing.assert_allclose(
        curves.probability[0], [o.softmax(0)[label] for o in outputs], atol=1e-5
    )
    assert list(curves.correct[0]) == [o.argmax() == 0 for o in outputs]


def test_nothing_is_left_of_an_answer_whose_words_are_deleted(span_model):
    item, model = made_up.story().items[0], load(span_model)
    start, end = explained(span_model, [item])[0].prediction.span
    in_answer = (item.text.spans[:, 0] < end) & (item.text.spans[:, 1] > start)
    ranking = rank_words(in_answer.astype(float), item, seed=0)
    curves = ablate(model, task_for(model, {}), item, [ranking], [0, in_answer.mean(), 1], "delete")
    assert curves.probability[0, 0] > 0
    assert [*curves.probability[0, 1:], curves.correct[0, 2]] == [0, 0, 0]


def test_ties_are_not_broken_by_position_and_missing_words_come_last():
    item = made_up.story().items[0]
    ranking = rank_words(np.array([np.nan] + [1.0] * 16), item, seed=0)
    assert ranking[-1] == 0
    assert list(ranking[:-1]) != sorted(ranking[:-1])
    assert [removed_count(share, 15) for share in (0, 0.01, 0.1, 0.3, 1)] == [0, 1, 2, 5, 15]


@pytest.mark.parametrize(
    ("task", "architecture"),
    [
        ("classification", "ReaderForSequenceClassification"),
        ("span", "ReaderForQuestionAnswering"),
        ("choice", "ReaderForMultipleChoice"),
    ],
)
def test_an_lstm_is_stored_under_the_names_of_the_first_release(tmp_path, task, architecture):
    card = zoo.make(f"{task} lstm", tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    assert (config["model_type"], config["architectures"]) == ("gazelens-reader", [architecture])
    assert provenance(load(card))["architecture"] == architecture
