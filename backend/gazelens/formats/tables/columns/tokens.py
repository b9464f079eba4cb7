"""Scores by a model's subword tokens, which together spell the text that they belong to."""

import codecs
import re
from collections.abc import Sequence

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
_INVISIBLE = [byte for byte in range(256) if byte not in _VISIBLE]
_BYTES = {chr(byte): byte for byte in _VISIBLE}
_BYTES |= {chr(256 + index): byte for index, byte in enumerate(_INVISIBLE)}


def are_tokens(labels: Column) -> bool:
    """Whether they are subword tokens, by a tokenizer's marks or by spaces before some of them."""
    cells = labels.distinct[:2000].to_pylist()
    spaced = sum(cell.startswith(" ") for cell in cells)
    return any(map(_MARKED.match, cells)) or len(cells) / 3 < spaced < len(cells)


def scored_tokens(map_name: str, tokens: Sequence[str], values: Floats) -> ScoredTokens:
    """The text that the tokens spell, with their spans and scores, but without special tokens.

    `values` is (tokens,). Where one is NaN, all tokens of its word become NaN.
    """
    ordinary = [
        index for index, token in enumerate(tokens) if not _SPECIAL.fullmatch(token.strip())
    ]
    tokens, values = [tokens[index] for index in ordinary], values[ordinary]
    pieces = _spelled(tokens)
    content, spans = join_labels(pieces, "")
    # A token with only the first bytes of a letter belongs to that letter.
    for index, (token, piece) in enumerate(zip(tokens, pieces, strict=True)):
        if not piece.strip() and token.strip(" ĠĊ▁\n"):
            end = spans[index, 1]
            spans[index] = end, min(end + 1, len(content))
    # A sum without one of its parts is no score of the word.
    word_index = np.cumsum([piece[:1].isspace() for piece in pieces])
    is_visible = np.array([bool(piece.strip()) for piece in pieces], dtype=bool)
    unscored_words = word_index[np.isnan(values) & is_visible]
    if word_index.any():
        values = np.where(np.isin(word_index, unscored_words), np.nan, values)
    return ScoredTokens(map_name, content, spans, values[None])


def _spelled(tokens: Sequence[str]) -> list[str]:
    """Each token as the characters that it stands for."""
    letters = set("".join(tokens))
    if "Ġ" in letters and letters <= _BYTES.keys():  # byte-level BPE
        return _decoded([bytes(_BYTES[letter] for letter in token) for token in tokens])
    if any(token.startswith(("Ġ", "▁", " ")) for token in tokens):  # such as SentencePiece
        return _decoded([_token_bytes(token) for token in tokens])
    return [token[2:] if _MARKED.match(token) else f" {token}" for token in tokens]  # WordPiece


def _token_bytes(token: str) -> bytes:
    if match := _ONE_BYTE.fullmatch(token):
        return bytes.fromhex(match[1])
    return token.replace("▁", " ").replace("Ġ", " ").encode()


def _decoded(tokens: Sequence[bytes]) -> list[str]:
    """A letter whose bytes lie in several tokens goes to the last of them."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    return [decoder.decode(token) for token in tokens]
