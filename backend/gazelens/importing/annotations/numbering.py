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


def base_of(file: str, tables: Sequence[tuple[NumberedWords, Text]]) -> int:
    """The number of a text's first word, 0 or 1: as stated, or the one under which more rows fit.

    A value on the wrong word would go unnoticed, so a tie raises `BadFile`.
    """
    if (stated := tables[0][0].base) is not None:
        return stated
    if all(_words_of_pieces(rows, text) is not None for rows, text in tables):
        return 0  # their numbers are not used
    misfits = [sum(len(_misfits(rows, text, base)) for rows, text in tables) for base in (0, 1)]
    if misfits[0] == misfits[1]:
        advice = "Say which with --index-base, or add a column with the words"
        raise BadFile(file, "its word numbers could count from 0 or from 1", advice)
    return int(np.argmin(misfits))


def by_word(file: str, rows: NumberedWords, text: Text, base: int) -> Floats:
    """(words,): the rows' values, and `rows.rest` for a word without a row. Rows of subword tokens
    are summed. Raises `BadFile` for a row that is not the text's word, or that another
    contradicts."""
    if (words := _words_of_pieces(rows, text)) is not None:
        return np.bincount(words, rows.values, len(text)).astype(float)
    if misfits := _misfits(rows, text, base):
        row = misfits[0]
        index = int(rows.numbers[row]) - base
        problem = f"text {text.key} has no word {rows.numbers[row]}, counting from {base}"
        if rows.words and 0 <= index < len(text):
            problem = (
                f"word {rows.numbers[row]} of text {text.key} is “{text.words[index]}”, not "
                f"“{rows.words[row][:40]}”"
            )
        advice = "Number the words as `gazelens export` does"
        raise BadFile(file, problem, advice, int(rows.lines[row]))
    values = np.full(len(text), rows.rest)
    values[rows.numbers - base] = rows.values
    kept = values[rows.numbers - base]
    overwritten = ~np.isclose(kept, rows.values, rtol=0, atol=0, equal_nan=True)
    if overwritten.any():
        row = int(overwritten.argmax())
        problem = f"word {rows.numbers[row]} of this text has another value further down"
        raise BadFile(file, problem, "Keep one row for each word", int(rows.lines[row]))
    return values
