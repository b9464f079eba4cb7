"""Its figures, and all else that its templates need."""

from collections.abc import Sequence

from gazelens.features.sdpc.params import PERFORMANCES, SdpcChoices
from gazelens.saliency.maps import Maps
from gazelens.saliency.views import View
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.ui.figures import axes, lines, series_of


def sdpc_figure(curve: Sequence[Json], performance: str) -> Json:
    first = next(series_of(curve))[0]
    band = {
        "type": "scatter",
        "mode": "lines",
        "name": "Random order (95%)",
        "x": [row["cutoff"] for row in [*first, *first[::-1]]],
        "y": [row["random_low"] for row in first] + [row["random_high"] for row in first[::-1]],
        "fill": "toself",
        "fillcolor": "--band",
        "line": {"width": 0},
        "hoverinfo": "skip",
    }
    x = "Share of items, most like people first"
    return {
        "data": [band, *lines(curve, "cutoff", performance)],
        "layout": {"height": 440, **axes(x, PERFORMANCES[performance], ".0%")},
    }


def sdpc_page(maps: Maps, choices: SdpcChoices, view: View) -> Json:
    figure = sdpc_figure(plain(view.tables["curve"]), view.facts["performance"])
    offered = {k: title for k, title in PERFORMANCES.items() if k != "f1" or view.facts["has_f1"]}
    return {"figure": figure, "PERFORMANCES": offered}
