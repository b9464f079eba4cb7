"""Its figures, and all else that its templates need."""

from collections.abc import Sequence
from itertools import compress, islice

from gazelens.features.experiments.params import ContrastChoices
from gazelens.features.experiments.view.factors import factors, item_units
from gazelens.features.experiments.view.region_lines import write_regions
from gazelens.features.experiments.view.region_values import region_names
from gazelens.gaze.measures import measure_named
from gazelens.saliency.maps import Maps
from gazelens.saliency.views import View
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.ui.figures import level_label


def contrast_figure(tests: Sequence[Json], unit: str) -> Json | None:
    """The difference, since intervals around two paired means would say nothing about it."""
    rows = [row for row in tests if row["difference"] is not None]
    if not rows:
        return None
    reach = [None if row["high"] is None else row["high"] - row["difference"] for row in rows]
    points = {
        "type": "scatter",
        "mode": "markers",
        "showlegend": False,
        "name": "Difference",
        "x": [row["difference"] for row in rows],
        "y": [f"By {row['by']}" for row in rows],
        "error_x": {"array": reach, "color": "--people", "thickness": 1.6, "width": 5},
        "marker": {"color": "--people", "size": 11},
    }
    title = level_label(f"{rows[0]['second']} minus {rows[0]['first']} ({unit})")
    layout = {
        "height": 220,
        "xaxis": {"title": {"text": title}, "rangemode": "tozero", "hoverformat": ".3f"},
        "yaxis": {"type": "category", "range": [len(rows) - 0.5, -0.5], "showgrid": False},
        "shapes": [
            {"type": "line", "x0": 0, "x1": 0, "y0": 0, "y1": 1, "yref": "paper"}
            | {"line": {"color": "--muted", "width": 1, "dash": "dash"}}
        ],
    }
    return {"data": [points], "layout": layout}


def _region_lines(maps: Maps) -> str:
    return "".join(write_regions(part.items) for part in maps.parts()) if region_names(maps) else ""


def contrast_page(maps: Maps, choices: ContrastChoices, view: View) -> Json:
    tests = plain(view.tables.get("tests", []))
    long_enough = list(islice(compress(maps.outline.keys, maps.rows.lengths > 2), 1))
    return {
        "tests": tests,
        "figure": contrast_figure(tests, measure_named(view.facts["measure"]).unit),
        "factors": factors(maps),
        "units": item_units(maps),
        "regions": region_names(maps),
        "region_lines": maps.cached("region lines", lambda: _region_lines(maps)),
        "example": next(iter(maps.only(long_enough).items), None),
    }
