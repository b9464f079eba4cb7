"""Inseq's JSON, as `FeatureAttributionOutput.save` writes it. Nothing that it names is loaded."""

import base64
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from gazelens.arrays import Floats, Spans
from gazelens.formats.contents import Contents, Hints, ScoredTokens
from gazelens.formats.decoding import find_encoding, whole_text
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.json_values import UNSTORABLE, json_values

_SPECIAL = re.compile(r"<(/?s|pad|eos|bos|\|\w+\|)>|\[(CLS|SEP|PAD)\]|[a-z]{2,3}_[A-Z][A-Za-z]+")
_BYTE = re.compile(r"<0x([0-9A-F]{2})>")
# Byte-level tokenizers write a byte that is no visible character as one from U+0100 on.
_HIDDEN = [*range(33), *range(127, 161), 173]
_BYTES = {chr(n): n for n in range(256)} | {chr(256 + n): own for n, own in enumerate(_HIDDEN)}


def recognises(file: InputFile) -> bool:
    head = file.head_text
    signs = ('"inseq.data.attribution"', '"attribution_method"')
    return head.lstrip().startswith("{") and any(sign in head for sign in signs)


def read(file: InputFile, hints: Hints) -> Contents:
    encoding, _ = find_encoding(file, hints.encoding)
    contents = Contents("inseq")
    for line, value in json_values(file.name, whole_text(file, encoding)):
        try:
            info = _fields(value)["info"]
            name = f"Inseq {info['attribution_method']} of {info['model_name']}"
            for sequence in _fields(value)["sequence_attributions"]:
                contents.maps.append(_scored(UNSTORABLE.sub("", name), sequence))
        except (KeyError, TypeError, ValueError, AttributeError, SafetensorError) as error:
            problem = f"it is not attributions as Inseq 0.7 saves them ({error!r:.80})"
            cure = "Save the whole output again with out.save(PATH), in float32 or float16"
            raise BadFile(file.name, problem, cure, line) from None
    return contents


def _fields(value: Any) -> Any:
    return value.get("attributes", value)


def _scored(name: str, sequence: Any) -> ScoredTokens:
    """A model without an encoder has its input at the start of its target."""
    own = _fields(sequence)
    tokens = [_fields(token)["token"] for token in own["source"]]
    stored = own["source_attributions"] or own["target_attributions"]
    values: Floats = load(base64.b64decode(stored))["attribution"][: len(tokens)].astype(float)
    if values.ndim < 2 or len(values) < len(tokens) or not values.size:
        raise ValueError("the scores do not fit the tokens")
    is_gradient = "Granular" in str(
        sequence.get("__instance_type__", "Granular" * (values.ndim == 3))
    )
    if values.ndim == 3 and is_gradient:  # over the embedding
        values = np.linalg.norm(values, axis=2)
    values = values.reshape(*values.shape[:2], -1).mean(axis=2)  # over layers and heads
    return ScoredTokens(name, *_spelled(tokens), values.T)


def _spelled(tokens: Sequence[str]) -> tuple[str, Spans]:
    """The text that the tokens make. Those that share a character's bytes all get its span."""
    is_bytes = any("Ġ" in token for token in tokens) and set("".join(tokens)) <= _BYTES.keys()
    pieces = []
    for token in tokens:
        if _SPECIAL.fullmatch(token):
            pieces.append(b"")
        elif is_bytes:
            pieces.append(bytes(map(_BYTES.__getitem__, token)))
        elif byte := _BYTE.fullmatch(token):
            pieces.append(bytes.fromhex(byte[1]))
        else:
            pieces.append(token.replace("▁", " ").encode())
    content = b"".join(pieces).decode(errors="surrogateescape")
    sizes = [len(character.encode(errors="surrogateescape")) for character in content]
    edges, ends = np.cumsum([0, *map(len, pieces)]), np.cumsum(sizes)
    starts = np.searchsorted(ends, edges[:-1], side="right")
    stops = np.where(np.diff(edges) > 0, np.searchsorted(ends, edges[1:]) + 1, starts)
    return UNSTORABLE.sub("?", content), np.column_stack([starts, stops])
