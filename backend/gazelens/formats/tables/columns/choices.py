"""Which option of each row is right, from a column of words, letters or numbers."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from gazelens.formats.tables.columns.table import Table
from gazelens.wording import count

_LETTERS = tuple("abcdefgh")
Reading = Callable[[Sequence[str], str], int | None]


def right_choices(table: Table, rows: Mapping[int, tuple[Sequence[str], str]]) -> dict[int, int]:
    """From each row's options and answer. One reading holds for the whole column.

    Row by row, the answer "2" could be taken for the option that reads "2".
    """
    rows = {row: pair for row, pair in rows.items() if all(pair)}

    def read_by(reading: Reading) -> dict[int, int]:
        return {row: at for row, pair in rows.items() if (at := reading(*pair)) is not None}

    base = table.hints.index_base
    by_base = {n: read_by(partial(_by_number, n)) for n in ((0, 1) if base is None else (base,))}
    named = [read_by(_by_words), read_by(_by_letter)]
    numbered = max(by_base, key=lambda n: len(by_base[n]))
    # Numbers win a tie only if the user has said where they start.
    if by_base[numbered] and len(by_base[numbered]) + (base is not None) > max(map(len, named)):
        if base is None and len(by_base[0]) == len(by_base[1]):
            table.grid.questions["index_base"] = (
                f"The answers in {table.file.name} could count the options from 0 or from 1. Say "
                "which (--index-base)."
            )
            return {}
        table.index_base, right = numbered, by_base[numbered]
    else:
        right = max(named, key=len)
    if left := sorted(rows.keys() - right.keys()):
        table.warn(
            f"no option was marked as right for {count(len(left), 'answer')} (first on line "
            f"{table.grid.lines[left[0]]:,}). Give all answers as words, letters or numbers."
        )
    return right


def _by_words(choices: Sequence[str], answer: str) -> int | None:
    if answer in choices:
        return choices.index(answer)
    alike = [at for at, choice in enumerate(choices) if choice.casefold() == answer.casefold()]
    return alike[0] if len(alike) == 1 else None


def _by_letter(choices: Sequence[str], answer: str) -> int | None:
    letter = answer.lower().strip("().")
    return _LETTERS.index(letter) if letter in _LETTERS[: len(choices)] else None


def _by_number(base: int, choices: Sequence[str], answer: str) -> int | None:
    match = re.fullmatch(r"(\d{1,3})([.,]0+)?", answer)
    return at if match and 0 <= (at := int(match[1]) - base) < len(choices) else None
