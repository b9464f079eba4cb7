"""Saliency inside against outside the answer span (Ikhwantri 2024, Table 3.5)."""

import numpy as np

from gazelens.arrays import Floats, Mask, divide
from gazelens.ragged import Rows
from gazelens.saliency.metrics.likeness import Gap, PerText, min_max_shares, shares


def inside_and_outside(
    rows: Rows, values: Floats, inside: Mask, min_max: bool = False
) -> tuple[PerText, PerText]:
    """Each text's map is scaled to sum to 1; these are the mean shares of a word on either side.

    Words without a value are left out. A text has both means or neither.
    """
    known = ~np.isnan(values)
    kept, marked = rows.keeping(known), inside[known]
    share = (min_max_shares if min_max else shares)(kept, values[known])
    within, beyond = (divide(kept.sum(share * side), kept.sum(side)) for side in (marked, ~marked))
    reasons = {
        Gap.NO_SPAN: rows.sum(inside) == 0,
        Gap.NO_VALUES: kept.lengths == 0,
        Gap.NONE_INSIDE: kept.sum(marked) == 0,
        Gap.NONE_OUTSIDE: kept.sum(~marked) == 0,
        Gap.ALL_ZERO: np.isnan(within),
    }
    # A flat map leaves rounding errors, which a test would take for a steady difference.
    beyond = np.where(np.isclose(within, beyond, rtol=1e-12, atol=0), within, beyond)
    gaps = np.select(list(reasons.values()), list(map(int, reasons)), 0)
    within, beyond = (np.where(gaps == Gap.NONE, side, np.nan) for side in (within, beyond))
    return PerText(within, gaps), PerText(beyond, gaps)
