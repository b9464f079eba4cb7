"""The boxes and screens that a table gives to its words."""

import re

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.formats.tables.columns.table import Table

_EDGE = r"\s*(-?\d{1,9}(?:\.\d{1,20})?)\s*"
_PAGE = re.compile(r"\s*\d{1,6}([.,]0*)?\s*")
_RECTANGLE = re.compile(rf"(?:RECTANGLE,|^\s*[\[(]){_EDGE},{_EDGE},{_EDGE},{_EDGE}[\])]")


def row_boxes(table: Table) -> Floats | None:
    """(rows, 4): left, top, right and bottom, NaN where a row has no box. None if no row has."""
    if not any(role in table for role in ("left", "top", "right", "bottom", "width", "height")):
        return _listed_boxes(table) if "box" in table else None
    edges = []
    for start, stop, size in (("left", "right", "width"), ("top", "bottom", "height")):
        table.require(start)
        if table.kind == "fixations":  # it has no roles for sizes
            table.require(stop)
        else:
            table.require(stop, size)
        low = table.numbers(start)
        high = table.numbers(stop) if stop in table else low + table.numbers(size)
        cure = f"Check the columns chosen for {start}, {stop} and {size}"
        column = table[stop if stop in table else size]
        table.refuse(high < low, column, "makes a box end before it starts", cure)
        edges.append((low, high))
    (left, right), (top, bottom) = edges
    return np.column_stack([left, top, right, bottom])


def _listed_boxes(table: Table) -> Floats:
    """As in Data Viewer's [STATIC, RECTANGLE, 425.0, 505.0, 447.0, 604.0]."""
    column = table["box"]
    edges = np.full((len(column.values), 4), np.nan)
    for code, cell in enumerate(column.values):
        if match := _RECTANGLE.search(cell):
            edges[code] = [float(edge) for edge in match.groups()]
    return edges[column.codes]


def complete_boxes(table: Table, boxes: Floats | None, rows: Ints) -> Floats | None:
    """(len(rows), 4): those rows' boxes, or None if one is missing.

    A layout with a gap would give that word's fixations to no word.
    """
    if boxes is None:
        return None
    selected = boxes[rows]
    if np.isnan(selected).any():
        table.grid.notes["texts whose boxes are incomplete and were left out"] += 1
        return None
    return selected


def row_screens(table: Table) -> Ints | None:
    """(rows,): each row's screen, -1 where it is missing. None if the table numbers no screens.

    The numbers stay the table's, so that two tables agree on a page.
    """
    if "screen" not in table or not all(map(_PAGE.fullmatch, table["screen"].sample)):
        return None
    screens = table.whole_numbers("screen")
    return None if np.isnan(screens).all() else np.nan_to_num(screens, nan=-1).astype(np.int32)


def screens_of(screens: Ints | None, rows: Ints) -> Ints | None:
    """Those rows of what `row_screens` gives."""
    return None if screens is None else screens[rows]
