"""One gaze measure for many trials: the mean over readers, and how well readers agree."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gazelens.arrays import Floats, Ints, Mask, divide
from gazelens.saliency.metrics.likeness import Gap, PerText, Scoring
from gazelens.stats.ragged import Rows


@dataclass(frozen=True, eq=False)
class ReaderMaps:
    """One map for each pair of an item and a reader."""

    items: Rows
    item: Ints  # of each map
    reader: Ints
    values: Floats  # the maps, one after another

    @classmethod
    def of_trials(cls, items: Rows, item: Ints, reader: Ints, values: Floats) -> "ReaderMaps":
        """A reader's trials on one item are averaged first, so that every reader counts once."""
        readers = reader.max(initial=0) + 1
        pairs, which = np.unique(item * readers + reader, return_inverse=True)
        merged = Rows(items.lengths[pairs // readers])
        total, count = _totals(merged.picking(which)[1], values, len(merged.row))
        return cls(items, pairs // readers, pairs % readers, divide(total, count))

    @cached_property
    def _layout(self) -> tuple[Rows, Ints]:
        return self.items.picking(self.item)

    @property
    def rows(self) -> Rows:
        return self._layout[0]

    def only(self, words: Mask) -> "ReaderMaps":
        return replace(self, values=np.where(words[self._layout[1]], self.values, np.nan))

    def mean(self) -> Floats:
        """Per word, over the readers who have a value for it."""
        return divide(*_totals(self._layout[1], self.values, len(self.items.row)))

    def mean_of(self, chosen: Mask) -> Floats:
        """The same over some of the maps."""
        words = chosen[self.rows.row]
        return divide(*_totals(self._layout[1][words], self.values[words], len(self.items.row)))

    @cached_property
    def readers_per_item(self) -> Ints:
        return np.bincount(self.item, minlength=len(self.items))

    def against_others(self, scoring: Scoring) -> PerText:
        """For each map, its likeness to the mean of the item's other readers."""
        words = self._layout[1]
        total, count = _totals(words, self.values, len(self.items.row))
        others = divide(total[words] - np.nan_to_num(self.values), count[words] - 1)
        # Taking one reader out of a sum leaves rounding errors, which would break ties.
        return scoring.picking(words).score(self.rows, self.values, np.round(others, 9))

    def agreement(self, scoring: Scoring) -> PerText:
        """Each reader against the mean of the others; per text, the mean over its readers."""
        each = self.against_others(scoring)
        values = divide(*_totals(self.item, each.values, len(self.items)))
        gaps = np.full(len(self.items), int(Gap.NO_WORDS))
        gaps[self.item] = each.gaps
        gaps[self.readers_per_item == 1] = Gap.ONE_READER
        return PerText(values, np.where(np.isnan(values), gaps, Gap.NONE))


def _totals(place: Ints, values: Floats, size: int) -> tuple[Floats, Ints]:
    known = ~np.isnan(values)
    total = np.bincount(place[known], values[known], size).astype(np.float64)
    return total, np.bincount(place[known], minlength=size)
