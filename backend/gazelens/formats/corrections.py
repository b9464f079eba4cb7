"""Find the corrections that a user made to a table, by its header."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence

from gazelens.formats.contents import Hints, TableGuess

_MAX_ADDED_COLUMNS = 8
_MAX_SEARCHED_WIDTH = 500  # columns; a wider table matches only the very same header


def signature(header: Sequence[str]) -> str:
    """A short hash of a table's column names, ignoring case, under which corrections are kept."""
    return hashlib.sha256("\t".join(header).casefold().encode(errors="replace")).hexdigest()[:24]


def before_columns_were_added(guess: TableGuess, corrections: Mapping[str, Hints]) -> Hints | None:
    """The corrections made to this table before a few adjacent columns were added, if any.

    `corrections` are keyed by `signature`.
    """
    if not corrections or len(guess.header) > _MAX_SEARCHED_WIDTH:
        return None
    for header in _narrower_headers(guess.header):
        if correction := corrections.get(signature(header)):
            # "No column" was said of the old columns. A new one may be the very one for that role.
            columns = {
                role: name
                for role, name in correction.columns.items()
                if name or guess.columns.get(role) in header
            }
            return correction.model_copy(update={"columns": columns})
    return None


def _narrower_headers(header: list[str]) -> Iterator[list[str]]:
    """The header without each run of adjacent columns, the shortest runs first.

    Two thirds of the columns stay, or it may be another study's table.
    """
    for added in range(1, min(len(header) // 3, _MAX_ADDED_COLUMNS) + 1):
        for start in range(len(header) - added + 1):
            yield header[:start] + header[start + added :]
