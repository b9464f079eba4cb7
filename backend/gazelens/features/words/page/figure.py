"""The scatterplot of words, with its diagonal and its brush."""

import math
from collections.abc import Sequence

import numpy as np

from gazelens.features.words.view.scatter import Scatter
from gazelens.features.words.view.selection import PointRow
from gazelens.ui.figures import Attributes, Figure, Layout, Trace, level_label, plot_text

_FEW_POINTS = 200  # a series with fewer gets larger points, to stand out from the grey
_MARGIN = 2  # percentile points around the outermost words


class _BrushableLayout(Layout, total=False):
    dragmode: str
    selectdirection: str


def scatter_figure(scatter: Scatter, points: Sequence[PointRow]) -> Figure:
    """The chosen slice is coloured by the map that places a word higher, and the rest is grey."""
    reference, subject = (name.capitalize() for name in scatter.names)
    inside = [row for row in points if row["in_slice"]]
    series = [
        ("Other words", "--baseline", [row for row in points if not row["in_slice"]]),
        (f"{subject} higher", "--model", [row for row in inside if row["difference"] > 0]),
        (f"{reference} higher", "--people", [row for row in inside if row["difference"] < 0]),
        ("Equal", "--muted", [row for row in inside if row["difference"] == 0]),
    ]
    hover = f"%{{text}}<br>{reference} %{{x:.0f}}, {subject.lower()} %{{y:.0f}}<extra></extra>"
    traces = [_trace(name, colour, rows, hover) for name, colour, rows in series if rows]

    low, high = _extent(scatter)
    unit = "residual percentile" if scatter.controls else "percentile in its text"

    def axis(title: str, width: int) -> Attributes:
        text = f"{plot_text(title, width)}<br>({unit})"
        return {"title": {"text": text}, "range": [low, high], "zeroline": False}

    diagonal = {"x0": low, "y0": low, "x1": high, "y1": high}
    shapes = [{"type": "line", **diagonal, "line": {"color": "--muted", "width": 1, "dash": "dot"}}]
    layout: _BrushableLayout = {
        "height": 480,
        "xaxis": axis(scatter.reference.importance_title, 30),
        "yaxis": axis(scatter.subject.importance_title, 60),
        "shapes": [*shapes, *_brush(scatter, low, high)],
        "hovermode": "closest",
        "dragmode": "select",
        "selectdirection": "d",
    }
    return {"data": traces, "layout": layout}


def _trace(name: str, colour: str, rows: Sequence[PointRow], hover: str) -> Trace:
    if not rows[0]["in_slice"]:
        size, opacity = 4, 0.2
    elif len(rows) < _FEW_POINTS:
        size, opacity = 7, 0.85
    else:
        size, opacity = 5, 0.6
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": [round(row["x"], 1) for row in rows],
        "y": [round(row["y"], 1) for row in rows],
        "text": [level_label(row["word_type"]) for row in rows],
        "marker": {"color": colour, "size": size, "opacity": opacity},
        "hovertemplate": hover,
    }


def _extent(scatter: Scatter) -> tuple[float, float]:
    """Of both axes. It holds every word, so that a brush can reach those outside the sample."""
    if not scatter.controls:
        return -_MARGIN, 100 + _MARGIN
    farthest = max(np.nanmax(np.abs(values)) for values in (scatter.points.x, scatter.points.y))
    return -math.ceil(farthest) - _MARGIN, math.ceil(farthest) + _MARGIN


def _brush(scatter: Scatter, low: float, high: float) -> list[Attributes]:
    choices = scatter.choices
    if not choices.has_brush:
        return []

    def edge(chosen: float | None, unbounded: float) -> float:
        return unbounded if chosen is None else min(max(chosen, low), high)

    x0, x1 = edge(choices.x_min, low), edge(choices.x_max, high)
    y0, y1 = edge(choices.y_min, low), edge(choices.y_max, high)
    if x0 > x1 or y0 > y1:
        return []
    looks = {"layer": "below", "fillcolor": "--band", "line": {"color": "--ink", "width": 1.5}}
    return [{"type": "rect", "x0": x0, "x1": x1, "y0": y0, "y1": y1, **looks}]
