"""Agreement between readers: Kendall's tau-b within each item, summed by pair, reader and item.

Pairs grow with the square of the readers. So where an item has more than ALL_PAIRS_LIMIT readers,
they are split at random into *panels* of at most PANEL_SIZE, and only pairs within a panel are
compared. Readers are numbered from 0 to `n_readers` - 1, as in the corpus's list of them.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gazelens.arrays import Floats, Ints, Mask, divide
from gazelens.features.readers.compute.kendall import kendall_by_row, kendall_matrix
from gazelens.features.readers.compute.tallies import ReaderPairs, Tally
from gazelens.saliency.metrics.reader_maps import ReaderMaps

ALL_PAIRS_LIMIT = 200
PANEL_SIZE = 100


@dataclass(frozen=True, eq=False)
class Agreement:
    """One tau for each item and pair of readers, or item and reader, summed in several ways.

    In the sums by item and by reader, a pair from a panel also stands for those across panels.
    """

    pairs: ReaderPairs
    pairs_by_item: Tally  # (items,)
    pairs_by_reader: Tally  # (readers,)
    comparisons: int  # of a pair on an item, whether its tau is defined or not
    leave_one_out_by_reader: Tally  # (readers,): against the mean of the item's other readers
    leave_one_out_by_item: Tally  # (items,)

    def concatenate(self, later: "Agreement") -> "Agreement":
        """With further items of the same readers."""
        return Agreement(
            self.pairs + later.pairs,
            self.pairs_by_item.concatenate(later.pairs_by_item),
            self.pairs_by_reader + later.pairs_by_reader,
            self.comparisons + later.comparisons,
            self.leave_one_out_by_reader + later.leave_one_out_by_reader,
            self.leave_one_out_by_item.concatenate(later.leave_one_out_by_item),
        )


class _ItemMaps(NamedTuple):
    """The maps of one item's readers."""

    item: int
    readers: Ints  # in rising order
    values: Floats  # (readers, words)

    def only(self, chosen_readers: Mask) -> "_ItemMaps":
        rows = chosen_readers[self.readers]
        return _ItemMaps(self.item, self.readers[rows], self.values[rows])


@dataclass(frozen=True, eq=False)
class _Panel:
    """Readers of one item who are compared with one another."""

    item: int
    readers: Ints  # in rising order
    taus: Floats  # (readers, readers), NaN on the diagonal
    weight: float  # of a tau: how many of a reader's pairs on this item each one stands for

    @property
    def pair_taus(self) -> Floats:
        """(pairs,): each pair's tau once."""
        return self.taus[_above_diagonal(len(self.readers))]

    @property
    def pairs(self) -> ReaderPairs:
        taus = self.pair_taus
        known = ~np.isnan(taus)
        first, second = (self.readers[side[known]] for side in _above_diagonal(len(self.readers)))
        return ReaderPairs(first, second, Tally(taus[known], np.ones(len(first))))


def kendall_agreement(maps: ReaderMaps, n_readers: int) -> Agreement:
    """Compares every two readers of an item, and each reader with the mean of its other readers."""
    by_item, by_reader = Tally.empty(len(maps.items)), Tally.empty(n_readers)
    pairs, comparisons = [], 0
    for panel in _panels(_split_by_item(maps), n_readers):
        pairs.append(panel.pairs)
        comparisons += math.comb(len(panel.readers), 2)
        by_item.add_all(panel.item, panel.pair_taus, panel.weight)
        by_reader.total[panel.readers] += panel.weight * np.nansum(panel.taus, axis=1)
        by_reader.count[panel.readers] += panel.weight * (~np.isnan(panel.taus)).sum(axis=1)
    leave_one_out = _leave_one_out(maps, n_readers)
    return Agreement(ReaderPairs.merged(pairs), by_item, by_reader, comparisons, *leave_one_out)


def pairwise_by_item(maps: ReaderMaps, n_readers: int) -> Tally:
    """`Agreement.pairs_by_item` alone, which takes less work."""
    by_item = Tally.empty(len(maps.items))
    for panel in _panels(_split_by_item(maps), n_readers):
        by_item.add_all(panel.item, panel.pair_taus, panel.weight)
    return by_item


def pairs_within(maps: ReaderMaps, chosen_readers: Mask) -> ReaderPairs:
    """As if only the chosen readers were there, so that a few among many have all their pairs."""
    items = (item_maps.only(chosen_readers) for item_maps in _split_by_item(maps))
    return ReaderPairs.merged(panel.pairs for panel in _panels(items, len(chosen_readers)))


def reader_totals(maps: ReaderMaps, n_readers: int) -> Tally:
    """(readers,): each reader's values, summed over all the words for which they have one."""
    known = ~np.isnan(maps.values)
    reader_of_value = maps.reader[maps.rows.row][known]
    total = np.bincount(reader_of_value, maps.values[known], n_readers)
    count = np.bincount(reader_of_value, minlength=n_readers)
    return Tally(total.astype(np.float64), count.astype(np.float64))


def panel_ranks(n_readers: int) -> Ints:
    """Each reader's rank in the order that fills panels: random, seeded, the same on every item."""
    return np.random.default_rng(0).permutation(n_readers)


def _split_by_item(maps: ReaderMaps) -> Iterator[_ItemMaps]:
    """The items that anybody read. `maps` are sorted by item, so each is one slice."""
    items, first_maps, counts = np.unique(maps.item, return_index=True, return_counts=True)
    for item, first_map, count in zip(items, first_maps, counts, strict=True):
        start, words = maps.rows.starts[first_map], maps.items.lengths[item]
        values = maps.values[start : start + count * words].reshape(count, words)
        yield _ItemMaps(item, maps.reader[first_map : first_map + count], values)


def _panels(items: Iterable[_ItemMaps], n_readers: int) -> Iterator[_Panel]:
    """An item with few enough readers is one panel, and one with a single reader is none."""
    ranks = panel_ranks(n_readers)
    for item, readers, values in items:
        if len(readers) < 2:
            continue
        if len(readers) <= ALL_PAIRS_LIMIT:
            rows_by_panel = [np.arange(len(readers))]
        else:
            n_panels = math.ceil(len(readers) / PANEL_SIZE)
            rows_by_panel = np.array_split(np.argsort(ranks[readers]), n_panels)
        for rows in map(np.sort, rows_by_panel):
            taus = kendall_matrix(values[rows])
            np.fill_diagonal(taus, np.nan)
            yield _Panel(item, readers[rows], taus, weight=(len(readers) - 1) / (len(rows) - 1))


@lru_cache(maxsize=16)
def _above_diagonal(size: int) -> tuple[Ints, ...]:
    return np.triu_indices(size, 1)


def _leave_one_out(maps: ReaderMaps, n_readers: int) -> tuple[Tally, Tally]:
    """Each reader's tau with the mean of the item's other readers, by reader and by item."""
    by_reader, by_item = Tally.empty(n_readers), Tally.empty(len(maps.items))
    for item, readers, values in _split_by_item(maps):
        if len(readers) > 1:
            taus = kendall_by_row(values, _mean_of_others(values))
            by_reader.add_one_each(readers, taus)
            by_item.add_all(item, taus)
    return by_reader, by_item


def _mean_of_others(maps: Floats) -> Floats:
    """For each row of (readers, words), the mean of the other rows, leaving out NaN."""
    known, values = ~np.isnan(maps), np.nan_to_num(maps)
    # Taking one reader out of a sum leaves rounding errors, which would break ties.
    return np.round(divide(values.sum(axis=0) - values, known.sum(axis=0) - known), 9)
