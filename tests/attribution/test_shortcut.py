"""The shortcut for BERT-like encoders gives what the general path gives, or is not taken."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from gazelens.attribution.models.loading import ready_model
from gazelens.attribution.models.shortcut import Shortcut, _unique_rows
from gazelens.attribution.windows import encode
from tests import made_up
from tests.attribution import zoo
from tests.attribution.helpers import assert_close, explained, load

BERT = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
BERT |= {"intermediate_size": 24, "initializer_range": 0.3}
FAMILIES = {
    "Bert": BERT,
    "Roberta": BERT | {"type_vocab_size": 1, "pad_token_id": 0},
    "XLMRoberta": BERT | {"type_vocab_size": 1, "pad_token_id": 0},
    "DistilBert": {"dim": 16, "n_layers": 2, "n_heads": 2, "hidden_dim": 24}
    | {"initializer_range": 0.3},
}


def fresh(folder, task="classification", family="Bert", **changes):
    sizes = FAMILIES.get(family, BERT) | changes
    model = load(made_up.save_model(folder, zoo.HEADS[task], family=family, **sizes))
    for weights in model.network.parameters():
        if weights.ndim == 1:  # new biases are all zero, and would hide one that is left out
            weights += 0.2 * torch.randn_like(weights)
    return model


def windows_for(model):
    return [encode(model.tokenizer, item, False) for item in made_up.reviews().items[:4]]


def assert_both_paths_agree(model, items, **options):
    shortcut = model.shortcut
    assert shortcut is not None
    ours = explained(model.card, items, **options)
    model.shortcut = None
    for explanation, expected in zip(ours, explained(model.card, items, **options), strict=True):
        assert_close(explanation.scores.values, expected.scores.values)
        if expected.prediction:
            assert explanation.prediction.answer == expected.prediction.answer
            assert explanation.prediction.probability == pytest.approx(
                expected.prediction.probability, abs=1e-4
            )
    model.shortcut = shortcut


@pytest.mark.parametrize(
    ("family", "task"),
    [*product(["Bert", "Roberta", "DistilBert"], zoo.HEADS), ("XLMRoberta", "classification")],
)
def test_the_shortcut_equals_the_general_path(tmp_path, family, task):
    model, items = fresh(tmp_path, task, family), zoo.items_for(task)[:2]
    for method in ["relative-importance"] if task == "masked" else ["gradient", "occlusion"]:
        assert_both_paths_agree(model, items, method=method)


def test_a_model_with_one_layer(tmp_path):
    assert_both_paths_agree(fresh(tmp_path, num_hidden_layers=1), made_up.reviews().items[:3])


def test_the_last_layer_reads_one_row_for_each_window_and_no_layer_reads_padding(tmp_path):
    model, seen = fresh(tmp_path), []
    for layer in model.shortcut.layers:
        layer.intermediate.register_forward_pre_hook(
            lambda _, inputs: seen.append(inputs[0].shape[:-1])
        )
    windows = windows_for(model)
    model.logits(windows)
    assert seen == [(sum(map(len, windows)),), (len(windows),)]


def test_rows_that_only_look_alike_are_kept_apart():
    rows = torch.tensor([[1.0, 2, 3], [1, 2, 3], [1, 9, 3]])
    unique, inverse = _unique_rows(rows)
    assert torch.equal(unique[inverse], rows)
    assert len(_unique_rows(rows[:2])[0]) == 1


@pytest.mark.parametrize(("family", "changes"), [("Electra", {}), ("Bert", {"is_decoder": True})])
def test_other_architectures_take_the_general_path(tmp_path, family, changes):
    model = fresh(tmp_path, family=family, **changes)
    assert model.shortcut is None
    assert explained(model.card, made_up.reviews().items[:1])[0].scores is not None


@pytest.mark.parametrize("fault", [lambda self, parts, lengths: parts[2], None])
def test_a_shortcut_that_differs_or_fails_is_not_taken(tmp_path, monkeypatch, fault):
    model = fresh(tmp_path)
    monkeypatch.setattr(Shortcut, "_attend", fault)
    again = ready_model(model.card, model.network, model.tokenizer)
    assert again.shortcut is None
    assert np.isfinite(again.logits(windows_for(model))).all()


def test_attention_and_training_take_the_general_path(tmp_path, monkeypatch):
    model = fresh(tmp_path)
    monkeypatch.setattr(model.shortcut, "installed", None)
    model.forward(windows_for(model), output_attentions=True)
    model.network.train()
    model.forward(windows_for(model))


def test_the_shortcut_follows_weights_that_change(tmp_path):
    model = fresh(tmp_path, "masked")
    windows = [
        replace(window, candidate_ids=(5, 6), output_position=3) for window in windows_for(model)
    ]
    before = model.logits(windows)
    for weights in model.network.base_model.encoder.parameters():
        weights *= 1.3
    after = model.logits(windows)
    model.shortcut = None
    assert_close(after, model.logits(windows))
    assert not np.allclose(before, after, atol=1e-2)
