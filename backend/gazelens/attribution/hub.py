"""Find a model on the Hugging Face hub or in a folder, and say what it is, without torch."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from gazelens.errors import GazelensError, Unreachable

TaskName = Literal["classification", "span"]
_ARCHITECTURES: dict[str, TaskName] = {
    "ForSequenceClassification": "classification",
    "ForQuestionAnswering": "span",
}
_MODEL_FILES = {".json", ".safetensors", ".bin", ".txt", ".model"}


@dataclass(frozen=True)
class ModelCard:
    name: str  # a hub id, an absolute folder, or models/NAME in the data folder
    revision: str  # a commit of the hub, or a digest of the folder
    task: TaskName
    labels: tuple[str, ...]
    folder: Path | None = None


def is_plain_name(name: str) -> bool:
    """A hub id, or models/NAME: neither can reach a folder of the user's choice."""
    return bool(re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name, re.ASCII)) and ".." not in name


def absolute_name(name: str) -> str:
    """A folder is made absolute, because a worker has another working directory."""
    name = name.strip()
    try:
        path = Path(name).expanduser()
        return str(path.resolve()) if name and path.is_dir() else name
    except (OSError, ValueError, RuntimeError):
        return name


def describe_model(name: str, revision: str | None = None, shelf: Path | None = None) -> ModelCard:
    """`shelf` is where this machine has the folders that are named models/NAME."""
    folder = None
    if shelf and name.startswith("models/") and is_plain_name(name):
        folder = shelf / short_name(name)
    elif Path(name).is_absolute() or name.startswith((".", "~")):
        folder = Path(name)
    if folder:
        path = folder / "config.json"
        if not os.path.isfile(path):  # noqa: PTH113 (Path's raises on a name that is too long)
            raise GazelensError(
                f"There is no config.json in {name}. Give the folder that save_pretrained wrote, "
                "with the model and its tokenizer."
            )
        revision = _folder_digest(folder)
    else:
        path = _download_config(name, revision)
        revision = path.parent.name
    try:
        config = json.loads(path.read_bytes())
        return ModelCard(name, revision, _task(name, config), _labels(config), folder)
    except (ValueError, AttributeError, TypeError) as error:
        raise GazelensError(
            f"The config.json of {name} is damaged ({error}). Save the model again."
        ) from error


def _download_config(name: str, revision: str | None) -> Path:
    from huggingface_hub import errors, hf_hub_download  # slow to import

    # The client makes a path in its cache out of the revision.
    if revision and (".." in revision or not re.fullmatch(r"\w[\w./+-]{0,200}", revision)):
        raise GazelensError(f"{revision!r} is no commit, branch or tag. Leave the revision out.")
    spelling = (
        "Check the id on huggingface.co (it looks like owner/name) or give a folder. For a "
        "private or gated model, set HF_TOKEN before you start Gazelens."
    )
    try:
        return Path(hf_hub_download(name, "config.json", revision=revision))
    except errors.HFValidationError as error:
        raise GazelensError(f"{name!r} is neither a model id nor a folder. {spelling}") from error
    except errors.RevisionNotFoundError as error:
        raise GazelensError(f"{name} has no revision {revision!r}. Leave it out.") from error
    except Exception as error:  # the client raises its own, httpx's and the system's errors
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if response is not None and response.status_code in (401, 403, 404):
            raise Unreachable(f"The hub does not serve a model {name!r}. {spelling}") from error
        raise Unreachable(
            f"The model {name} is not on this computer, and huggingface.co cannot be reached. "
            "Check the network and retry, or give a folder that holds the model."
        ) from error


def _task(name: str, config: dict[str, Any]) -> TaskName:
    architectures = config.get("architectures") or []
    for architecture in architectures:
        for ending, task in _ARCHITECTURES.items():
            if architecture.endswith(ending):
                return task
    raise GazelensError(
        f"{name} is a {', '.join(architectures) or 'model of no stated architecture'}, not a "
        "sequence classifier or a span question-answering model. Choose one that was fine-tuned "
        "for one of these tasks, such as distilbert-base-uncased-finetuned-sst-2-english or "
        "distilbert-base-cased-distilled-squad."
    )


def _labels(config: dict[str, Any]) -> tuple[str, ...]:
    if named := config.get("id2label"):
        return tuple(str(named[index]) for index in sorted(named, key=int))
    return tuple(f"LABEL_{index}" for index in range(config.get("num_labels", 2)))


_digests: dict[tuple[tuple[str, int, int], ...], str] = {}


def _folder_digest(folder: Path) -> str:
    """Changes when the weights do, so that one run never mixes two models."""
    files = sorted(path for path in folder.iterdir() if path.suffix in _MODEL_FILES)
    state = tuple((str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files)
    if state not in _digests:
        digest = hashlib.sha256()
        for path in filter(Path.is_file, files):
            with path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        _digests[state] = f"sha256:{digest.hexdigest()}"
    return _digests[state]


def short_name(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]
