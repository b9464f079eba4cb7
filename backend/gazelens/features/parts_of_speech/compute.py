"""How a map's saliency is spread over the parts of speech."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.ragged import Rows
from gazelens.saliency.metrics.likeness import shares
from gazelens.stats.intervals import Estimate, ratio_estimates


@dataclass(frozen=True)
class TagSaliency:
    """The saliency that the words of one part of speech get, by two measures."""

    share: Estimate  # of a text's saliency, averaged over texts
    per_word: Estimate  # relative to the average word of the same text


def saliency_by_tag(
    rows: Rows, values: Floats, tags: Ints, tag_count: int, clusters: Ints | None = None
) -> list[TagSaliency]:
    """The saliency of each tag from 0 to `tag_count` - 1.

    `values`, which has no NaN, and `tags` are (words,). Rows with the same number in `clusters`
    count as one unit for the intervals. Texts whose map is zero throughout are left out.
    """
    share = shares(rows, values)
    fractions = [
        _totals_of_shares(rows, share, tags == tag, per_word)
        for per_word in (False, True)
        for tag in range(tag_count)
    ]
    totals, counts = np.array(fractions).swapaxes(0, 1)  # each (2 * tags, texts)
    estimates = ratio_estimates(totals, counts, clusters)
    return list(map(TagSaliency, estimates[:tag_count], estimates[tag_count:]))


def tag_totals(
    rows: Rows, values: Floats, tags: Ints, wanted: Sequence[int], per_word: bool
) -> tuple[Floats, Floats]:
    """The numerators and the denominators of one measure of a `TagSaliency`, each (wanted, texts).

    `values`, which has no NaN, and `tags` are (words,). A text whose map is zero throughout has
    0 for both.
    """
    share = shares(rows, values)
    fractions = [_totals_of_shares(rows, share, tags == tag, per_word) for tag in wanted]
    totals, counts = np.array(fractions).swapaxes(0, 1)
    return totals, counts


def _totals_of_shares(
    rows: Rows, share: Floats, of_tag: Mask, per_word: bool
) -> tuple[Floats, Floats]:
    known = ~np.isnan(share)
    counted = known & of_tag
    tag_share = np.bincount(rows.row[counted], share[counted], len(rows)).astype(float)
    if per_word:
        tag_words = np.bincount(rows.row[counted], minlength=len(rows)).astype(float)
        return tag_share * rows.lengths, tag_words
    has_saliency = rows.sum(known) > 0
    return tag_share, has_saliency.astype(float)
