"""The LSTM and CNN readers of the reading study (Ikhwantri 2024, 3.5), and their files.

A folder holds config.json, model.safetensors and a tokenizer. Released folders must keep loading,
so the names of the modules' weights and of `ReaderConfig`'s fields are a stored format.
"""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file

from gazelens.attribution.models.hub import NETWORK_TYPE
from gazelens.attribution.networks.base import NetworkConfig, Reader
from gazelens.attribution.networks.choice import ReaderForMultipleChoice
from gazelens.attribution.networks.classifier import ReaderForSequenceClassification
from gazelens.attribution.networks.span import ReaderForQuestionAnswering
from gazelens.attribution.networks.spelling import ENCODER, SpellingReaderForSequenceClassification

NETWORKS: dict[str, type[Reader]] = {
    "classification": ReaderForSequenceClassification,
    "span": ReaderForQuestionAnswering,
    "choice": ReaderForMultipleChoice,
}


def save_network(reader: Reader, folder: Path, **notes: Any) -> None:
    about = {"model_type": NETWORK_TYPE, "architectures": [type(reader).__name__], **notes}
    (folder / "config.json").write_text(json.dumps(about | asdict(reader.config)), "utf-8")
    weights = {name: each.cpu().contiguous() for name, each in reader.state_dict().items()}
    save_file(weights, folder / "model.safetensors")


def load_reader(folder: Path, with_weights: bool = True) -> Reader:
    stored = json.loads((folder / "config.json").read_bytes())
    known = {field.name for field in fields(NetworkConfig)} & stored.keys()
    config = NetworkConfig(**{name: stored[name] for name in known})
    spells = config.encoder == ENCODER
    reader = (SpellingReaderForSequenceClassification if spells else NETWORKS[config.task])(config)
    if with_weights:
        reader.load_state_dict(load_file(folder / "model.safetensors"))
    elif spells:  # how tokens are spelled is not learned, so a control keeps it
        saved = load_file(folder / "model.safetensors")
        reader.load_state_dict({n: saved[n] for n, _ in reader.named_buffers()}, strict=False)
    return reader
