"""Sums and counts that are gathered part by part of a corpus, and divided only at the end."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints, divide


@dataclass(frozen=True, eq=False)
class Tally:
    """Sums of the values that are not NaN, and how many went into each. Both have one shape."""

    total: Floats
    count: Floats  # not whole numbers where values have weights

    @classmethod
    def empty(cls, *shape: int) -> "Tally":
        return cls(np.zeros(shape), np.zeros(shape))

    def add_one_each(self, indices: Ints, values: Floats) -> None:
        """Adds each value to the sum at its index, in place. No index may occur twice."""
        self.total[indices] += np.nan_to_num(values)
        self.count[indices] += ~np.isnan(values)

    def add_all(self, index: int, values: Floats, weight: float = 1) -> None:
        """Adds all the values to one sum, in place. Each counts `weight` times."""
        known = values[~np.isnan(values)]
        self.total[index] += weight * known.sum()
        self.count[index] += weight * len(known)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.total + other.total, self.count + other.count)

    def concatenate(self, later: "Tally") -> "Tally":
        """These sums followed by those of `later`, as for the items of two parts."""
        return Tally(np.append(self.total, later.total), np.append(self.count, later.count))

    @property
    def mean(self) -> Floats:
        """NaN where nothing was added."""
        return divide(self.total, self.count)


@dataclass(frozen=True, eq=False)
class ReaderPairs:
    """The pairs of readers that have a tau, each once, with their taus summed over items.

    All arrays are (pairs,). With thousands of readers, a full matrix would be mostly empty.
    """

    first: Ints  # the reader with the lower number
    second: Ints
    taus: Tally

    @classmethod
    def empty(cls) -> "ReaderPairs":
        return cls(np.zeros(0, dtype=int), np.zeros(0, dtype=int), Tally.empty(0))

    @classmethod
    def merged(cls, parts: Iterable["ReaderPairs"]) -> "ReaderPairs":
        """The pairs of all the parts, sorted. The taus of a pair that is in several are summed."""
        columns = [(part.first, part.second, part.taus.total, part.taus.count) for part in parts]
        if not columns:
            return cls.empty()
        first, second, total, count = map(np.concatenate, zip(*columns, strict=True))
        n_readers = second.max(initial=0) + 1
        codes, pair_index = np.unique(first * n_readers + second, return_inverse=True)
        taus = Tally(
            np.bincount(pair_index, total, len(codes)).astype(float),
            np.bincount(pair_index, count, len(codes)).astype(float),
        )
        return cls(codes // n_readers, codes % n_readers, taus)

    def __add__(self, other: "ReaderPairs") -> "ReaderPairs":
        return ReaderPairs.merged([self, other])

    def among(self, readers: Ints) -> "ReaderPairs":
        """Only the pairs of these readers, sorted, and renumbered by their index in `readers`."""
        new_number = np.full(max(self.second.max(initial=0), readers.max(initial=0)) + 1, -1)
        new_number[readers] = np.arange(len(readers))
        first, second = np.sort([new_number[self.first], new_number[self.second]], axis=0)
        selected = np.flatnonzero(first >= 0)
        selected = selected[np.lexsort((second[selected], first[selected]))]
        taus = Tally(self.taus.total[selected], self.taus.count[selected])
        return ReaderPairs(first[selected], second[selected], taus)

    def matrix(self, n_readers: int) -> Tally:
        """(readers, readers): symmetric, and empty on the diagonal."""
        matrix = Tally.empty(n_readers, n_readers)
        for cells in ((self.first, self.second), (self.second, self.first)):
            matrix.total[cells], matrix.count[cells] = self.taus.total, self.taus.count
        return matrix
