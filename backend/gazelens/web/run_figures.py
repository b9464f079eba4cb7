"""Plotly figures of the views that test runs: answer spans, pairs, heads and faithfulness."""

from collections.abc import Sequence

from gazelens.store.schema import Json
from gazelens.views.comparison import ALPHA
from gazelens.web.figures import dot_plot


def difference_figure(rows: Sequence[Json], title: str) -> Json | None:
    """Of rows with a corrected test. A point is filled where the difference is clear."""
    points = [
        {**row, "mean": row["difference"], "open": (row["p_holm"] or 1) >= ALPHA} for row in rows
    ]
    return dot_plot(points, title, ".4f")
