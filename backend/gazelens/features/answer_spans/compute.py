"""Saliency inside against outside the answer span (Ikhwantri 2024, Table 3.5)."""

import numpy as np

from gazelens.arrays import Floats, Mask, divide
from gazelens.ragged import Rows
from gazelens.saliency.metrics.likeness import Gap, PerText, min_max_shares, shares


def inside_and_outside(
    rows: Rows, values: Floats, inside: Mask, min_max: bool = False
) -> tuple[PerText, PerText]:
    """For each text, the mean share of a word inside the answer span, and of one outside it.

    `values` and `inside` are (words,). Each text's map is scaled to sum to 1, with `min_max` after
    min-max scaling. Words whose value is NaN are left out. A text has both means or neither.
    """
    known = ~np.isnan(values)
    known_rows, marked = rows.keeping(known), inside[known]
    to_shares = min_max_shares if min_max else shares
    share = to_shares(known_rows, values[known])

    def mean_share(side: Mask) -> Floats:
        return divide(known_rows.sum(share * side), known_rows.sum(side))

    mean_inside, mean_outside = mean_share(marked), mean_share(~marked)
    reasons = {
        Gap.NO_SPAN: rows.sum(inside) == 0,
        Gap.NO_VALUES: known_rows.lengths == 0,
        Gap.NONE_INSIDE: known_rows.sum(marked) == 0,
        Gap.NONE_OUTSIDE: known_rows.sum(~marked) == 0,
        Gap.ALL_ZERO: np.isnan(mean_inside),
    }
    # A flat map leaves rounding errors, which a test would take for a steady difference.
    is_flat = np.isclose(mean_inside, mean_outside, rtol=1e-12, atol=0)
    mean_outside = np.where(is_flat, mean_inside, mean_outside)
    gaps = np.select(list(reasons.values()), list(map(int, reasons)), 0)
    is_defined = gaps == Gap.NONE
    return (
        PerText(np.where(is_defined, mean_inside, np.nan), gaps),
        PerText(np.where(is_defined, mean_outside, np.nan), gaps),
    )
