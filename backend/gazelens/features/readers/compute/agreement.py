"""How alike readers are: Kendall's tau-b within texts, and split halves."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gazelens.arrays import Floats, Ints, Mask, divide
from gazelens.features.readers.compute.kendall import kendall_by_row, kendall_matrix
from gazelens.saliency.metrics.reader_maps import ReaderMaps

SPLITS = 100
# Pairs grow with the square of the readers. Where an item has more than ALL_PAIRS readers, they are
# dealt into panels of at most PANEL, and only pairs within a panel are compared.
ALL_PAIRS, PANEL = 200, 100


def _mean_of_others(maps: Floats) -> Floats:
    known, values = ~np.isnan(maps), np.nan_to_num(maps)
    # Taking one reader out of a sum leaves rounding errors, which would break ties.
    return np.round(divide(values.sum(axis=0) - values, known.sum(axis=0) - known), 9)


def _texts(maps: ReaderMaps) -> Iterator[tuple[int, Ints, Floats]]:
    """Each item that was read: its number, its readers, and their maps as (readers, words)."""
    for item, first, count in zip(
        *np.unique(maps.item, return_index=True, return_counts=True), strict=True
    ):
        start, words = maps.rows.starts[first], maps.items.lengths[item]
        own = maps.values[start : start + count * words].reshape(count, words)
        yield item, maps.reader[first : first + count], own


@dataclass(frozen=True, eq=False)
class Tally:
    """Sums of the values that are defined, and how many went into each."""

    total: Floats
    count: Floats

    @classmethod
    def empty(cls, *shape: int) -> "Tally":
        return cls(np.zeros(shape), np.zeros(shape))

    def add(self, place: Ints, taus: Floats) -> None:
        self.total[place] += np.nan_to_num(taus)
        self.count[place] += ~np.isnan(taus)

    def add_all(self, place: int, taus: Floats, weight: float = 1) -> None:
        known = taus[~np.isnan(taus)]
        self.total[place] += weight * known.sum()
        self.count[place] += weight * len(known)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.total + other.total, self.count + other.count)

    def followed_by(self, other: "Tally") -> "Tally":
        return Tally(np.append(self.total, other.total), np.append(self.count, other.count))

    @property
    def mean(self) -> Floats:
        return divide(self.total, self.count)


@dataclass(frozen=True, eq=False)
class Pairs:
    """The pairs of readers that have a tau, each once, with their taus summed over items."""

    first: Ints  # the reader with the lower number
    second: Ints
    taus: Tally

    @classmethod
    def merged(cls, parts: Iterable["Pairs"]) -> "Pairs":
        columns = [(each.first, each.second, each.taus.total, each.taus.count) for each in parts]
        if not columns:
            return cls(np.zeros(0, dtype=int), np.zeros(0, dtype=int), Tally.empty(0))
        first, second, total, count = map(np.concatenate, zip(*columns, strict=True))
        readers = second.max(initial=0) + 1
        codes, which = np.unique(first * readers + second, return_inverse=True)
        sums = (np.bincount(which, each, len(codes)).astype(float) for each in (total, count))
        return cls(codes // readers, codes % readers, Tally(*sums))

    def __add__(self, other: "Pairs") -> "Pairs":
        return Pairs.merged([self, other])

    def among(self, readers: Ints) -> "Pairs":
        """Only those of these readers, who are numbered by their place in this list."""
        place = np.full(max(self.second.max(initial=0), readers.max(initial=0)) + 1, -1)
        place[readers] = np.arange(len(readers))
        first, second = np.sort([place[self.first], place[self.second]], axis=0)
        kept = np.flatnonzero(first >= 0)
        kept = kept[np.lexsort((second[kept], first[kept]))]
        return Pairs(first[kept], second[kept], Tally(self.taus.total[kept], self.taus.count[kept]))

    def matrix(self, readers: int) -> Tally:
        """(readers, readers), empty on the diagonal."""
        found = Tally.empty(readers, readers)
        for place in ((self.first, self.second), (self.second, self.first)):
            found.total[place], found.count[place] = self.taus.total, self.taus.count
        return found


def dealing_order(readers: int) -> Ints:
    """Each reader's turn to be put into a panel: random, seeded, and the same on every item."""
    return np.random.default_rng(0).permutation(readers)


@dataclass(frozen=True, eq=False)
class _Panel:
    """Readers of one item who are compared with one another."""

    item: int
    readers: Ints  # in rising order
    taus: Floats  # (readers, readers), NaN on the diagonal
    weight: float  # of a tau: how many of a reader's pairs on this item each one stands for

    @property
    def each_once(self) -> Floats:
        return self.taus[_above_diagonal(len(self.readers))]

    @property
    def pairs(self) -> Pairs:
        taus = self.each_once
        known = ~np.isnan(taus)
        first, second = (self.readers[side[known]] for side in _above_diagonal(len(self.readers)))
        return Pairs(first, second, Tally(taus[known], np.ones(len(first))))


@lru_cache(maxsize=16)
def _above_diagonal(size: int) -> tuple[Ints, ...]:
    return np.triu_indices(size, 1)


def _panels(texts: Iterable[tuple[int, Ints, Floats]], readers: int) -> Iterator[_Panel]:
    turn = dealing_order(readers)
    for item, who, values in texts:
        if len(who) < 2:
            continue
        dealt = [np.arange(len(who))]
        if len(who) > ALL_PAIRS:
            dealt = np.array_split(np.argsort(turn[who]), math.ceil(len(who) / PANEL))
        for members in map(np.sort, dealt):
            taus = kendall_matrix(values[members])
            np.fill_diagonal(taus, np.nan)
            yield _Panel(item, who[members], taus, (len(who) - 1) / (len(members) - 1))


@dataclass(frozen=True, eq=False)
class Agreement:
    """One tau for each item and pair of readers, or item and reader, summed in several ways.

    In the sums by item and by reader, a pair from a panel also stands for those across panels.
    """

    pairs: Pairs
    pairs_by_item: Tally
    pairs_by_reader: Tally
    compared: int  # pairs on an item, be their tau defined or not
    one_out: Tally  # by reader: against the mean of the others
    one_out_by_item: Tally

    def followed_by(self, other: "Agreement") -> "Agreement":
        """With further items of the same readers."""
        return Agreement(
            self.pairs + other.pairs,
            self.pairs_by_item.followed_by(other.pairs_by_item),
            self.pairs_by_reader + other.pairs_by_reader,
            self.compared + other.compared,
            self.one_out + other.one_out,
            self.one_out_by_item.followed_by(other.one_out_by_item),
        )


def kendall_agreement(maps: ReaderMaps, readers: int) -> Agreement:
    by_item, by_reader = Tally.empty(len(maps.items)), Tally.empty(readers)
    pairs, compared = [], 0
    for panel in _panels(_texts(maps), readers):
        pairs.append(panel.pairs)
        compared += math.comb(len(panel.readers), 2)
        by_item.add_all(panel.item, panel.each_once, panel.weight)
        by_reader.total[panel.readers] += panel.weight * np.nansum(panel.taus, axis=1)
        by_reader.count[panel.readers] += panel.weight * (~np.isnan(panel.taus)).sum(axis=1)
    one_out, one_out_by_item = Tally.empty(readers), Tally.empty(len(maps.items))
    for item, who, values in _texts(maps):
        if len(who) > 1:
            taus = kendall_by_row(values, _mean_of_others(values))
            one_out.add(who, taus)
            one_out_by_item.add_all(item, taus)
    return Agreement(Pairs.merged(pairs), by_item, by_reader, compared, one_out, one_out_by_item)


def pairwise_by_item(maps: ReaderMaps, readers: int) -> Tally:
    """`Agreement.pairs_by_item` alone."""
    found = Tally.empty(len(maps.items))
    for panel in _panels(_texts(maps), readers):
        found.add_all(panel.item, panel.each_once, panel.weight)
    return found


def pairs_within(maps: ReaderMaps, chosen: Mask) -> Pairs:
    """As if only the chosen readers were there, so that a few among many have all their pairs."""
    texts = ((item, who[chosen[who]], values[chosen[who]]) for item, who, values in _texts(maps))
    return Pairs.merged(panel.pairs for panel in _panels(texts, len(chosen)))


def reader_totals(maps: ReaderMaps, readers: int) -> Tally:
    """Each reader's values, over all the words for which they have one."""
    known = ~np.isnan(maps.values)
    who = maps.reader[maps.rows.row][known]
    total, count = (np.bincount(who, weights, readers) for weights in (maps.values[known], None))
    return Tally(total.astype(np.float64), count.astype(np.float64))


class _Correlation:
    """Pearson's r of pairs that come in batches, by Chan's update of the centred sums."""

    def __init__(self) -> None:
        self._count, self._mean, self._products = 0, np.zeros(2), np.zeros((2, 2))
        self._low, self._high = np.full(2, np.inf), np.full(2, -np.inf)

    def add(self, pairs: Floats) -> None:
        """`pairs` is (2, n)."""
        if not (count := pairs.shape[1]):
            return
        mean, total = pairs.mean(axis=1), self._count + count
        centred, shift = pairs - mean[:, None], mean - self._mean
        self._products += centred @ centred.T + np.outer(shift, shift) * self._count * count / total
        self._count, self._mean = total, self._mean + shift * count / total
        self._low = np.minimum(self._low, pairs.min(axis=1))
        self._high = np.maximum(self._high, pairs.max(axis=1))

    @property
    def value(self) -> float:
        if self._count < 3 or (self._high - self._low).min() <= 1e-9:
            return math.nan
        return float(
            np.clip(self._products[0, 1] / np.sqrt(self._products.diagonal().prod()), -1, 1)
        )


def split_half(parts: Iterable[ReaderMaps], readers: Ints) -> float:
    """Pearson's r over all words between the means of two halves of the readers.

    The mean over seeded random splits; NaN if it is undefined for all of them. `readers` are the
    numbers of those who have any value, in order.
    """
    random = np.random.default_rng(0)
    splits = [(random.permutation(len(readers)) % 2, _Correlation()) for _ in range(SPLITS)]
    for maps in parts:
        known, words = ~np.isnan(maps.values), len(maps.items.row)
        values, word = maps.values[known], maps.items.picking(maps.item)[1][known]
        who = np.searchsorted(readers, maps.reader[maps.rows.row][known])
        for half, correlation in splits:
            place = word + (words * half)[who]
            total = np.bincount(place, values, 2 * words).astype(np.float64)
            halves = divide(total, np.bincount(place, minlength=2 * words)).reshape(2, words)
            correlation.add(halves.compress(~np.isnan(halves[0] + halves[1]), axis=1))
    found = [each.value for _, each in splits if not math.isnan(each.value)]
    return float(np.mean(found)) if found else math.nan


def spearman_brown(correlation: float) -> float:
    """The reliability of all readers from that of half. It has no meaning below 0."""
    return 2 * correlation / (1 + correlation) if correlation >= 0 else math.nan
