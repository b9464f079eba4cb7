"""Let jobs in this process use a model that the caller holds, and give it back as it was."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import PreTrainedModel

from gazelens.attribution.models.hub import IN_MEMORY, LENT, Located, short_name
from gazelens.errors import GazelensError


def _digest(network: PreTrainedModel) -> str:
    """Its revision: weights that were trained further are another model."""
    digest = hashlib.sha256()
    for weights in network.state_dict().values():
        digest.update(weights.detach().cpu().reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()[:40]


@contextmanager
def model_in_memory(network: Any, tokenizer: Any, name: str | None) -> Iterator[str]:
    """Gives the name under which a job finds it."""
    if not isinstance(network, PreTrainedModel):
        raise GazelensError("The model must be one of Transformers, or the id or folder of one.")
    if not getattr(tokenizer, "is_fast", False):
        raise GazelensError("Give the model's fast tokenizer too; words need its offsets.")
    if network.dtype != torch.float32:
        raise GazelensError(f"Scores in {network.dtype} are too coarse. Pass model.float().")
    config, architecture = network.config, type(network).__name__
    name = IN_MEMORY + (name or short_name(config.name_or_path or "") or architecture)
    described = json.loads(config.to_json_string(use_diff=False)) | {
        "architectures": [architecture]
    }
    modes = [(module, module.training) for module in network.modules()]
    learning = [(weights, weights.requires_grad) for weights in network.parameters()]
    padding = getattr(config, "pad_token_id", None)
    LENT[name] = Located(name, _digest(network), None, described), network, tokenizer
    try:
        yield name
    finally:
        del LENT[name]
        config.pad_token_id = padding
        for module, training in modes:
            module.training = training
        for weights, learns in learning:
            weights.requires_grad_(learns)
