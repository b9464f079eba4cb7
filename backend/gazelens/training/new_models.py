"""A new model for a task, and the folder that it is saved in."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from gazelens.attribution.models.hub import TRAINING_KEY, Located, ModelCard
from gazelens.attribution.models.loading import load_tokenizer, load_transformer, ready_model
from gazelens.attribution.models.model import Model
from gazelens.attribution.networks import NETWORKS, save_network
from gazelens.attribution.networks.base import NetworkConfig
from gazelens.errors import GazelensError
from gazelens.training.recipes import Architecture, LearnedTask, Recipe, encoder_of
from gazelens.training.vectors import WordVectors


def new_network(
    task: LearnedTask,
    labels: Sequence[str],
    architecture: Architecture,
    recipe: Recipe,
    vectors: WordVectors,
    device: torch.device,
) -> Model:
    """Its word vectors stay as they are, so that words it never met keep their place."""
    tokenizer, attends = vectors.tokenizer, architecture.endswith("-attention")
    ends = [n for token, n in tokenizer.get_vocab().items() if re.fullmatch(r"[.!?。！？]", token)]  # noqa: RUF001
    config = NetworkConfig(
        task,
        encoder_of(architecture),
        attends,
        vocab_size=len(vectors.table),
        embedding_size=vectors.table.shape[1],
        hidden_size=recipe.hidden_size,
        dropout=recipe.dropout,
        blocks=recipe.blocks,
        id2label={str(index): label for index, label in enumerate(labels)},
        sentence_ends=sorted(ends),
        pad_token_id=tokenizer.pad_token_id or 0,
    )
    reader = NETWORKS[task](config)
    reader.embedding.weight.data.copy_(vectors.table)
    card = ModelCard(architecture, "", task, tuple(labels), None, "pooled" if attends else "none")
    model = Model(card, reader.to(device), tokenizer)
    reader.requires_grad_(True).embedding.requires_grad_(False)
    return model


def new_transformer(
    task: LearnedTask, labels: Sequence[str], base: Located, recipe: Recipe, device: torch.device
) -> Model:
    head: dict[str, Any] = {}
    if task == "classification":
        head = {
            "id2label": dict(enumerate(labels)),
            "label2id": {label: index for index, label in enumerate(labels)},
            "problem_type": "single_label_classification",
        }
    tokenizer = load_tokenizer(base.name, base.source)
    network, missing = load_transformer(task, base.source, ignore_mismatched_sizes=True, **head)
    body = f"{network.base_model_prefix}."
    if lacking := [name for name in missing if name.startswith(body) and "pooler" not in name]:
        raise GazelensError(
            f"The files of {base.name} lack weights such as {lacking[0]}. Choose another model."
        )
    card = ModelCard(base.name, base.revision, task, tuple(labels))
    model = ready_model(card, network.to(device), tokenizer)
    for name, weights in network.named_parameters():
        layer = re.search(r"\.(?:layers?|h|block)\.(\d+)\.", name)
        low = int(layer[1]) < (recipe.frozen_layers or 0) if layer else "embeddings" in name
        weights.requires_grad_(recipe.frozen_layers is None or not low)
    return model


def save_model(model: Model, folder: Path, note: Mapping[str, Any]) -> None:
    model.tokenizer.save_pretrained(folder)
    if model.card.is_reader:
        save_network(model.network, folder, **{TRAINING_KEY: note})
    else:
        setattr(model.config, TRAINING_KEY, note)
        model.network.save_pretrained(folder)
