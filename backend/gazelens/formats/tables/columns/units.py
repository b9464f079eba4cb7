"""Times to milliseconds, and word numbers to a count from 0."""

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.tables.columns.roles import named_unit
from gazelens.formats.tables.columns.table import Table

MILLISECONDS = {"ms": 1.0, "s": 1000.0, "us": 0.001}
UNIT_NAMES = {"ms": "milliseconds", "s": "seconds", "us": "microseconds"}
# The usual value, read as milliseconds, lies between these. Each range spans less than 1000-fold.
DURATION_RANGE = (10.0, 9_000.0)
SAMPLE_STEP_RANGE = (0.4, 390.0)


def stated_unit(table: Table, role: str) -> str | None:
    """The unit of time that the name of the role's column states, if any."""
    unit = named_unit(table[role].name)
    return unit if unit in MILLISECONDS else None


def positive_median(values: Floats) -> float | None:
    """The median of the values above 0, or None if there are none."""
    positive = values[values > 0]
    return float(np.median(positive)) if len(positive) else None


def detect_time_unit(
    table: Table, role: str, values: Floats, plausible: tuple[float, float]
) -> str:
    """The user's unit, else the column name's, else the only one that makes `values` plausible.

    `plausible` is the range of their median in ms. The unit is also recorded in the table.
    """
    stated = table.hints.time_unit or stated_unit(table, role)
    typical, column = positive_median(values), table[role].name
    fitting = [
        name
        for name, scale in MILLISECONDS.items()
        if typical is None or plausible[0] <= typical * scale <= plausible[1]
    ]
    if stated or table.is_data_viewer:
        unit = stated or "ms"
        if unit not in fitting:
            table.warn(f"the times in {column!r} are implausible as {UNIT_NAMES[unit]}.")
    elif not fitting:
        problem = f"the times in {column!r} (typically {typical:g}) fit no usual unit"
        raise table.unclear(problem, "Name the unit with --time-unit, or choose another column")
    else:
        unit = fitting[0]
        if unit != "ms":
            table.warn(
                f"the times in {column!r} were taken to be {UNIT_NAMES[unit]}. If they are not, "
                "name the unit with --time-unit."
            )
    table.time_unit = unit
    return unit


def in_ms(values: Floats, unit: str) -> Floats:
    """Times in `unit` as ms, rounded to a nanosecond, so that 0.215 s is exactly 215 ms."""
    return values if unit == "ms" else np.round(values * MILLISECONDS[unit], 6)


def from_zero(table: Table, ids: Floats, guessed_base: int) -> Floats:
    """Word numbers counted from 0, given that they start at the user's base or else the guessed.

    Data Viewer's ids stay as they are, because its interest-area files use them too.
    """
    if table.is_data_viewer:
        return ids
    table.index_base = guessed_base if table.hints.index_base is None else table.hints.index_base
    return ids - table.index_base
