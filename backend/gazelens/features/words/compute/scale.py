"""A scale on which the words of different texts, and any two maps, can be compared."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Mask, divide
from gazelens.ragged import Rows
from gazelens.saliency.metrics.likeness import MIN_WORDS

_DIGITS = 9  # what is left beyond these is rounding, and must not count as a difference


@dataclass(frozen=True, eq=False)
class Points:
    """Each word's place in the scatterplot. Both are (words,), with NaN for a word left out."""

    x: Floats  # in the reference
    y: Floats  # in the map that is compared with it

    @property
    def known(self) -> Mask:
        return ~np.isnan(self.x)

    @property
    def differences(self) -> Floats:
        """Positive where the compared map overrates a word. They sum to 0 in each text."""
        return np.round(self.y - self.x, _DIGITS)


def points_of(
    rows: Rows, reference: Floats, compared: Floats, controls: Sequence[Floats] = ()
) -> Points:
    """Each word's percentile within its text, in both maps: 100 (rank - 1/2) / words.

    With `controls`, it is what a regression on their percentiles leaves of that, again within the
    text. So a text's points correlate as its Spearman or its partial correlation does.

    All arrays are (words,). A word counts if it has a value in all of them, and a text if it has
    enough such words for that correlation and neither map is constant on them.
    """
    keep = ~np.isnan(np.sum([reference, compared, *controls], axis=0))
    shared = rows.keeping(keep)
    is_usable = shared.lengths >= MIN_WORDS["partial" if controls else "spearman"]
    for values in (reference[keep], compared[keep]):
        is_usable &= shared.max(values) > shared.min(values)
    keep &= is_usable[rows.row]
    kept = rows.keeping(keep)

    basis: list[Floats] = []  # made orthogonal within each text, by Gram-Schmidt
    for control in controls:
        basis.append(_residuals(kept, _percentiles(kept, control[keep]), basis))

    def scaled(values: Floats) -> Floats:
        percentiles = _percentiles(kept, values[keep])
        whole = np.full(len(keep), np.nan)
        whole[keep] = _residuals(kept, percentiles, basis) if controls else percentiles
        return whole

    return Points(scaled(reference), scaled(compared))


def _percentiles(rows: Rows, values: Floats) -> Floats:
    percentiles: Floats = 100 * (rows.rank(values) - 0.5) / rows.lengths[rows.row]
    return percentiles


def _residuals(rows: Rows, values: Floats, basis: Sequence[Floats]) -> Floats:
    """What each row's mean and the orthogonal `basis` leave of the values."""
    residuals = rows.centre(values)
    for axis in basis:
        slopes = np.nan_to_num(divide(rows.sum(residuals * axis), rows.sum(axis * axis)))
        residuals = residuals - slopes[rows.row] * axis
    return np.round(residuals, _DIGITS)
