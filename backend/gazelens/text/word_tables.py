"""Values that belong to word forms and not to a place in a text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gazelens.arrays import Floats, Ints

WordTableKind = Literal["features", "dictionary"]
# The tags of Petrov, Das and McDonald (2012), which tag dictionaries and Barrett (2018) use.
COARSE_TAGS = ("NOUN", "VERB", "ADJ", "ADV", "PRON", "DET", "ADP", "NUM", "CONJ", "PRT", "X", ".")
_COARSE = {"PROPN": "NOUN", "AUX": "VERB", "CCONJ": "CONJ", "SCONJ": "ADP", "PART": "PRT"}
_COARSE |= {"PUNCT": ".", "SYM": ".", "INTJ": "X"} | {tag: tag for tag in COARSE_TAGS}
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")


def coarse_tag(tag: str) -> str | None:
    """One of COARSE_TAGS, from a tag of Universal Dependencies or a coarse one; else None."""
    return _COARSE.get(tag)


def word_type(form: str) -> str:
    """The form in lower case, with plain quotation marks."""
    return form.lower().translate(_PLAIN_QUOTES)


@dataclass(frozen=True, eq=False)
class WordTable:
    """A row for each word, which may repeat.

    In a dictionary the columns are COARSE_TAGS, and 1 means that the word can have that tag.
    """

    kind: WordTableKind
    name: str
    columns: Sequence[str]
    words: Sequence[str]
    values: Floats  # (words, columns)

    def by_type(self) -> "WordTable":
        """Each lower-cased form once, with the mean of its known values."""
        types, row = np.unique([word_type(word) for word in self.words], return_inverse=True)
        totals, counts = np.zeros((2, len(types), len(self.columns)))
        np.add.at(totals, row, np.nan_to_num(self.values))
        np.add.at(counts, row, ~np.isnan(self.values))
        means = np.where(counts > 0, totals / np.maximum(counts, 1), np.nan)
        return WordTable(self.kind, self.name, self.columns, types.tolist(), means)

    def rows_of(self, forms: Sequence[str]) -> Ints:
        """The row of each form in a table `by_type`, or -1."""
        rows = {word: row for row, word in enumerate(self.words)}
        return np.array([rows.get(word_type(form), -1) for form in forms], dtype=int)

    def look_up(self, forms: Sequence[str]) -> Floats:
        """(forms, columns) from a table `by_type`; NaN for a form that it lacks."""
        return np.vstack([self.values, np.full(len(self.columns), np.nan)])[self.rows_of(forms)]
