"""A tidy table as a paper would print it: intervals beside their values, and nothing said twice."""

from collections.abc import Sequence
from dataclasses import dataclass

from gazelens.tables import Json
from gazelens.wording import decimal

_IDS = ("source", "kind", "ranking", "system")  # the column `title` says these in words
_OF_A_METRIC = {"metric", "mean", "low", "high", "texts", "units", "left_out", "left_out_because"}
_OF_A_METRIC |= {"control", "direction", "share_of_ceiling"}


@dataclass(frozen=True)
class Printed:
    headings: list[str]
    is_number: list[bool]
    rows: list[list[str]]
    notes: list[str]  # what is the same in every row


def _written(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        if (name == "p" or name.endswith(("_p", "p_holm"))) and value < 0.001:
            return "< 0.001"
        return f"{value:.2g}".replace("-", "−") if 0 < abs(value) < 5e-4 else decimal(value)
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)


def _bounds(name: str, names: Sequence[str]) -> tuple[str, ...]:
    bare = next((own for own in ("difference", "mean") if own in names), None)
    pairs = [(f"{name}_low", f"{name}_high"), *[("low", "high")] * (name == bare)]
    return next((pair for pair in pairs if set(pair) <= set(names)), ())


def _by_metric(rows: Sequence[Json]) -> Sequence[Json]:
    """A column for each metric, where the rows are means by metric and nothing else."""
    if not all({"metric", "mean", "low", "high", "texts"} <= row.keys() for row in rows):
        return rows
    counts = {
        metric: {r["texts"] for r in rows if r["metric"] == metric and r["mean"] is not None}
        for metric in {row["metric"] for row in rows}
    }
    wide: dict[str, Json] = {}
    for row in rows:
        shared = {name: value for name, value in row.items() if name not in _OF_A_METRIC}
        own, metric = wide.setdefault(repr(shared), shared), row["metric"]
        own |= {metric: row["mean"], f"{metric}_low": row["low"], f"{metric}_high": row["high"]}
        own[f"{metric}_texts"] = min(counts[metric]) if len(counts[metric]) == 1 else row["texts"]
        own[f"{metric}_control"] = row.get("control")
        own[f"{metric}_share_of_ceiling"] = row.get("share_of_ceiling")
    is_grid = len(rows) == len(wide) * len(counts) > len(wide)
    return list(wide.values()) if is_grid else rows


def for_print(rows: Sequence[Json]) -> Printed:
    """The rows are `plain`."""
    rows = _by_metric(rows)
    names = list(dict.fromkeys(name for row in rows for name in row))
    bounds = {name: _bounds(name, names) for name in names}
    dropped = {*(each for own in bounds.values() for each in own), *_IDS * ("title" in names)}
    dropped |= {name.removesuffix("_title") for name in names if name.endswith("_title")}
    kept = sorted((n for n in names if n not in dropped), key=lambda n: not n.endswith("title"))
    columns, is_number, notes = {}, [], []
    for name in kept:
        cells = [_written(name, row.get(name)) for row in rows]
        for number, row in enumerate(rows):
            if (ends := [row.get(end) for end in bounds[name]]) and None not in ends:
                cells[number] += f" [{', '.join(_written(name, end) for end in ends)}]"
        heading = name.removesuffix("_title").replace("_", " ") + " [95%]" * bool(bounds[name])
        if len(set(cells)) == 1 and (len(rows) > 1 or not cells[0]):
            notes += [f"{heading}: {cells[0]}"] * bool(cells[0])
        else:
            columns["" if name == "title" else heading] = cells
            is_number.append(all(type(row.get(name)) in (int, float, type(None)) for row in rows))
    return Printed([*columns], is_number, [*map(list, zip(*columns.values(), strict=True))], notes)
