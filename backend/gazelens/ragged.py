"""Arithmetic on many maps at once: all words in one flat array, cut into rows by length."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazelens.arrays import Floats, Ints, Mask, divide


@dataclass(frozen=True, eq=False)
class Rows:
    """The shape of a ragged array. Rows may be empty; values must hold no NaN.

    Methods take `values` as (words,). The reductions give (rows,): for an empty row, a sum of 0
    and otherwise NaN.
    """

    lengths: Ints

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def row(self) -> Ints:
        """The row of each word."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def part(self, values: Floats, row: int) -> Floats:
        """The values of one row."""
        return values[self.starts[row] : self.starts[row] + self.lengths[row]]

    def keeping(self, words: Mask) -> "Rows":
        """The shape of `values[words]`."""
        return Rows(np.bincount(self.row[words], minlength=len(self)))

    def picking(self, rows: Ints) -> tuple["Rows", Ints]:
        """These rows in this order, and where each of their words is in the flat array."""
        picked = Rows(self.lengths[rows])
        shift = np.repeat(self.starts[rows] - picked.starts, picked.lengths)
        return picked, np.arange(len(shift)) + shift

    def sum(self, values: Floats | Mask) -> Floats:
        return np.bincount(self.row, values, len(self)).astype(np.float64)

    def mean(self, values: Floats) -> Floats:
        return divide(self.sum(values), self.lengths)

    def min(self, values: Floats) -> Floats:
        lowest = np.full(len(self), np.nan)
        filled = self.lengths > 0
        lowest[filled] = np.minimum.reduceat(values, self.starts[filled])
        return lowest

    def max(self, values: Floats) -> Floats:
        return -self.min(-values)

    def centre(self, values: Floats) -> Floats:
        """Each value minus its row's mean."""
        return values - self.mean(values)[self.row]

    def rank(self, values: Floats) -> Floats:
        """Ranks within each row, from 1; tied words share their mean rank."""
        # SciPy's rankdata would need a call for each of thousands of rows. Two sorts are also
        # several times faster than lexsort, since NumPy sorts small integers by radix.
        order = np.argsort(values)
        rows = self.row[order].astype(np.min_scalar_type(len(self)))
        order = order[np.argsort(rows, kind="stable")]
        ordered = values[order]
        starts_tie = np.ones(len(values), dtype=bool)
        starts_tie[1:] = (ordered[1:] != ordered[:-1]) | (self.row[1:] != self.row[:-1])
        first = np.flatnonzero(starts_tie)
        ties = np.diff(np.append(first, len(values)))
        ranks = np.empty(len(values))
        ranks[order] = np.repeat(first + (ties + 1) / 2, ties) - self.starts[self.row]
        return ranks
