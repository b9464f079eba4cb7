"""Gaze positions in any unit and from any origin, as pixels from the screen's top left corner."""

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.contents import Hints
from gazelens.formats.tables.columns.roles import named_unit, plain_name
from gazelens.formats.tables.columns.table import Table

_LARGEST_FRACTION = 1.5  # gaze strays a little beyond the screen
_FEWEST_PIXELS = 100  # no text fits into a corner of this size
_PSYCHOPY_UNITS = ("norm", "height")  # from the middle, and upwards


def read_positions(table: Table, x_role: str, y_role: str) -> tuple[Floats, Floats]:
    """x and y, (rows,) each, in the table's own unit. Without a y column, y is NaN."""
    x = table.numbers(x_role)
    return x, table.numbers(y_role) if y_role in table else np.full(len(x), np.nan)


def in_pixels(table: Table, x_role: str, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """x and y, (rows,) each, in pixels from the top left.

    What neither the table nor the hints tell becomes a question, and they then stay as they are.
    """
    hints, column = table.hints, table[x_role].name
    is_centred = not table.is_data_viewer and _lie_around_zero(x)
    unit = hints.position_unit or _guess_unit(table, column, x, y, is_centred)
    origin = hints.origin or _guess_origin(table, column, unit, y, is_centred)
    y_axis = hints.y_axis or ("up" if unit in _PSYCHOPY_UNITS else None)
    needs_y_axis = origin == "centre" and y_axis is None and not np.isnan(y).all()
    questions = _open_questions(table, column, unit, origin, needs_y_axis)
    if unit is None or questions:
        table.grid.questions |= questions
        return x, y
    x_scale, y_scale = _pixels_per_unit(unit, hints)
    x, y = x * x_scale, y * y_scale
    width, height = hints.screen or (0, 0)
    if origin == "centre":
        return width / 2 + x, height / 2 + (y if y_axis == "down" else -y)
    if origin == "bottom-left":
        return x, height - y
    return x, y


def _open_questions(
    table: Table, column: str, unit: str | None, origin: str | None, needs_y_axis: bool
) -> dict[str, str]:
    """By the hint that would answer each."""
    where = f"The positions in {column!r} of {table.file.name}"
    questions = {}
    if unit is None:
        questions["position_unit"] = (
            f"{where} are too small to be pixels, and may be degrees. Name their unit "
            "(--position-unit)."
        )
    if origin is None:
        questions["origin"] = f"{where} may not count from the top left. Say from where (--origin)."
    if needs_y_axis:
        questions["y_axis"] = f"{where} count from the middle. Say which way y grows (--y-axis)."
    if unit == "deg" and table.hints.pixels_per_degree is None:
        questions["pixels_per_degree"] = (
            f"{where} are degrees. Give the pixels per degree (--detection pixels_per_degree=N)."
        )
    needs_screen = unit in ("fraction", *_PSYCHOPY_UNITS) or origin != "top-left"
    if needs_screen and table.hints.screen is None:
        questions["screen"] = f"{where} need the screen's size in pixels (--screen WIDTHxHEIGHT)."
    return questions


def _pixels_per_unit(unit: str, hints: Hints) -> tuple[float, float]:
    """Along x and along y."""
    width, height = hints.screen or (0, 0)
    per_degree = hints.pixels_per_degree or 0
    return {
        "px": (1.0, 1.0),
        "deg": (per_degree, per_degree),
        "fraction": (width, height),
        "norm": (width / 2, height / 2),
        "height": (height, height),
    }[unit]


def _lie_around_zero(x: Floats) -> bool:
    """Codes for lost gaze are negative too, but always the same."""
    distinct = np.unique(x[~np.isnan(x)])
    negative = np.count_nonzero(distinct < 0)
    return bool(negative > 1 and 5 * negative > len(distinct))


def _guess_unit(table: Table, column: str, x: Floats, y: Floats, is_centred: bool) -> str | None:
    if (named := named_unit(column)) in ("px", "deg"):
        return named
    sizes = np.abs(np.concatenate([x, y]))
    sizes = sizes[sizes > 0]
    if table.is_data_viewer or not (sizes % 1).any():
        return "px"
    largest = np.quantile(sizes, 0.9)
    if largest <= _LARGEST_FRACTION and not is_centred:
        return "fraction"
    return "px" if largest > _FEWEST_PIXELS else None


def _guess_origin(
    table: Table, column: str, unit: str | None, y: Floats, is_centred: bool
) -> str | None:
    if unit in _PSYCHOPY_UNITS:
        return "centre"
    if is_centred:
        return None
    if table.hints.y_axis:
        return "bottom-left" if table.hints.y_axis == "up" else "top-left"
    if plain_name(column) == "normposx":  # Pupil Labs
        return "bottom-left"
    return "top-left" if unit == "px" or np.isnan(y).all() else None
