"""Gaze positions in any unit and from any origin, as pixels from the screen's top left corner."""

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.tables.columns.roles import named_unit, plain
from gazelens.formats.tables.columns.table import Table

_LARGEST_SHARE = 1.5  # gaze strays a little beyond the screen
_FEWEST_PIXELS = 100  # no text fits into a corner of this size
_PSYCHOPY = ("norm", "height")  # from the middle, and upwards


def read_positions(table: Table, x_role: str, y_role: str) -> tuple[Floats, Floats]:
    """As they are written. Without a y column, y is unknown."""
    x = table.numbers(x_role)
    return x, table.numbers(y_role) if y_role in table else np.full(len(x), np.nan)


def in_pixels(table: Table, x_role: str, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """What neither the table nor the user tells is asked. Till then, they stay as they are."""
    hints, column = table.hints, table[x_role].name
    where, questions = f"The positions in {column!r} of {table.file.name}", {}
    is_centred = not table.data_viewer and _lie_around_zero(x)
    unit = hints.position_unit or _unit(table, column, x, y, is_centred)
    origin = hints.origin or _origin(table, column, unit, y, is_centred)
    y_axis = hints.y_axis or ("up" if unit in _PSYCHOPY else None)
    if unit is None:
        questions["position_unit"] = (
            f"{where} are too small to be pixels, and may be degrees. Name their unit "
            "(--position-unit)."
        )
    if origin is None:
        questions["origin"] = f"{where} may not count from the top left. Say from where (--origin)."
    if origin == "centre" and y_axis is None and not np.isnan(y).all():
        questions["y_axis"] = f"{where} count from the middle. Say which way y grows (--y-axis)."
    if unit == "deg" and hints.pixels_per_degree is None:
        questions["pixels_per_degree"] = (
            f"{where} are degrees. Give the pixels per degree (--detection pixels_per_degree=N)."
        )
    if hints.screen is None and (unit in ("fraction", *_PSYCHOPY) or origin != "top-left"):
        questions["screen"] = f"{where} need the screen's size in pixels (--screen WIDTHxHEIGHT)."
    if unit is None or questions:
        table.grid.questions |= questions
        return x, y
    width, height = hints.screen or (0, 0)
    across, down = {
        "px": (1.0, 1.0),
        "deg": (hints.pixels_per_degree or 0, hints.pixels_per_degree or 0),
        "fraction": (width, height),
        "norm": (width / 2, height / 2),
        "height": (height, height),
    }[unit]
    x, y = x * across, y * down
    if origin == "centre":
        return width / 2 + x, height / 2 + (y if y_axis == "down" else -y)
    return x, height - y if origin == "bottom-left" else y


def _lie_around_zero(x: Floats) -> bool:
    """Codes for lost gaze are negative too, but always the same."""
    distinct = np.unique(x[~np.isnan(x)])
    negative = np.count_nonzero(distinct < 0)
    return bool(negative > 1 and 5 * negative > len(distinct))


def _unit(table: Table, column: str, x: Floats, y: Floats, is_centred: bool) -> str | None:
    if (named := named_unit(column)) in ("px", "deg"):
        return named
    sizes = np.abs(np.concatenate([x, y]))
    sizes = sizes[sizes > 0]
    if table.data_viewer or not (sizes % 1).any():
        return "px"
    largest = np.quantile(sizes, 0.9)
    if largest <= _LARGEST_SHARE and not is_centred:
        return "fraction"
    return "px" if largest > _FEWEST_PIXELS else None


def _origin(table: Table, column: str, unit: str | None, y: Floats, is_centred: bool) -> str | None:
    if unit in _PSYCHOPY:
        return "centre"
    if is_centred:
        return None
    if table.hints.y_axis:
        return "bottom-left" if table.hints.y_axis == "up" else "top-left"
    if plain(column) == "normposx":  # Pupil Labs
        return "bottom-left"
    return "top-left" if unit == "px" or np.isnan(y).all() else None
