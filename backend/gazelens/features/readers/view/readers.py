"""The tables with a row for each reader, and for each pair of readers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Ints
from gazelens.features.readers.compute.agreement import ALL_PAIRS_LIMIT, PANEL_SIZE, panel_ranks
from gazelens.features.readers.compute.tallies import ReaderPairs, Tally
from gazelens.features.readers.view.groups import Groups
from gazelens.features.readers.view.scan import Scan
from gazelens.saliency.maps import Maps
from gazelens.saliency.views import Streamed
from gazelens.store.corpora import editing
from gazelens.tables import Statistic


class ReaderColumns(TypedDict):
    """A reader, with what the user can change."""

    reader: str
    group: str | None
    excluded: bool


class _MeasuredColumns(TypedDict):
    items: int  # with a selected trial of theirs
    mean: Statistic  # per word, in the measure's unit
    pairwise: Statistic  # the mean tau with each other reader
    leave_one_out: Statistic  # the mean tau with the mean of the others


class ReaderRow(ReaderColumns, _MeasuredColumns):
    """A reader and their agreement with the others, which is undefined for an excluded one."""


class PairRow(TypedDict):
    """Two readers' agreement."""

    reader: str
    other: str
    tau: Statistic  # the mean over items
    items: int  # on which their tau is defined


def all_readers(maps: Maps) -> list[ReaderColumns]:
    """Excluded readers too, so that they can be brought back."""
    rows = editing.reader_rows(maps.session, maps.corpus.id)
    return [{"reader": row.key, "group": row.group, "excluded": row.excluded} for row in rows]


def reader_rows(maps: Maps, scan: Scan) -> list[ReaderRow]:
    """A row for each of `all_readers`."""
    numbers = {key: number for number, key in enumerate(maps.corpus.readers)}
    means = scan.reader_totals.mean
    pairwise = scan.agreement.pairs_by_reader.mean
    leave_one_out = scan.agreement.leave_one_out_by_reader.mean

    def measured(reader: str) -> _MeasuredColumns:
        number = numbers.get(reader)
        if number is None:
            return {"items": 0, "mean": math.nan, "pairwise": math.nan, "leave_one_out": math.nan}
        return {
            "items": int(scan.items_per_reader[number]),
            "mean": float(means[number]),
            "pairwise": float(pairwise[number]),
            "leave_one_out": float(leave_one_out[number]),
        }

    return [{**columns, **measured(columns["reader"])} for columns in all_readers(maps)]


def order_by_group(groups: Groups, scan: Scan) -> Ints:
    """The numbers of the readers with a selected trial: group by group, then those in none. So the
    groups show as blocks in the heatmap."""
    grouped = [number for members in groups.members.values() for number in members]
    order = dict.fromkeys([*grouped, *np.flatnonzero(scan.items_per_reader)])
    return np.array(list(order), dtype=int)


def plotted_readers(keys: Sequence[str], order: Ints) -> list[str]:
    """The keys of the heatmap's readers, in that order. Of very many, it has those who come first
    into the panels, since they share one on every item."""
    if len(order) > ALL_PAIRS_LIMIT:
        ranks = panel_ranks(len(keys))[order]
        order = order[np.sort(np.argsort(ranks)[: PANEL_SIZE // 2])]
    return [keys[number] for number in order]


def pair_rows(keys: Sequence[str], order: Ints, scan: Scan) -> Streamed[PairRow]:
    """Every pair of the readers in `order`. Of very many, only the pairs that have a tau."""
    ordered_keys = [keys[number] for number in order]
    return Streamed(_PairRows(ordered_keys, scan.agreement.pairs.among(order)))


@dataclass(frozen=True, eq=False)
class _PairRows:
    """Not a closure, because the cache can measure only a dataclass's size. It holds no session."""

    keys: Sequence[str]
    pairs: ReaderPairs  # with the readers numbered as in `keys`

    def __call__(self) -> Iterator[PairRow]:
        first, second, taus = self.pairs.first, self.pairs.second, self.pairs.taus
        if len(self.keys) <= ALL_PAIRS_LIMIT:
            matrix = self.pairs.matrix(len(self.keys))
            first, second = np.triu_indices(len(self.keys), 1)
            taus = Tally(matrix.total[first, second], matrix.count[first, second])
        columns = [column.tolist() for column in (first, second, taus.mean, taus.count.astype(int))]
        for reader, other, tau, items in zip(*columns, strict=True):
            yield {
                "reader": self.keys[reader],
                "other": self.keys[other],
                "tau": tau,
                "items": items,
            }
