"""Plotly figures, made from the views' tidy tables.

Colours are names of the style sheet's variables, which the browser fills in for its theme.
"""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import cycle
from textwrap import wrap

from gazelens.analysis.likeness import METRICS
from gazelens.store.schema import Json
from gazelens.views.sdpc import PERFORMANCES

COLOURS = {"gaze": "--people", "readers": "--people", "run": "--model", "baseline": "--baseline"}
_SHAPES = ("circle", "square", "diamond", "triangle-up", "x", "star", "triangle-down", "cross")
SYMBOLS = (*_SHAPES, *(f"{shape}-open" for shape in _SHAPES))
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
_PATTERNS = ("", "/", ".", "x", "\\", "-")


def plot_text(title: str, width: int = 60) -> str:
    """Plotly reads labels as HTML, and titles hold users' names for models and conditions."""
    return "<br>".join(escape(line, quote=False) for line in wrap(title, width))


def series_of(rows: Sequence[Json]) -> Iterator[tuple[list[Json], str, int]]:
    """Each source's rows, its colour, and its number among the sources of that colour."""
    sources: dict[str, list[Json]] = {}
    for row in rows:
        sources.setdefault(row["source"], []).append(row)
    numbers = {colour: cycle(range(len(SYMBOLS))) for colour in COLOURS.values()}
    for own in sources.values():
        colour = COLOURS[own[0]["kind"]]
        yield own, colour, next(numbers[colour])


def error_bars(rows: Sequence[Json], value: str, low: str, high: str, colour: str) -> Json:
    def reach(bound: str) -> list[float | None]:
        return [None if None in (r[bound], r[value]) else abs(r[bound] - r[value]) for r in rows]

    return {
        "array": reach(high),
        "arrayminus": reach(low),
        "color": colour,
        "thickness": 1.2,
        "width": 3,
    }


def line(rows: Sequence[Json], x: str, y: str, colour: str, number: int) -> Json:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": plot_text(rows[0]["title"]),
        "x": [row[x] for row in rows],
        "y": [row[y] for row in rows],
        "line": {
            "color": colour,
            "dash": _DASHES[number % len(_DASHES)],
            "width": 1.3 if colour == "--baseline" else 2.4,
        },
        "marker": {"symbol": SYMBOLS[number], "size": 5 if colour == "--baseline" else 8},
    }


def lines(rows: Sequence[Json], x: str, y: str) -> list[Json]:
    """One for each source."""
    return [line(own, x, y, colour, number) for own, colour, number in series_of(rows)]


def training_curves(curve: Sequence[Json], value: str, title: str) -> Json | None:
    """A thin line for each `title`, `seed` and `fold`, with each title once in the legend."""
    runs: dict[tuple[str, object, object], list[Json]] = {}
    for row in (row for row in curve if row[value] is not None):
        runs.setdefault((row["title"], row.get("seed"), row.get("fold")), []).append(row)
    titles, data = list(dict.fromkeys(key[0] for key in runs)), list[Json]()
    for (name, *_), rows in runs.items():
        number = titles.index(name) % len(SYMBOLS)
        trace = line(rows, "epoch", value, *rows[0].get("style", ("--model", number)))
        trace["line"]["width"], trace["marker"]["size"] = 1.4, 3 if len(rows) > 20 else 5
        is_first = all(other["legendgroup"] != name for other in data)
        data.append(trace | {"legendgroup": name, "showlegend": is_first})
    layout = {"height": 300 + 12 * len(titles), **axes("Epoch", title)}
    return {"data": data, "layout": layout} if data else None


def estimate_point(row: Json, name: str, title: str, kind: str) -> Json:
    """For `dot_plot`, from the columns NAME, NAME_low and NAME_high."""
    bounds = {"low": row[f"{name}_low"], "high": row[f"{name}_high"]}
    return {"title": title, "kind": kind, "mean": row[name], **bounds}


def axes(x: str, y: str, x_format: str = "", y_format: str = "") -> Json:
    return {
        "xaxis": {"title": {"text": x}, "tickformat": x_format},
        "yaxis": {
            "title": {"text": y},
            "tickformat": y_format,
            "hoverformat": (y_format and ".1%") or ".3f",
        },
    }


def dot_plot(points: Sequence[Json], title: str, digits: str = ".3f") -> Json | None:
    """A line for each row's `mean`, from `low` to `high`. An `open` point is hollow."""
    rows = [row for row in points if row["mean"] is not None]
    if not rows:
        return None
    names = {"run": "Models", "baseline": "Baselines", "readers": "People", "gaze": "People"}
    # By number, since two rows with one title would share a category.
    rows = [{**row, "place": place} for place, row in enumerate(rows)]
    labels = [plot_text(row["title"], 32) for row in rows]
    data = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "showlegend": len({row["kind"] for row in rows}) > 1,
            "x": [row["mean"] for row in own],
            "y": [row["place"] for row in own],
            "error_x": error_bars(own, "mean", "low", "high", COLOURS[kind]),
            "marker": {
                "color": COLOURS[kind],
                "size": 10,
                "symbol": ["circle-open" if row.get("open") else "circle" for row in own],
            },
        }
        for kind, name in names.items()
        if (own := [row for row in rows if row["kind"] == kind])
    ]
    lines = max(2, *(label.count("<br>") + 1 for label in labels))
    layout = {
        "height": 130 + 16 * len(wrap(title, 48)) + (10 + 17 * lines) * len(rows),
        "xaxis": {
            "title": {"text": plot_text(title, 48)},
            "rangemode": "tozero",
            "hoverformat": digits,
        },
        "yaxis": {
            "range": [len(rows) - 0.5, -0.5],
            "tickvals": list(range(len(rows))),
            "ticktext": labels,
            "zeroline": False,
        },
    }
    return {"data": data, "layout": layout, "stacks": True}  # on a phone; see plots.js


def likeness_title(metric: str, facts: Json, of: str = "Mean") -> str:
    closer = "higher" if METRICS[metric].higher_is_closer else "lower"
    fixed = f", {facts['held_fixed']}" * (metric == "partial")
    return f"{of} {METRICS[metric].title} with {facts['reference']}{fixed}; {closer} is closer"


def pos_figure(distribution: Sequence[Json], scale: str) -> Json:
    data: list[Json] = []
    for rows, colour, number in series_of(distribution):
        trace: Json = {
            "name": plot_text(rows[0]["title"]),
            "x": [r["tag"] for r in rows],
            "y": [r[scale] for r in rows],
        }
        if colour == "--baseline":
            marker: Json = {
                "color": "--ink",
                "symbol": ("line-ew-open", "diamond-open", "x-thin-open")[number % 3],
                "size": 9,
            }
            data.append({**trace, "type": "scatter", "mode": "markers", "marker": marker})
        else:
            marker = {"color": colour, "pattern": {"shape": _PATTERNS[number % len(_PATTERNS)]}}
            error = error_bars(rows, scale, f"{scale}_low", f"{scale}_high", "--muted")
            data.append({**trace, "type": "bar", "marker": marker, "error_y": error})
    share = scale == "share"
    y = "Share of a text's saliency" if share else "Saliency per word (1 is the average word)"
    return {
        "data": data,
        "layout": {"height": 440, **axes("Part of speech", y, "", ".0%" * share)},
    }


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


def ablation_figure(curves: Sequence[Json], value: str) -> Json | None:
    if curves[0][value] is None:
        return None
    data = lines(curves, "removed", value)
    y = "Accuracy" if value == "accuracy" else "Probability of the original answer"
    return {"data": data, "layout": {"height": 460, **axes("Share of words removed", y, ".0%")}}
