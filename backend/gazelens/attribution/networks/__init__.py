"""The LSTM and CNN models of Ikhwantri (2024, 3.5) and Barrett (2018), and their files.

A folder holds config.json, model.safetensors and a tokenizer. Users' folders must keep loading, so
these are a stored format: the fields of `NetworkConfig`, the strings in `_STORED_NAMES`, and the
attribute names of all submodules, which are the keys of the weights.
"""

import json
from dataclasses import asdict, fields
from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import nn

from gazelens.attribution.models.hub import NETWORK_TYPE
from gazelens.attribution.networks.base import Network, NetworkConfig
from gazelens.attribution.networks.choice import NetworkForMultipleChoice
from gazelens.attribution.networks.classifier import NetworkForSequenceClassification
from gazelens.attribution.networks.span import NetworkForQuestionAnswering
from gazelens.attribution.networks.spelling import ENCODER, SpellingLstmClassifier

NETWORKS: dict[str, type[Network]] = {
    "classification": NetworkForSequenceClassification,
    "span": NetworkForQuestionAnswering,
    "choice": NetworkForMultipleChoice,
}
# What each class is called in the `architectures` of config.json, and in a run's provenance.
_STORED_NAMES: dict[type[nn.Module], str] = {
    NetworkForSequenceClassification: "ReaderForSequenceClassification",
    NetworkForQuestionAnswering: "ReaderForQuestionAnswering",
    NetworkForMultipleChoice: "ReaderForMultipleChoice",
    SpellingLstmClassifier: "SpellingReaderForSequenceClassification",
}


def architecture_name(network: nn.Module) -> str:
    """The name under which a network's class is stored. For one of Transformers, the class's."""
    return _STORED_NAMES.get(type(network), type(network).__name__)


def save_network(network: Network, folder: Path, **extra: object) -> None:
    """Write the weights, and config.json with `extra` as further keys. Not the tokenizer."""
    config = {"model_type": NETWORK_TYPE, "architectures": [architecture_name(network)], **extra}
    (folder / "config.json").write_text(json.dumps(config | asdict(network.config)), "utf-8")
    weights = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    save_file(weights, folder / "model.safetensors")


def load_network(folder: Path, with_weights: bool = True) -> Network:
    """The network that `save_network` wrote. Without its weights, it is a random control."""
    stored = json.loads((folder / "config.json").read_bytes())
    names = {field.name for field in fields(NetworkConfig)} & stored.keys()
    config = NetworkConfig(**{name: stored[name] for name in names})
    spells = config.encoder == ENCODER
    network_class = SpellingLstmClassifier if spells else NETWORKS[config.task]
    network = network_class(config)
    if with_weights:
        network.load_state_dict(load_file(folder / "model.safetensors"))
    elif spells:  # how tokens are spelled is not learned, so a control keeps it
        saved = load_file(folder / "model.safetensors")
        buffers = {name: saved[name] for name, _ in network.named_buffers()}
        network.load_state_dict(buffers, strict=False)
    return network
