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

_SPECIAL_TOKEN = re.compile(
    r"<(/?s|pad|eos|bos|\|\w+\|)>|\[(CLS|SEP|PAD)\]|[a-z]{2,3}_[A-Z][A-Za-z]+"
)
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
# Byte-level tokenizers write a byte that is no visible character as one from U+0100 on.
_INVISIBLE_BYTES = [*range(33), *range(127, 161), 173]
_BYTE_OF_CHARACTER = {chr(byte): byte for byte in range(256)}
_BYTE_OF_CHARACTER |= {chr(256 + index): byte for index, byte in enumerate(_INVISIBLE_BYTES)}


def recognises(file: InputFile) -> bool:
    """Whether it is a JSON object with Inseq's keys."""
    head = file.head_text
    signs = ('"inseq.data.attribution"', '"attribution_method"')
    return head.lstrip().startswith("{") and any(sign in head for sign in signs)


def read(file: InputFile, hints: Hints) -> Contents:
    """One map of token scores for each attributed sequence, named for the method and model."""
    encoding, _ = find_encoding(file, hints.encoding)
    contents = Contents("inseq")
    for line, value in json_values(file.name, whole_text(file, encoding)):
        try:
            info = _attributes(value)["info"]
            name = f"Inseq {info['attribution_method']} of {info['model_name']}"
            for sequence in _attributes(value)["sequence_attributions"]:
                contents.maps.append(_scored_tokens(UNSTORABLE.sub("", name), sequence))
        except (KeyError, TypeError, ValueError, AttributeError, SafetensorError) as error:
            problem = f"it is not attributions as Inseq 0.7 saves them ({error!r:.80})"
            cure = "Save the whole output again with out.save(PATH), in float32 or float16"
            raise BadFile(file.name, problem, cure, line) from None
    return contents


def _attributes(value: Any) -> Any:
    """An object's fields, which Inseq may wrap together with the name of its class."""
    return value.get("attributes", value)


def _scored_tokens(name: str, sequence: Any) -> ScoredTokens:
    """A model without an encoder has its input at the start of its target."""
    attributes = _attributes(sequence)
    tokens = [_attributes(token)["token"] for token in attributes["source"]]
    stored = attributes["source_attributions"] or attributes["target_attributions"]
    values: Floats = load(base64.b64decode(stored))["attribution"][: len(tokens)].astype(float)
    if values.ndim < 2 or len(values) < len(tokens) or not values.size:
        raise ValueError("the scores do not fit the tokens")
    # Gradients have a value for each dimension of the embedding; Inseq calls them granular.
    if values.ndim == 3 and "Granular" in str(sequence.get("__instance_type__", "Granular")):
        values = np.linalg.norm(values, axis=2)
    values = values.reshape(*values.shape[:2], -1).mean(axis=2)  # over layers and heads
    return ScoredTokens(name, *_detokenize(tokens), values.T)


def _token_bytes(token: str, is_byte_level: bool) -> bytes:
    if _SPECIAL_TOKEN.fullmatch(token):
        return b""
    if is_byte_level:
        return bytes(_BYTE_OF_CHARACTER[character] for character in token)
    if byte := _BYTE_TOKEN.fullmatch(token):
        return bytes.fromhex(byte[1])
    return token.replace("▁", " ").encode()


def _detokenize(tokens: Sequence[str]) -> tuple[str, Spans]:
    """The text and each token's span. Tokens that share a character's bytes all get its span."""
    has_space_mark = any("Ġ" in token for token in tokens)
    is_byte_level = has_space_mark and set("".join(tokens)) <= _BYTE_OF_CHARACTER.keys()
    pieces = [_token_bytes(token, is_byte_level) for token in tokens]
    content = b"".join(pieces).decode(errors="surrogateescape")
    sizes = [len(character.encode(errors="surrogateescape")) for character in content]
    token_edges = np.cumsum([0, *map(len, pieces)])  # in bytes, as are the characters' ends
    character_ends = np.cumsum(sizes)
    starts = np.searchsorted(character_ends, token_edges[:-1], side="right")
    ends = np.searchsorted(character_ends, token_edges[1:]) + 1
    ends = np.where(np.diff(token_edges) > 0, ends, starts)
    return UNSTORABLE.sub("?", content), np.column_stack([starts, ends])
