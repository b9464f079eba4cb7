"""Statements as bytes: compressed JSON that names its types, then the arrays. Never a pickle."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

import numpy as np

from gazelens.formats import contents
from gazelens.gaze import trials
from gazelens.importing import statements
from gazelens.store.packing import pack, unpack
from gazelens.text.syntax import Token
from gazelens.text.word_tables import WordTable
from gazelens.text.words import Item, Text

# These names are stored.
_TYPES: dict[str, Any] = {
    "reading": statements.Reading,
    "annotation": statements.Annotation,
    "recording": contents.Recording,
    "stimulus": contents.Stimulus,
    "areas": contents.Areas,
    "segmented": contents.Segmented,
    "numbered words": contents.NumberedWords,
    "scored tokens": contents.ScoredTokens,
    "trial": trials.Trial,
    "layout": trials.Layout,
    "fixations": trials.Fixations,
    "keystrokes": trials.Keystrokes,
    "item": Item,
    "text": Text,
    "word table": WordTable,
}
_NAMES = {kind: name for name, kind in _TYPES.items()}
_DEFAULTS = {kind: {field.name: field.default for field in fields(kind)} for kind in _NAMES}
_PLAIN = (str, int, float, bool, type(None))


def encode(value: Any) -> bytes:
    data = bytearray()
    tree = json.dumps(_tree(value, data)).encode()
    return pack({"zlib": np.frombuffer(zlib.compress(tree + b"\n" + data, 1), np.uint8)})


def _tree(node: Any, data: bytearray) -> Any:
    """Arrays are appended to `data`.

    Every JSON object has one key, which names a type, so no key of the user's can clash.
    """
    if type(node) in _PLAIN:
        return node
    if isinstance(node, np.ndarray):
        place = [node.dtype.str, node.shape, len(data)]
        data.extend(node.tobytes())
        return {"array": place}
    if isinstance(node, np.generic):
        return node.item()
    if isinstance(node, list):
        return [each if type(each) is str else _tree(each, data) for each in node]
    if isinstance(node, tuple):
        return {"token" if isinstance(node, Token) else "tuple": _tree(list(node), data)}
    if isinstance(node, Mapping):
        return {"mapping": [[_tree(key, data), _tree(inner, data)] for key, inner in node.items()]}
    given = [
        [name, _tree(getattr(node, name), data)]
        for name, default in _DEFAULTS[type(node)].items()
        if default is MISSING or getattr(node, name) is not default
    ]
    return {_NAMES[type(node)]: given}


def decode(blob: bytes) -> Any:
    text, _, data = zlib.decompress(unpack(blob)["zlib"].tobytes()).partition(b"\n")

    def build(node: dict[str, Any]) -> Any:
        ((name, given),) = node.items()
        if name == "array":
            dtype, shape, start = given
            return np.ndarray(shape, _number_type(dtype), data, start).copy()
        if name == "mapping":
            return dict(given)
        if name == "tuple":
            return tuple(given)
        if name == "token":
            return Token(*given)
        return _TYPES[name](**dict(given))

    return json.loads(text, object_hook=build)


def _number_type(name: str) -> np.dtype[Any]:
    """A restored backup could name any, and objects would take its bytes for pointers."""
    dtype = np.dtype(name)
    if dtype.kind not in "biuf":
        raise ValueError(f"{name!r} is no type of number")
    return dtype
