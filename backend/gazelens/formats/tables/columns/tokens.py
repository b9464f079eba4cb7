"""Scores by a model's subword tokens, which together spell the text that they belong to."""

import codecs
import re
from collections.abc import Iterator, Sequence

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.contents import ScoredTokens
from gazelens.formats.tables.files.grid import Column
from gazelens.text.locating import join_labels

_SPECIAL = re.compile(r"<\|[^|]+\|>|</?s>|<(pad|[be]os)>|\[(CLS|SEP|PAD)\]")
_MARKED = re.compile(r"Ġ|▁|##\w")
_ONE_BYTE = re.compile(r"<0x([0-9A-F]{2})>")
# GPT-2's tokenizer writes the bytes that are no visible letter as the letters from U+0100 on.
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTES = {chr(byte): byte for byte in _VISIBLE} | {
    chr(256 + place): byte for place, byte in enumerate(sorted(set(range(256)) - set(_VISIBLE)))
}


def are_tokens(labels: Column) -> bool:
    """By a tokenizer's marks, or by the spaces that stand before some of them."""
    cells = labels.distinct[:2000].to_pylist()
    spaced = sum(cell.startswith(" ") for cell in cells)
    return any(map(_MARKED.match, cells)) or len(cells) / 3 < spaced < len(cells)


def scored_tokens(whose: str, tokens: Sequence[str], values: Floats) -> ScoredTokens:
    kept = [place for place, token in enumerate(tokens) if not _SPECIAL.fullmatch(token.strip())]
    pieces, values = _spelled([tokens[place] for place in kept]), values[kept]
    content, spans = join_labels(pieces, "")
    # A token with only the first bytes of a letter belongs to that letter.
    for place in [place for place, piece in enumerate(pieces) if not piece.strip()]:
        if tokens[kept[place]].strip(" ĠĊ▁\n"):
            spans[place] = spans[place, 1], min(spans[place, 1] + 1, len(content))
    # A sum without one of its parts is no score of the word.
    word = np.cumsum([piece[:1].isspace() for piece in pieces])
    unscored = word[np.isnan(values) & np.array([bool(piece.strip()) for piece in pieces], bool)]
    if word.any():
        values = np.where(np.isin(word, unscored), np.nan, values)
    return ScoredTokens(whose, content, spans, values[None])


def _spelled(tokens: Sequence[str]) -> list[str]:
    """Each token as the characters that it stands for."""
    if any("Ġ" in token for token in tokens) and all(set(each) <= _BYTES.keys() for each in tokens):
        return list(_decoded([bytes(_BYTES[letter] for letter in token) for token in tokens]))
    if any(token.startswith(("Ġ", "▁", " ")) for token in tokens):
        spaced = [token.replace("▁", " ").replace("Ġ", " ") for token in tokens]
        single = [_ONE_BYTE.fullmatch(token) for token in spaced]
        pairs = zip(spaced, single, strict=True)
        return list(_decoded([bytes.fromhex(b[1]) if b else token.encode() for token, b in pairs]))
    return [token[2:] if _MARKED.match(token) else f" {token}" for token in tokens]


def _decoded(tokens: Sequence[bytes]) -> Iterator[str]:
    return map(codecs.getincrementaldecoder("utf-8")("replace").decode, tokens)
