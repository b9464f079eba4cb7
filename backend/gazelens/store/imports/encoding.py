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
    """A part of a statement as bytes. It may hold containers, arrays and the types in `_TYPES`."""
    data = bytearray()
    tree = json.dumps(_tree(value, data)).encode()
    return pack({"zlib": np.frombuffer(zlib.compress(tree + b"\n" + data, 1), np.uint8)})


def _tree(node: Any, data: bytearray) -> Any:
    """A value as JSON. The bytes of its arrays are appended to `data`.

    Every JSON object has one key, which names a type, so no key of the user's can clash.
    """
    if type(node) in _PLAIN:
        return node
    if isinstance(node, np.ndarray):
        description = [node.dtype.str, node.shape, len(data)]
        data.extend(node.tobytes())
        return {"array": description}
    if isinstance(node, np.generic):
        return node.item()
    if isinstance(node, list):
        return [element if type(element) is str else _tree(element, data) for element in node]
    if isinstance(node, tuple):
        return {"token" if isinstance(node, Token) else "tuple": _tree(list(node), data)}
    if isinstance(node, Mapping):
        return {"mapping": [[_tree(key, data), _tree(inner, data)] for key, inner in node.items()]}
    stored_fields = [
        [name, _tree(getattr(node, name), data)]
        for name, default in _DEFAULTS[type(node)].items()
        if default is MISSING or getattr(node, name) is not default
    ]
    return {_NAMES[type(node)]: stored_fields}


def decode(blob: bytes) -> Any:
    """The value that `encode` stored."""
    text, _, data = zlib.decompress(unpack(blob)["zlib"].tobytes()).partition(b"\n")

    def build(node: dict[str, Any]) -> Any:
        ((name, content),) = node.items()
        if name == "array":
            dtype, shape, start = content
            return np.ndarray(shape, _number_type(dtype), data, start).copy()
        if name == "mapping":
            return dict(content)
        if name == "tuple":
            return tuple(content)
        if name == "token":
            return Token(*content)
        return _TYPES[name](**dict(content))

    return json.loads(text, object_hook=build)


def _number_type(name: str) -> np.dtype[Any]:
    """A restored backup could name any, and objects would take its bytes for pointers."""
    dtype = np.dtype(name)
    if dtype.kind not in "biuf":
        raise ValueError(f"{name!r} is no type of number")
    return dtype
