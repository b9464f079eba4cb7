"""From rows that number a text's words to one value for each word."""

from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.formats.contents import NumberedWords
from gazelens.formats.files import BadFile
from gazelens.text.areas import spelling
from gazelens.text.words import Text


def _misfits(rows: NumberedWords, text: Text, base: int) -> list[int]:
    """The rows whose word is not the text's word of that number."""
    if _words_of_pieces(rows, text) is not None:
        return []
    return [
        row
        for row, index in enumerate((rows.numbers - base).tolist())
        if not 0 <= index < len(text)
        or (rows.words and spelling(rows.words[row]) not in ("", spelling(text.words[index])))
    ]


def _words_of_pieces(rows: NumberedWords, text: Text) -> Ints | None:
    """Where a map's rows are subword tokens that spell the text: the word of each."""
    if rows.words is None or len(rows.words) <= len(text) or not np.isnan(rows.rest):
        return None
    pieces = [piece.strip() for piece in rows.words]
    if "".join(pieces) != "".join(text.words):
        return None
    ends, word_ends = np.cumsum(list(map(len, pieces))), np.cumsum(list(map(len, text.words)))
    return np.searchsorted(word_ends, ends) if np.isin(word_ends, ends).all() else None


def base_of(file: str, found: Sequence[tuple[NumberedWords, Text]]) -> int:
    """A value on the wrong word would go unnoticed, so the base is never guessed."""
    if (stated := found[0][0].base) is not None:
        return stated
    if all(_words_of_pieces(each, text) is not None for each, text in found):
        return 0  # their numbers are not used
    misfits = [sum(len(_misfits(each, text, base)) for each, text in found) for base in (0, 1)]
    if misfits[0] == misfits[1]:
        cure = "Say which with --index-base, or add a column with the words"
        raise BadFile(file, "its word numbers could count from 0 or from 1", cure)
    return int(np.argmin(misfits))


def by_word(file: str, rows: NumberedWords, text: Text, base: int) -> Floats:
    if (words := _words_of_pieces(rows, text)) is not None:
        return np.bincount(words, rows.values, len(text)).astype(float)
    for row in _misfits(rows, text, base)[:1]:
        index = int(rows.numbers[row]) - base
        problem = f"text {text.key} has no word {rows.numbers[row]}, counting from {base}"
        if rows.words and 0 <= index < len(text):
            problem = (
                f"word {rows.numbers[row]} of text {text.key} is “{text.words[index]}”, not "
                f"“{rows.words[row][:40]}”"
            )
        cure = "Number the words as `gazelens export` does"
        raise BadFile(file, problem, cure, int(rows.lines[row]))
    values = np.full(len(text), rows.rest)
    values[rows.numbers - base] = rows.values
    kept = values[rows.numbers - base]
    for row in np.flatnonzero(~np.isclose(kept, rows.values, 0, 0, equal_nan=True))[:1]:
        problem = f"word {rows.numbers[row]} of this text has another value further down"
        raise BadFile(file, problem, "Keep one row for each word", int(rows.lines[row]))
    return values
