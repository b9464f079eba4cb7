"""The Contrast page's figure, its menus, and its form for regions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress, islice

from gazelens.features.experiments.params import ContrastChoices
from gazelens.features.experiments.view.contrast import ContrastView
from gazelens.features.experiments.view.factors import Factor, factors, item_units
from gazelens.features.experiments.view.region_lines import write_regions
from gazelens.features.experiments.view.region_values import region_names
from gazelens.features.experiments.view.samples import ContrastRow
from gazelens.gaze.measures import measure_named
from gazelens.saliency.maps import Maps
from gazelens.store.packing import plain
from gazelens.tables import TemplateValues, as_float
from gazelens.text.words import Item
from gazelens.ui.figures import Figure, Layout, Trace, level_label


def contrast_page(maps: Maps, choices: ContrastChoices, view: ContrastView) -> TemplateValues:
    """The figure of the tests, the options of the menus, and the regions as editable lines."""
    tests: list[ContrastRow] = plain(view.tables.get("tests", []))
    return {
        "tests": tests,
        "figure": _difference_figure(tests, measure_named(view.facts["measure"]).unit),
        "factors": factors(maps),
        "factor_options": _distinct_titles(factors(maps)),
        "unit_options": _distinct_titles(item_units(maps)),
        "regions": region_names(maps),
        "region_lines": maps.cached("region lines", lambda: _region_lines(maps)),
        "example": _example_item(maps),
    }


def _distinct_titles(options: Mapping[str, Factor]) -> dict[str, str]:
    """A menu's titles. A trial variable that shares its title with another option says what it is.

    Both are offered, since their values need not agree.
    """
    uses = Counter(option.title.casefold() for option in options.values())
    titles = {}
    for name, option in options.items():
        is_ambiguous = name.startswith("trial:") and uses[option.title.casefold()] > 1
        titles[name] = f"trial variable “{option.title}”" if is_ambiguous else option.title
    return titles


def _difference_figure(tests: Sequence[ContrastRow], unit: str) -> Figure | None:
    """It shows the difference, since intervals around two paired means say nothing about that."""
    rows = [row for row in tests if row["difference"] is not None]
    if not rows:
        return None
    margins_of_error = [
        None if row["high"] is None else row["high"] - as_float(row["difference"]) for row in rows
    ]
    points: Trace = {
        "type": "scatter",
        "mode": "markers",
        "showlegend": False,
        "name": "Difference",
        "x": [row["difference"] for row in rows],
        "y": [f"By {row['by']}" for row in rows],
        "error_x": {"array": margins_of_error, "color": "--people", "thickness": 1.6, "width": 5},
        "marker": {"color": "--people", "size": 11},
    }
    zero_line = {
        "type": "line",
        "x0": 0,
        "x1": 0,
        "y0": 0,
        "y1": 1,
        "yref": "paper",
        "line": {"color": "--muted", "width": 1, "dash": "dash"},
    }
    title = level_label(f"{rows[0]['second']} minus {rows[0]['first']} ({unit})")
    layout: Layout = {
        "height": 220,
        "xaxis": {"title": {"text": title}, "rangemode": "tozero", "hoverformat": ".3f"},
        "yaxis": {"type": "category", "range": [len(rows) - 0.5, -0.5], "showgrid": False},
        "shapes": [zero_line],
    }
    return {"data": [points], "layout": layout}


def _region_lines(maps: Maps) -> str:
    if not region_names(maps):
        return ""
    return "".join(write_regions(part.items) for part in maps.parts())


def _example_item(maps: Maps) -> Item | None:
    """The first with the three words that the form's placeholder needs."""
    long_enough = compress(maps.outline.keys, maps.rows.lengths > 2)
    return next(iter(maps.only(list(islice(long_enough, 1))).items), None)
