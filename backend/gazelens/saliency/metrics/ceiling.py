"""The noise ceiling: what a perfect map could expect against a mean of noisy readers.

The agreement of random halves of the readers gives the reliability of one reader, and the
Spearman-Brown formula that of their mean. A perfect map correlates with the mean at the root of
that reliability. By a distance, it is nearer to the mean than a uniform map is by that share.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazelens.arrays import Floats, Ints, Mask, divide
from gazelens.saliency.metrics.likeness import METRICS, Gap, Pair, PerText, Scoring
from gazelens.saliency.metrics.reader_maps import ReaderMaps
from gazelens.stats.intervals import Estimate, mean_estimates, ratio_estimates

_ORDERS = 251  # random orders of the readers; a text's length and the split pick one
# The formulas are approximate for ranks and counts. In simulations they miss by up to this share of
# the gap between the ceiling and a perfect score, so the interval is that much wider.
_APPROXIMATION = 0.1
# A grid of reliabilities of one reader, on which the formulas are inverted by interpolation. It is
# dense near 0, where the ceiling rises steeply.
_RELIABILITIES = np.linspace(0, 1, 401)[:, None] ** 2


@dataclass(frozen=True, eq=False)
class SplitHalves:
    """How well two halves of the readers agree. Each field has one value for each text."""

    agreement: PerText  # the metric between the halves' means; the mean over splits
    chance: Floats  # the same if the words of one half were shuffled
    uniform: Floats  # the metric of a uniform map against all readers; 0 for a correlation
    readers: Ints
    words: Ints  # less the controls of a partial correlation

    @classmethod
    def joined(cls, parts: Sequence["SplitHalves"]) -> "SplitHalves":
        """Those of a whole corpus, from those of its parts."""
        agreement = PerText(
            np.concatenate([part.agreement.values for part in parts]),
            np.concatenate([part.agreement.gaps for part in parts]),
        )
        return cls(
            agreement,
            np.concatenate([part.chance for part in parts]),
            np.concatenate([part.uniform for part in parts]),
            np.concatenate([part.readers for part in parts]),
            np.concatenate([part.words for part in parts]),
        )

    def among(self, texts: Mask, otherwise: Gap) -> "SplitHalves":
        """Without the other texts, which are left out for the reason `otherwise`."""
        return replace(self, agreement=self.agreement.among(texts, otherwise))


@dataclass(frozen=True, eq=False)
class Ceiling:
    """The score that a perfect map could expect, in the metric's unit."""

    estimate: Estimate
    halves: SplitHalves
    is_reliable: bool  # whether the readers clearly agree at all

    def share(self, scores: Floats) -> float:
        """How far these scores, one per text, get from a uniform map's (0) to the ceiling (1). NaN
        if the readers do not clearly agree."""
        measured = ~np.isnan(self.halves.agreement.values)
        both = measured & ~np.isnan(scores)
        if not self.is_reliable or not both.any():
            return math.nan
        uniform_to_ceiling = self.estimate.mean - self.halves.uniform[measured].mean()
        return float((scores - self.halves.uniform)[both].mean() / uniform_to_ceiling)


def split_halves(maps: ReaderMaps, scoring: Scoring, splits: int) -> SplitHalves:
    """The agreement of random halves of each text's readers, averaged over so many splits.

    A text's values depend on that text alone, so a corpus can be taken in parts.
    """
    rows, mean = maps.items, maps.mean()
    is_distance = METRICS[scoring.metric].is_distance
    agreements, chances = [], []
    for split, in_first in enumerate(_halves(maps, splits)):
        first, second = maps.mean_of(in_first), maps.mean_of(~in_first)
        agreements.append(scoring.score(rows, first, second))
        if is_distance:
            pair = Pair(rows, first, second)
            chances.append(
                _shuffled_distance(pair, scoring, agreements[-1].values, (split + 0.5) / splits)
            )
    values = _mean_over_splits([in_split.values for in_split in agreements])
    chance: Floats = np.zeros(len(rows))
    uniform: Floats = np.zeros(len(rows))
    if is_distance:
        chance = _mean_over_splits(chances)
        uniform = scoring.score(rows, np.ones(len(mean)), mean).values
    gaps = np.where(np.isnan(values), agreements[0].gaps, Gap.NONE)
    gaps[maps.readers_per_item == 1] = Gap.ONE_READER
    agreement = PerText(values, gaps)
    if is_distance and scoring.min_max:
        agreement = PerText.empty(len(rows), Gap.MIN_MAX)
    controls = len(scoring.controls)
    if scoring.extra_control is not None:
        controls += 1
    words = rows.keeping(~np.isnan(mean)).lengths - controls
    return SplitHalves(agreement, chance, uniform, maps.readers_per_item, words)


def _halves(maps: ReaderMaps, splits: int) -> Iterator[Mask]:
    """For each split, which of the maps are in the first half of their item's readers."""
    # A row for each reader, so that a reader's numbers do not depend on how many follow.
    keys = np.random.default_rng(0).random((maps.reader.max(initial=0) + 1, _ORDERS))
    readers = maps.readers_per_item
    starts = np.cumsum(readers) - readers
    for split in range(splits):
        order = (maps.items.lengths[maps.item] * splits + split) % _ORDERS
        place = np.argsort(np.lexsort((keys[maps.reader, order], maps.item))) - starts[maps.item]
        yield place < (readers[maps.item] + split % 2) // 2


def _shuffled_distance(pair: Pair, scoring: Scoring, unshuffled: Floats, fraction: float) -> Floats:
    """Estimates each text's distance if the reference's words were shuffled, by rotating them
    through this fraction of the text.

    A distance is a sum over words, so its mean over rotations is that over all shuffles.
    """
    rows = pair.rows
    length, start = rows.lengths[rows.row], rows.starts[rows.row]
    step = 1 + (fraction * (length - 1)).astype(int)
    rotated = pair.reference[start + (np.arange(len(start)) - start + step) % length]
    distance = scoring.score(rows, pair.first, rotated).values
    return divide(unshuffled + (rows.lengths - 1) * distance, rows.lengths)


def _mean_over_splits(values: Sequence[Floats]) -> Floats:
    return divide(np.nansum(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0))


def noise_ceiling(halves: SplitHalves, metric: str, texts: Ints) -> Ceiling:
    """The ceiling's mean over texts with its 95% interval. `texts` numbers each item's text.

    It is NaN if no text has two readers.
    """
    known = ~np.isnan(halves.agreement.values)
    if not known.any():
        return Ceiling(Estimate(math.nan, math.nan, math.nan, 0), halves, False)
    if METRICS[metric].is_distance:
        return _distance_ceiling(halves, known, texts)
    return _correlation_ceiling(halves, known, texts)


def _correlation_ceiling(halves: SplitHalves, known: Mask, texts: Ints) -> Ceiling:
    """Finds the reliability at which halves would agree as they do, and gives the correlation of a
    perfect map at that reliability."""
    sizes = np.column_stack([halves.readers, halves.words])[known]
    sizes, counts = np.unique(sizes, axis=0, return_counts=True)
    readers, words = sizes.T
    weights = counts / counts.sum()
    expected = _expected_spearman(_between_halves(readers), words) @ weights
    perfect = _expected_spearman(np.sqrt(_spearman_brown(readers)), words) @ weights
    (observed,) = mean_estimates(halves.agreement.values[None], texts)
    mean, low, high = np.interp(
        [observed.mean, observed.low, observed.high], expected, perfect
    ).tolist()
    margin = _APPROXIMATION * (1 - mean)
    low, high = np.clip([low - margin, high + margin], 0, 1).tolist()
    return Ceiling(replace(observed, mean=mean, low=low, high=high), halves, observed.low > 0)


def _distance_ceiling(halves: SplitHalves, known: Mask, texts: Ints) -> Ceiling:
    """The halves' reliability is 1 less their distance as a share of that by chance."""
    distance, chance = np.where(known, [halves.agreement.values, halves.chance], 0.0)
    (ratio,) = ratio_estimates(distance[None], chance[None], texts)
    (uniform,) = mean_estimates(np.where(known, halves.uniform, np.nan)[None], texts)
    readers, group = np.unique(halves.readers[known], return_inverse=True)

    def weights(values: Floats) -> Floats:
        return divide(np.bincount(group, values[known]).astype(float), values[known].sum())

    expected = _between_halves(readers) @ weights(chance)
    noise = (1 - _spearman_brown(readers)) @ weights(halves.uniform)
    observed = 1 - np.array([ratio.mean, ratio.low, ratio.high])
    # Each bound takes both factors at their bound, which errs on the wide side.
    bounds = np.maximum([uniform.mean, uniform.low, uniform.high], 0)
    mean, low, high = (bounds * np.interp(observed, expected, noise)).tolist()
    low, high = (1 - _APPROXIMATION) * low, (1 + _APPROXIMATION) * high
    return Ceiling(replace(uniform, mean=mean, low=low, high=high), halves, ratio.high < 1)


def _spearman_brown(readers: Ints) -> Floats:
    """(grid, sizes): the reliability of a mean of so many readers."""
    return divide(readers * _RELIABILITIES, 1 + (readers - 1) * _RELIABILITIES)


def _between_halves(readers: Ints) -> Floats:
    """(grid, sizes): the correlation to expect between the means of two halves of the readers."""
    smaller = readers // 2
    correlation: Floats = np.sqrt(_spearman_brown(smaller) * _spearman_brown(readers - smaller))
    return correlation


def _expected_spearman(pearson: Floats, words: Ints) -> Floats:
    """The rank correlation to expect on so few words (Moran 1948). It is lower on short texts."""
    pearson = np.minimum(pearson, 1)
    total = np.arcsin(pearson) + (words - 2) * np.arcsin(pearson / 2)
    return divide(6 * total / np.pi, words + 1)
