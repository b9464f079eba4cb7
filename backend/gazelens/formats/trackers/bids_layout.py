"""How the files of a BIDS dataset find each other: by their names, and by inheritance."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

from gazelens.formats.decoding import find_encoding, whole_text
from gazelens.formats.files import MAX_FILES, BadFile, InputFile


class Name(NamedTuple):
    folder: str  # with its last slash, or empty
    entities: tuple[tuple[str, str], ...]  # such as ("sub", "01")
    suffix: str
    extension: str

    @property
    def run(self) -> tuple[str, frozenset[tuple[str, str]]]:
        """What the files of one recording's eyes have in common."""
        return self.folder, frozenset(pair for pair in self.entities if pair[0] != "recording")


@lru_cache(maxsize=MAX_FILES)
def parse_name(name: str) -> Name:
    folder, slash, base = name.rpartition("/")
    stem, dot, extension = base.rpartition(".")
    *parts, suffix = (stem if dot else base).split("_")
    pairs = (part.partition("-") for part in parts)
    entities = tuple((key, value) for key, _, value in pairs if value)
    return Name(folder + slash, entities, suffix, f".{extension.lower()}" if dot else "")


def tables(file: InputFile) -> list[InputFile]:
    """The tables of samples that came with this file, in the order of their names."""
    return _ending(file, "_physio.tsv")


def _ending(file: InputFile, end: str) -> list[InputFile]:
    files = file.siblings or {file.name: file}
    return [files[name] for name in sorted(name for name in files if name.lower().endswith(end))]


def companions(file: InputFile, suffix: str, extension: str) -> list[InputFile]:
    """Those in this folder or above whose entities this file shares, the most specific last."""
    own = parse_name(file.name)
    found = [
        (len(name.folder), len(name.entities), other)
        for other in _ending(file, suffix + extension)
        if (name := parse_name(other.name)).suffix == suffix
        and own.folder.startswith(name.folder)
        and set(name.entities) <= set(own.entities)
    ]
    return [other for *_, other in sorted(found, key=lambda entry: entry[:2])]


def sidecar(file: InputFile, suffix: str) -> dict[str, Any]:
    """The keys of every sidecar that applies; the more specific one wins."""
    merged: dict[str, Any] = {}
    for other in companions(file, suffix, ".json"):
        merged |= _load(other)
    return merged


def _load(file: InputFile) -> dict[str, Any]:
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
