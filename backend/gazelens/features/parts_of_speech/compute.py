"""How a map's saliency is spread over the parts of speech."""

from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.ragged import Rows
from gazelens.saliency.metrics.likeness import shares
from gazelens.stats.intervals import Estimate, ratio_estimates


@dataclass(frozen=True)
class TagSaliency:
    share: Estimate  # of a text's saliency, averaged over texts
    per_word: Estimate  # relative to the average word of the same text


def tag_totals(rows: Rows, values: Floats, of_tag: Mask, per_word: bool) -> tuple[Floats, Floats]:
    """For each text, the numerator and the denominator of a tag's saliency.

    `values` has no NaN. A text whose map is zero throughout counts for nothing.
    """
    return _totals(rows, shares(rows, values), of_tag, per_word)


def _totals(rows: Rows, share: Floats, of_tag: Mask, per_word: bool) -> tuple[Floats, Floats]:
    known = ~np.isnan(share)
    words = known & of_tag
    total = np.bincount(rows.row[words], share[words], len(rows)).astype(float)
    if per_word:
        return total * rows.lengths, np.bincount(rows.row[words], minlength=len(rows)).astype(float)
    return total, (rows.sum(known) > 0).astype(float)


def saliency_by_tag(
    rows: Rows, values: Floats, tags: Ints, tag_count: int, clusters: Ints | None = None
) -> list[TagSaliency]:
    """`values` has no NaN. Texts whose map is zero throughout are left out."""
    share = shares(rows, values)
    found = [
        _totals(rows, share, tags == tag, per_word)
        for per_word in (False, True)
        for tag in range(tag_count)
    ]
    totals, counts = np.array(found).swapaxes(0, 1)
    estimates = ratio_estimates(totals, counts, clusters)
    return list(map(TagSaliency, estimates[:tag_count], estimates[tag_count:]))
