"""Plotly figures of the language experiments."""

from collections.abc import Sequence

from gazelens.saliency.findings.significance import clear_sign
from gazelens.tables import Json
from gazelens.ui.figures import SYMBOLS, axes, dot_plot, error_bars, plot_text, series_of
from gazelens.ui.figures import line as line_of

_WITHOUT_GAZE = ("none", "lexical", "shuffled")
_DIVERGING = [[0, "#5b3a99"], [0.5, "#f4f4f2"], [1, "#0b4f8f"]]
# Okabe and Ito's, which stay apart for colour-blind readers; symbols differ too.
_CLASS_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "--muted")


def _kind(system: str) -> str:
    is_plain = system in _WITHOUT_GAZE or system.endswith(("shuffled", "features"))
    return (
        "baseline" if is_plain or (system.startswith("Only") and system != "Only gaze") else "gaze"
    )


def _dots(points: Sequence[Json], title: str, ticks: str, from_zero: bool = True) -> Json | None:
    if figure := dot_plot(points, title, ".2%" if ticks else ".2f"):
        figure["layout"]["xaxis"] |= {
            "tickformat": ticks,
            "rangemode": "tozero" * from_zero or None,
        }
        for trace in figure["data"]:
            trace["showlegend"] = False
    return figure


def systems_figure(rows: Sequence[Json]) -> Json | None:
    points = [row | {"kind": _kind(row["system"])} for row in rows]
    return _dots(points, rows[0]["comparison"], ".1~%", from_zero=False)


def effects_figure(rows: Sequence[Json], value: str, title: str, ticks: str = "") -> Json | None:
    """A point is filled where it differs from 0 at the corrected 5% level."""
    points = [
        {"kind": "gaze", **row, "mean": row[value]}
        | {"open": not clear_sign(row[value], row.get("p_holm"))}
        for row in rows
    ]
    return _dots(points, title, ticks)


def pairs_figure(pairs: Sequence[Json], column: str) -> Json:
    classes = list(dict.fromkeys(row[side] for row in pairs for side in ("first", "second")))
    values = {(row["second"], row["first"]): row[column] for row in pairs}
    heatmap = {
        "type": "heatmap",
        "x": list(map(plot_text, classes[:-1])),
        "y": list(map(plot_text, classes[1:])),
        "z": [[values.get((a, b)) for b in classes[:-1]] for a in classes[1:]],
        "zmin": -1,
        "zmax": 1,
        "colorscale": _DIVERGING,
        "colorbar": {"title": {"text": "Error reduction", "side": "right"}, "tickformat": ".0%"},
        "texttemplate": "%{z:.0%}" * (len(classes) < 16),
        "hovertemplate": "%{y} and %{x}: %{z:.1%}<extra></extra>",
        "hoverongaps": False,
        "xgap": 1,
        "ygap": 1,
    }
    axis = {"type": "category", "showgrid": False}
    layout = {"height": 160 + 30 * len(classes), "xaxis": axis}
    layout["yaxis"] = {**axis, "autorange": "reversed"}
    return {"data": [heatmap], "layout": layout, "wide": len(classes) > 5}


def distribution_figure(rows: Sequence[Json], title: str) -> Json:
    names = {"lowerfence": "p5", "upperfence": "p95"} | {
        n: n for n in ("q1", "median", "q3", "mean")
    }
    box = {
        "type": "box",
        "x": [plot_text(row["class"]) for row in rows],
        **{name: [row[column] for row in rows] for name, column in names.items()},
        "line": {"color": "--people", "width": 1.5},
        "showlegend": False,
    }
    return {"data": [box], "layout": {"height": 360, **axes("", plot_text(title.capitalize(), 36))}}


def selection_figure(rows: Sequence[Json]) -> Json | None:
    points = [
        row | {"kind": "gaze", "mean": row["selected"], "low": None, "high": None} for row in rows
    ]
    if figure := _dots(points, "Share of fits that keep the feature", ".0%"):
        figure["layout"]["height"] = 130 + 34 * len(rows)
    return figure


def dictionary_figure(rows: Sequence[Json]) -> Json:
    marked = [row | {"source": row["system"], "kind": _kind(row["system"])} for row in rows]
    data = [
        line_of(own, "entries", "accuracy", colour, number)
        | {"error_y": error_bars(own, "accuracy", "low", "high", colour)}
        for own, colour, number in series_of(marked)
    ]
    layout = {"height": 420, **axes("Words in the dictionary", "Accuracy", ",", ".0%")}
    layout["xaxis"] |= {"type": "log", "tickvals": sorted({row["entries"] for row in rows})}
    return {"data": data, "layout": layout}


def similarity_figure(rows: Sequence[Json]) -> Json:
    x = [row["class"] for row in rows]
    series = (("Gaze", "centred", "--people"), ("Shuffled gaze", "centred_shuffled", "--baseline"))
    data = [
        {"type": "bar", "name": name, "x": x, "y": [r[key] for r in rows], "marker": {"color": c}}
        for name, key, c in series
    ]
    return {"data": data, "layout": {"height": 340, **axes("", "Cosine of centred class means")}}


def map_figure(rows: Sequence[Json]) -> Json:
    classes = sorted({row["class"] for row in rows})
    data = [
        {
            "type": "scatter",
            "mode": "markers+text",
            "name": name,
            "x": [row["x"] for row in own],
            "y": [row["y"] for row in own],
            "text": [plot_text(row["word"]) for row in own],
            "textposition": "top center",
            "textfont": {"size": 9, "color": "--muted"},
            "hovertemplate": "%{text}",
            "marker": {
                "color": _CLASS_COLOURS[n % len(_CLASS_COLOURS)],
                "symbol": SYMBOLS[n],
                "size": 8,
            },
        }
        for n, name in enumerate(classes)
        if (own := [row for row in rows if row["class"] == name])
    ]
    hidden = {"visible": False}
    return {"data": data, "layout": {"height": 620, "xaxis": hidden, "yaxis": hidden}, "wide": True}
