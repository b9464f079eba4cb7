"""The bar chart of saliency by part of speech."""

from collections.abc import Sequence

from gazelens.features.parts_of_speech.params import PosChoices, Scale
from gazelens.features.parts_of_speech.view import PosView, TagRow
from gazelens.saliency.maps import Maps
from gazelens.store.packing import plain
from gazelens.tables import AnyRow, TemplateValues
from gazelens.text.syntax import TAG_NAMES
from gazelens.ui.figures import (
    COLOURS,
    PATTERNS,
    Figure,
    Trace,
    axes,
    error_bars,
    plot_text,
    sensitivity_figure,
    series_of,
)

_BASELINE_SYMBOLS = ("line-ew-open", "diamond-open", "x-thin-open")


def pos_page(maps: Maps, choices: PosChoices, view: PosView) -> TemplateValues:
    """The figures, and the tags' names for the table."""
    figure = pos_figure(plain(view.tables["distribution"]), choices.scale)
    checked = plain(view.tables["sensitivity"])
    if choices.scale == "share":
        checked = [_in_percentage_points(row) for row in checked]
    return {"figure": figure, "choices_figure": sensitivity_figure(checked), "TAG_NAMES": TAG_NAMES}


def _in_percentage_points(row: AnyRow) -> AnyRow:
    """A row of the table `sensitivity`, in the unit of the page's table of differences."""
    points = {name: 100 * row[name] for name in ("mean", "low", "high") if row[name] is not None}
    return {**row, **points, "quantity": f"{row['quantity']}, in percentage points"}


def pos_figure(distribution: Sequence[TagRow], scale: Scale) -> Figure:
    """For each tag, bars with intervals for people and models, and markers for the baselines."""
    traces = [
        _trace(rows, scale, colour, number) for rows, colour, number in series_of(distribution)
    ]
    if scale == "share":
        titles = axes("Part of speech", "Share of a text's saliency", y_format=".0%")
    else:
        titles = axes("Part of speech", "Saliency per word (1 is the average word)")
    titles["xaxis"]["dtick"] = 1  # or Plotly leaves out every other tag on a phone
    return {"data": traces, "layout": {"height": 440, **titles}}


def _trace(rows: Sequence[TagRow], scale: Scale, colour: str, number: int) -> Trace:
    """Of one source. `number` picks its symbol or pattern among the sources of its colour."""
    trace: Trace = {
        "name": plot_text(rows[0]["title"]),
        "x": [row["tag"] for row in rows],
        "y": [row[scale] for row in rows],
    }
    if colour == COLOURS["baseline"]:
        symbol = _BASELINE_SYMBOLS[number % len(_BASELINE_SYMBOLS)]
        marker = {"color": "--ink", "symbol": symbol, "size": 9}
        return {**trace, "type": "scatter", "mode": "markers", "marker": marker}
    return {
        **trace,
        "type": "bar",
        "marker": {"color": colour, "pattern": {"shape": PATTERNS[number % len(PATTERNS)]}},
        "error_y": error_bars(rows, scale, f"{scale}_low", f"{scale}_high", "--muted"),
    }
