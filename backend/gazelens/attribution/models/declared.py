"""What a model's files say it was trained on. Whatever cannot be read says nothing."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gazelens.attribution.models.hub import (
    LENT,
    TRAINING_KEY,
    is_plain_name,
    model_file,
    short_name,
)

# In the folder of a model that Gazelens trained: the fingerprints of its training texts.
TRAINED_TEXTS = "trained_texts.safetensors"


@dataclass(frozen=True)
class Declared:
    names: list[str]  # of the model and of its data sets
    note: dict[str, Any] | None  # on its training, if Gazelens trained it
    fingerprints: Path | None
    is_deleted: bool


def declared_training(name: str, revision: str | None, shelf: Path, download: bool) -> Declared:
    is_shelved = name.startswith("models/") and is_plain_name(name)
    folder = shelf / short_name(name) if is_shelved else None
    if Path(name).is_absolute():
        folder = Path(name)

    def find(file: str) -> Path | None:
        return model_file(name, revision, folder, file, download)

    config: dict[str, Any] = LENT[name][0].config if name in LENT else {}
    if path := find("config.json"):
        with suppress(OSError, ValueError, TypeError):
            config = {**json.loads(path.read_bytes())}
    if note := config.get(TRAINING_KEY):
        return Declared([], note, find(TRAINED_TEXTS) if folder else None, False)
    stated = [name, config.get("finetuning_task"), config.get("_name_or_path")]
    stated += _card_datasets(find("README.md"))
    names = [short_name(str(each)) for each in stated if each]
    return Declared(names, None, None, is_shelved and not config)


def _card_datasets(path: Path | None) -> list[Any]:
    if path is None:
        return []
    from huggingface_hub import metadata_load

    with suppress(Exception):  # YAML has errors of its own
        datasets = (metadata_load(path) or {}).get("datasets") or []
        return datasets if isinstance(datasets, list) else [datasets]
    return []
