"""Its figures, and all else that its templates need."""

from collections.abc import Iterable, Sequence

from gazelens.features.readers.view import all_readers
from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps
from gazelens.saliency.views import View
from gazelens.tables import Json
from gazelens.ui.figures import level_label

# One hue whose lightness falls steadily, so that it reads in any colour vision and either theme.
_BLUES = [[0, "#f0f6fc"], [0.5, "#6aaad9"], [1, "#0b3a66"]]
_LABELLED = 14  # with more readers, the numbers no longer fit their cells


def agreement_figure(readers: Sequence[str], pairs: Iterable[Json]) -> Json | None:
    shown = set(readers)
    taus = {
        (row["reader"], row["other"]): round(row["tau"], 6)
        for row in pairs
        if row["items"] and row["reader"] in shown and row["other"] in shown
    }
    if not taus:
        return None
    matrix = [[taus.get((a, b), taus.get((b, a))) for b in readers] for a in readers]
    heatmap: Json = {
        "type": "heatmap",
        "x": list(map(level_label, readers)),
        "y": list(map(level_label, readers)),
        "z": matrix,
        "zmin": min(0, *taus.values()),
        "zmax": max(0.1, *taus.values()),
        "colorscale": _BLUES,
        "colorbar": {"title": {"text": "Kendall's tau", "side": "right"}, "thickness": 12},
        "hovertemplate": "%{y} and %{x}: %{z:.3f}<extra></extra>",
        "hoverongaps": False,
    }
    if len(readers) <= _LABELLED:
        cells = [["" if tau is None else f"{tau:z.2f}" for tau in row] for row in matrix]
        heatmap |= {"text": cells, "texttemplate": "%{text}", "xgap": 1, "ygap": 1}
    axis = {"type": "category", "showgrid": False}
    layout = {
        "height": min(760, 220 + 24 * len(readers)),
        "xaxis": axis,
        "yaxis": {**axis, "autorange": "reversed"},
    }
    return {"data": [heatmap], "layout": layout}


def readers_page(maps: Maps, choices: Choices, view: View) -> Json:
    return {"figure": agreement_figure(view.facts["plotted"], view.tables.get("pairs", []))}


def empty_readers_page(maps: Maps) -> Json:
    """Whoever excluded the last reader needs a way to bring them back."""
    return {"readers": all_readers(maps)}
