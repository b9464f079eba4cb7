"""The figure of the saliency-distance performance curve."""

from collections.abc import Sequence

from gazelens.features.sdpc.params import PERFORMANCES, PerformanceName, SdpcChoices
from gazelens.features.sdpc.view.curve import CurveColumns, SdpcView
from gazelens.saliency.maps import Maps
from gazelens.store.packing import plain
from gazelens.tables import TemplateValues
from gazelens.ui.figures import Figure, Trace, axes, lines, series_of


def sdpc_page(maps: Maps, choices: SdpcChoices, view: SdpcView) -> TemplateValues:
    """The figure, and the measures of performance that the run has."""
    figure = _curve_figure(plain(view.tables["curve"]), view.facts["performance"])
    offered = dict(PERFORMANCES)
    if not view.facts["has_f1"]:
        del offered["f1"]
    return {"figure": figure, "PERFORMANCES": offered}


def _curve_figure(curve: Sequence[CurveColumns], performance: PerformanceName) -> Figure:
    """A line for each source, over the band of random orders."""
    points, _, _ = next(series_of(curve))  # every source has the same band
    backwards = points[::-1]
    band: Trace = {
        "type": "scatter",
        "mode": "lines",
        "name": "Random order (95%)",
        "x": [row["cutoff"] for row in [*points, *backwards]],
        "y": [row["random_low"] for row in points] + [row["random_high"] for row in backwards],
        "fill": "toself",
        "fillcolor": "--band",
        "line": {"width": 0},
        "hoverinfo": "skip",
    }
    x_title = "Share of items, most like people first"
    return {
        "data": [band, *lines(curve, "cutoff", performance)],
        "layout": {"height": 440, **axes(x_title, PERFORMANCES[performance], ".0%")},
    }
