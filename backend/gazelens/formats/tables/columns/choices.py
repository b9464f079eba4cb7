"""Which option of each row is right, from a column of words, letters or numbers."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from gazelens.formats.tables.columns.table import Table
from gazelens.wording import count

_LETTERS = tuple("abcdefgh")
# From a row's options and its answer: the right option's index, or None if the answer names none.
Notation = Callable[[Sequence[str], str], int | None]


def right_choices(table: Table, rows: Mapping[int, tuple[Sequence[str], str]]) -> dict[int, int]:
    """By row, the index of the right option, from each row's options and answer.

    One notation holds for the whole column: row by row, the answer "2" could be taken for the
    option that reads "2". Rows whose answer does not fit it are left out.
    """
    rows = {row: (choices, answer) for row, (choices, answer) in rows.items() if choices and answer}

    def read_as(notation: Notation) -> dict[int, int]:
        indices = {row: notation(choices, answer) for row, (choices, answer) in rows.items()}
        return {row: index for row, index in indices.items() if index is not None}

    stated_base = table.hints.index_base
    bases = (0, 1) if stated_base is None else (stated_base,)
    by_base = {base: read_as(partial(_by_number, base)) for base in bases}
    best_base = max(by_base, key=lambda base: len(by_base[base]))
    numbered = by_base[best_base]
    right = max(read_as(_by_words), read_as(_by_letter), key=len)
    # Numbers win a tie only if the user has said where they start.
    wins_tie = stated_base is not None and len(numbered) == len(right)
    if numbered and (len(numbered) > len(right) or wins_tie):
        if stated_base is None and len(by_base[0]) == len(by_base[1]):
            table.grid.questions["index_base"] = (
                f"The answers in {table.file.name} could count the options from 0 or from 1. Say "
                "which (--index-base)."
            )
            return {}
        table.index_base, right = best_base, numbered
    if unmatched := sorted(rows.keys() - right.keys()):
        table.warn(
            f"no option was marked as right for {count(len(unmatched), 'answer')} (first on line "
            f"{table.grid.lines[unmatched[0]]:,}). Give all answers as words, letters or numbers."
        )
    return right


def _by_words(choices: Sequence[str], answer: str) -> int | None:
    if answer in choices:
        return choices.index(answer)
    matches = [
        index for index, choice in enumerate(choices) if choice.casefold() == answer.casefold()
    ]
    return matches[0] if len(matches) == 1 else None


def _by_letter(choices: Sequence[str], answer: str) -> int | None:
    letter = answer.lower().strip("().")
    return _LETTERS.index(letter) if letter in _LETTERS[: len(choices)] else None


def _by_number(base: int, choices: Sequence[str], answer: str) -> int | None:
    match = re.fullmatch(r"(\d{1,3})([.,]0+)?", answer)
    if match is None:
        return None
    index = int(match[1]) - base
    return index if 0 <= index < len(choices) else None
