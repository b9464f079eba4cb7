"""A tidy table as a paper would print it: intervals beside their values, and nothing said twice."""

from collections.abc import Sequence
from dataclasses import dataclass

from gazelens.tables import AnyRow
from gazelens.wording import decimal

_ID_COLUMNS = ("source", "kind", "ranking", "system")  # the column `title` says these in words
# In a table with a row for each source and metric, the columns that differ between metrics.
_METRIC_COLUMNS = {"metric", "mean", "low", "high", "texts", "units", "left_out"}
_METRIC_COLUMNS |= {"left_out_because", "control", "direction", "share_of_ceiling"}


@dataclass(frozen=True)
class Printed:
    """A table's cells as text, for HTML or LaTeX."""

    headings: list[str]
    is_number: list[bool]  # of each column
    rows: list[list[str]]
    notes: list[str]  # "heading: value" for each column that is the same in every row


def for_print(rows: Sequence[AnyRow]) -> Printed:
    """Lay out rows that are `plain`, with None for an undefined value."""
    rows = _pivot_by_metric(rows)
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns, is_number, notes = {}, [], []
    for name in _printed_columns(names):
        bounds = _bound_columns(name, names)
        cells = [_cell(row, name, bounds) for row in rows]
        heading = name.removesuffix("_title").replace("_", " ")
        if bounds:
            heading += " [95%]"
        if not any(cells):
            continue
        if len(rows) > 1 and len(set(cells)) == 1:
            notes.append(f"{heading}: {cells[0]}")
            continue
        columns["" if name == "title" else heading] = cells
        is_number.append(all(type(row.get(name)) in (int, float, type(None)) for row in rows))
    cells_by_row = [list(cells) for cells in zip(*columns.values(), strict=True)]
    return Printed(list(columns), is_number, cells_by_row, notes)


def _printed_columns(names: Sequence[str]) -> list[str]:
    """Titles first. Left out are the bounds of intervals, and ids that a title says in words."""
    dropped = {bound for name in names for bound in _bound_columns(name, names)}
    dropped |= {name.removesuffix("_title") for name in names if name.endswith("_title")}
    if "title" in names:
        dropped.update(_ID_COLUMNS)
    printed = [name for name in names if name not in dropped]
    return sorted(printed, key=lambda name: not name.endswith("title"))


def _bound_columns(name: str, names: Sequence[str]) -> tuple[str, ...]:
    """The two columns that hold this column's interval, or none."""
    if f"{name}_low" in names and f"{name}_high" in names:
        return f"{name}_low", f"{name}_high"
    main_estimate = "difference" if "difference" in names else "mean"
    if name == main_estimate and "low" in names and "high" in names:
        return "low", "high"
    return ()


def _cell(row: AnyRow, name: str, bound_columns: Sequence[str]) -> str:
    text = _format_value(name, row.get(name))
    bounds = [row.get(column) for column in bound_columns]
    if bounds and None not in bounds:
        text += f" [{', '.join(_format_value(name, bound) for bound in bounds)}]"
    return text


def _format_value(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        is_p_value = name == "p" or name.endswith(("_p", "p_holm"))
        if is_p_value and value < 0.001:
            return "< 0.001"
        rounds_to_zero = 0 < abs(value) < 5e-4
        return f"{value:.2g}".replace("-", "−") if rounds_to_zero else decimal(value)
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)


def _pivot_by_metric(rows: Sequence[AnyRow]) -> Sequence[AnyRow]:
    """A column for each metric, if the rows are a full grid of means by several metrics."""
    if not all({"metric", "mean", "low", "high", "texts"} <= row.keys() for row in rows):
        return rows
    text_counts: dict[str, set[int]] = {row["metric"]: set() for row in rows}
    for row in rows:
        if row["mean"] is not None:
            text_counts[row["metric"]].add(row["texts"])
    wide_rows: dict[str, dict[str, object]] = {}
    for row in rows:
        identity = {name: value for name, value in row.items() if name not in _METRIC_COLUMNS}
        wide_row = wide_rows.setdefault(repr(identity), identity)
        metric, counts = row["metric"], text_counts[row["metric"]]
        wide_row |= {
            metric: row["mean"],
            f"{metric}_low": row["low"],
            f"{metric}_high": row["high"],
            # An undefined mean rests on no text, which must not keep a count from being a note.
            f"{metric}_texts": min(counts) if len(counts) == 1 else row["texts"],
            f"{metric}_control": row.get("control"),
            f"{metric}_share_of_ceiling": row.get("share_of_ceiling"),
        }
    is_grid = len(text_counts) > 1 and len(rows) == len(wide_rows) * len(text_counts)
    return list(wide_rows.values()) if is_grid else rows
