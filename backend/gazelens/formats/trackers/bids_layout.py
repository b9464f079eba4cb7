"""How the files of a BIDS dataset find each other: by their names, and by inheritance."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from gazelens.formats.decoding import find_encoding, whole_text
from gazelens.formats.files import MAX_FILES, BadFile, InputFile

Sidecar = Mapping[str, Any]  # JSON with whatever keys the dataset's authors wrote


class BidsName(NamedTuple):
    """The parts of a BIDS file name."""

    folder: str  # with its last slash, or empty
    entities: tuple[tuple[str, str], ...]  # such as ("sub", "01")
    suffix: str
    extension: str

    @property
    def run(self) -> tuple[str, frozenset[tuple[str, str]]]:
        """What the files of one recording's eyes have in common."""
        return self.folder, frozenset(pair for pair in self.entities if pair[0] != "recording")


@lru_cache(maxsize=MAX_FILES)
def parse_name(name: str) -> BidsName:
    """Split a path such as sub-01/sub-01_task-read_physio.tsv. Any name can be split."""
    folder, slash, base = name.rpartition("/")
    stem, dot, extension = base.rpartition(".")
    *parts, suffix = (stem if dot else base).split("_")
    pairs = (part.partition("-") for part in parts)
    entities = tuple((key, value) for key, _, value in pairs if value)
    return BidsName(folder + slash, entities, suffix, f".{extension.lower()}" if dot else "")


def sample_tables(file: InputFile) -> list[InputFile]:
    """The tables of samples that came with this file, in the order of their names."""
    return _siblings_ending(file, "_physio.tsv")


def _siblings_ending(file: InputFile, end: str) -> list[InputFile]:
    files = file.siblings or {file.name: file}
    return [files[name] for name in sorted(name for name in files if name.lower().endswith(end))]


def companions(file: InputFile, suffix: str, extension: str) -> list[InputFile]:
    """The files with this suffix that apply to `file` by inheritance, the most specific last.

    They lie in its folder or above, and have no entity that it lacks.
    """
    file_name = parse_name(file.name)

    def applies(candidate: InputFile) -> bool:
        name = parse_name(candidate.name)
        return (
            name.suffix == suffix
            and file_name.folder.startswith(name.folder)
            and set(name.entities) <= set(file_name.entities)
        )

    def specificity(companion: InputFile) -> tuple[int, int]:
        name = parse_name(companion.name)
        return len(name.folder), len(name.entities)

    return sorted(filter(applies, _siblings_ending(file, suffix + extension)), key=specificity)


def sidecar(file: InputFile, suffix: str) -> Sidecar:
    """The keys of every sidecar that applies; the more specific one wins."""
    merged: dict[str, Any] = {}
    for companion in companions(file, suffix, ".json"):
        merged.update(_load(companion))
    return merged


def _load(file: InputFile) -> Sidecar:
    cure = "Correct it; the BIDS validator shows how"
    try:
        content = json.loads(whole_text(file, find_encoding(file)[0]))
    except json.JSONDecodeError as error:
        raise BadFile(file.name, f"it is not JSON ({error.msg})", cure, error.lineno) from None
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise BadFile(file.name, "it is not a JSON object of keys and values", cure)
    return content
