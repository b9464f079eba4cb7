"""The table of one facet's slices, over all texts."""

import numpy as np

from gazelens.features.words.compute.search import slice_test
from gazelens.features.words.view.scatter import ComparedColumns, Scatter
from gazelens.saliency.findings.significance import DifferenceColumns, with_holm
from gazelens.stats.intervals import mean_estimates


class SliceRow(ComparedColumns, DifferenceColumns):
    """Means over a slice's words, in percentile points, with 95% intervals over texts."""

    by: str
    level: str
    title: str
    words: int
    texts: int
    x: float
    y: float
    gap: float  # the size of a word's difference, whatever its sign
    gap_low: float
    gap_high: float


def slice_rows(scatter: Scatter, by: str) -> list[SliceRow]:
    """A row for each slice that has a plotted word. Their tests are one family."""
    key = ("slices of words", scatter.key, by, scatter.facets[by].depends_on)
    return scatter.maps.cached(key, lambda: _slice_rows(scatter, by))


def _slice_rows(scatter: Scatter, by: str) -> list[SliceRow]:
    facet, points, texts = scatter.facets[by], scatter.points, scatter.words.halves.texts
    slicing, known, differences = facet.load(), points.known, points.differences
    rows: list[SliceRow] = []
    for code, (level, title) in enumerate(slicing.slices):
        members = known & (slicing.codes == code)
        if not members.any():
            continue
        (gap,) = mean_estimates(np.abs(differences[None, members]), texts[members])
        if facet.of_whole_texts:  # 0 by the scale, and so no result
            difference = low = high = p = np.nan
        else:
            test = slice_test(differences, texts, members)
            difference, low, high, p = test.difference, test.low, test.high, test.p
        rows.append(
            {
                **scatter.columns(),
                "by": by,
                "level": level,
                "title": title,
                "words": int(members.sum()),
                "texts": gap.units,
                "x": float(points.x[members].mean()),
                "y": float(points.y[members].mean()),
                "difference": difference,
                "low": low,
                "high": high,
                "p": p,
                "p_holm": None,
                "gap": gap.mean,
                "gap_low": gap.low,
                "gap_high": gap.high,
            }
        )
    return with_holm(rows)
