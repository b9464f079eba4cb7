"""One gaze measure for many trials: the mean over readers, and how well readers agree."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gazelens.arrays import Floats, Ints, Mask, divide
from gazelens.ragged import Rows
from gazelens.saliency.metrics.likeness import Gap, PerText, Scoring


@dataclass(frozen=True, eq=False)
class ReaderMaps:
    """One map for each pair of an item and a reader."""

    items: Rows  # the number of words of each item, whether anybody read it or not
    item: Ints  # (maps,)
    reader: Ints  # (maps,)
    values: Floats  # the maps, one after another; NaN where a reader has no value

    @classmethod
    def of_trials(cls, items: Rows, item: Ints, reader: Ints, values: Floats) -> "ReaderMaps":
        """From each trial's item and reader, and the trials' values end to end.

        A reader's trials on one item are averaged first, so that every reader counts once.
        """
        readers = reader.max(initial=0) + 1
        pairs, pair_of_trial = np.unique(item * readers + reader, return_inverse=True)
        merged = Rows(items.lengths[pairs // readers])
        total, count = _sums_and_counts(merged.picking(pair_of_trial)[1], values, len(merged.row))
        return cls(items, pairs // readers, pairs % readers, divide(total, count))

    @cached_property
    def _layout(self) -> tuple[Rows, Ints]:
        return self.items.picking(self.item)

    @property
    def rows(self) -> Rows:
        """How `values` divide into maps."""
        return self._layout[0]

    @property
    def _word_of_value(self) -> Ints:
        """For each of `values`, the index of its word among those of `items`."""
        return self._layout[1]

    def only(self, words: Mask) -> "ReaderMaps":
        """With NaN for all other words of `items`."""
        return replace(self, values=np.where(words[self._word_of_value], self.values, np.nan))

    def mean(self) -> Floats:
        """Per word, over the readers who have a value for it."""
        return divide(*_sums_and_counts(self._word_of_value, self.values, len(self.items.row)))

    def mean_of(self, chosen: Mask) -> Floats:
        """Per word, the mean over the chosen maps."""
        mask = chosen[self.rows.row]
        return divide(
            *_sums_and_counts(self._word_of_value[mask], self.values[mask], len(self.items.row))
        )

    @cached_property
    def readers_per_item(self) -> Ints:
        return np.bincount(self.item, minlength=len(self.items))

    def against_others(self, scoring: Scoring) -> PerText:
        """For each map, its likeness to the mean of the item's other readers."""
        words = self._word_of_value
        total, count = _sums_and_counts(words, self.values, len(self.items.row))
        others = divide(total[words] - np.nan_to_num(self.values), count[words] - 1)
        # Taking one reader out of a sum leaves rounding errors, which would break ties.
        return scoring.for_words(words).score(self.rows, self.values, np.round(others, 9))

    def agreement(self, scoring: Scoring) -> PerText:
        """Each reader against the mean of the others; per text, the mean over its readers."""
        per_map = self.against_others(scoring)
        values = divide(*_sums_and_counts(self.item, per_map.values, len(self.items)))
        gaps = np.full(len(self.items), int(Gap.NO_WORDS))
        gaps[self.item] = per_map.gaps
        gaps[self.readers_per_item == 1] = Gap.ONE_READER
        return PerText(values, np.where(np.isnan(values), gaps, Gap.NONE))


def _sums_and_counts(group: Ints, values: Floats, size: int) -> tuple[Floats, Ints]:
    """For each of `size` groups, leaving out NaN."""
    known = ~np.isnan(values)
    total = np.bincount(group[known], values[known], size).astype(np.float64)
    return total, np.bincount(group[known], minlength=size)
