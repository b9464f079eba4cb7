"""Plotly figures, made from the views' tidy tables.

Colours are names of the style sheet's variables, which the browser fills in for its theme.
"""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import cycle
from textwrap import wrap

from gazelens.saliency.metrics.likeness import METRICS
from gazelens.saliency.sources import CEILING
from gazelens.stats.corrections import ALPHA
from gazelens.tables import Json

COLOURS = {"gaze": "--people", "readers": "--people", "run": "--model", "baseline": "--baseline"}
_LEGEND = {"run": "Models", "baseline": "Baselines", "gaze": "People", "readers": "One reader"}
_SHAPES = ("circle", "square", "diamond", "triangle-up", "x", "star", "triangle-down", "cross")
SYMBOLS = (*_SHAPES, *(f"{shape}-open" for shape in _SHAPES))
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
PATTERNS = ("", "/", ".", "x", "\\", "-")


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


def dot_plot(
    points: Sequence[Json], title: str, digits: str = ".3f", title_width: int = 48
) -> Json | None:
    """A line for each row's `mean`, from `low` to `high`. An `open` point is hollow, and a row of
    the kind `ceiling` is a band behind the others."""
    defined = [row for row in points if row["mean"] is not None]
    rows = [row for row in defined if row["kind"] != CEILING]
    if not rows:
        return None
    # By number, since two rows with one title would share a category.
    rows = [{**row, "place": place} for place, row in enumerate(rows)]
    labels = [plot_text(row["title"], 32) for row in rows]
    data = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "showlegend": len({row["kind"] for row in defined}) > 1,
            "x": [row["mean"] for row in own],
            "y": [row["place"] for row in own],
            "error_x": error_bars(own, "mean", "low", "high", COLOURS[kind]),
            "marker": {
                "color": COLOURS[kind],
                "size": 10,
                "symbol": ["circle-open" if row.get("open") else "circle" for row in own],
            },
        }
        for kind, name in _LEGEND.items()
        if (own := [row for row in rows if row["kind"] == kind])
    ]
    for ceiling in (row for row in defined if row["kind"] == CEILING):
        data += _ceiling_band(ceiling, len(rows))
    lines = max(2, *(label.count("<br>") + 1 for label in labels))
    layout = {
        "height": 130 + 16 * len(wrap(title, title_width)) + (10 + 17 * lines) * len(rows),
        "xaxis": {
            "title": {"text": plot_text(title, title_width)},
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


def _ceiling_band(ceiling: Json, rows: int) -> list[Json]:
    """Its interval, if it has one, and a line at its mean."""
    top, bottom, low, high = -1, rows, ceiling["low"], ceiling["high"]
    shared = {"type": "scatter", "mode": "lines", "name": "Ceiling", "legendgroup": CEILING}
    middle = {"x": [ceiling["mean"]] * 2, "y": [top, bottom], "hoverinfo": "x+name"}
    traces: list[Json] = [
        shared | middle | {"line": {"color": "--people", "dash": "dash", "width": 1.5}}
    ]
    if low is not None:
        band = {"x": [low, high, high, low], "y": [top, top, bottom, bottom], "hoverinfo": "skip"}
        look = {"fill": "toself", "fillcolor": "--people", "opacity": 0.2, "line": {"width": 0}}
        traces.append(shared | band | look | {"showlegend": False})
    return traces


def sensitivity_figure(rows: Sequence[Json]) -> Json | None:
    """Each quantity as chosen and under each other choice. A hollow point is a flipped verdict."""
    settings = list(dict.fromkeys(row["setting"] for row in rows))
    quantities = list(dict.fromkeys(row["quantity"] for row in rows))
    defined = [row for row in rows if row["mean"] is not None]
    if len(settings) < 2 or not defined:
        return None
    data = []
    for number, quantity in enumerate(quantities):
        points = [row for row in defined if row["quantity"] == quantity]
        shift, colour = (
            0.3 * (number - (len(quantities) - 1) / 2),
            ("--ink", "--negative")[number % 2],
        )
        symbols = [_SHAPES[number] + ("-open" if row["flips"] else "") for row in points]
        data.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": plot_text(quantity, 36),
                "showlegend": len(quantities) > 1,
                "x": [row["mean"] for row in points],
                "y": [settings.index(row["setting"]) + shift for row in points],
                "text": [plot_text(row["conclusion"]) for row in points],
                "hoverinfo": "x+text",
                "error_x": error_bars(points, "mean", "low", "high", colour),
                "marker": {"color": colour, "size": 9, "symbol": symbols},
            }
        )
    title = plot_text(quantities[0], 48) if len(quantities) == 1 else ""
    layout = {
        "height": 110 + (26 + 8 * len(quantities)) * len(settings),
        "xaxis": {"title": {"text": title}, "rangemode": "tozero", "hoverformat": ".4f"},
        "yaxis": {
            "range": [len(settings) - 0.5, -0.5],
            "tickvals": list(range(len(settings))),
            "ticktext": [plot_text(name[0].upper() + name[1:]) for name in settings],
            "zeroline": False,
        },
    }
    return {"data": data, "layout": layout, "stacks": True}


def is_higher_closer(metric: str, facts: Json) -> bool:
    """For a map of attention. Against skipping, a lower correlation is closer."""
    return METRICS[metric].higher_is_closer and facts.get("reference_direction", 1) > 0


def on_one_scale(
    scores: Sequence[Json],
    metric: str,
    facts: Json,
    columns: tuple[str, str, str] = ("mean", "low", "high"),
) -> list[Json]:
    """Rows that are closer the other way round, as one reader's skipping is, are mirrored."""
    usual = 1 if is_higher_closer(metric, facts) else -1

    def mirrored(row: Json) -> Json:
        mean, high, low = (row[name] and -row[name] for name in columns)
        title = f"{row['title']}, sign reversed"
        return row | dict(zip(columns, (mean, low, high), strict=True)) | {"title": title}

    return [row if row["direction"] == usual else mirrored(row) for row in scores]


def likeness_title(metric: str, facts: Json, of: str = "Mean") -> str:
    closer = "higher" if is_higher_closer(metric, facts) else "lower"
    fixed = f", {facts['held_fixed']}" * (metric == "partial")
    return f"{of} {METRICS[metric].title} with {facts['reference']}{fixed}; {closer} is closer"


def difference_figure(rows: Sequence[Json], title: str) -> Json | None:
    """Of rows with a corrected test. A point is filled where the difference is clear."""
    points = [
        {**row, "mean": row["difference"], "open": (row["p_holm"] or 1) >= ALPHA} for row in rows
    ]
    return dot_plot(points, title, ".4f")


def level_label(text: str) -> str:
    """Plotly reads labels as HTML."""
    return escape(text, quote=False)
