"""Tables of tests, and their verdicts in words."""

from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.stats.corrections import ALPHA, holm
from gazelens.stats.intervals import paired_difference_tests
from gazelens.stats.minimum import why_untested
from gazelens.tables import Json
from gazelens.wording import decimal, p_value


def with_holm(tests: Sequence[Json], column: str = "p") -> list[Json]:
    """The rows are one family. Adds the corrected p as `COLUMN_holm`."""
    adjusted = holm(np.array([row[column] for row in tests], dtype=float)).tolist()
    return [row | {f"{column}_holm": p} for row, p in zip(tests, adjusted, strict=True)]


def tests_against(
    values: Floats, control: int, clusters: Ints | None, name: str, prefix: str = ""
) -> list[Json]:
    """Columns for each row of (sources, items): its difference from the control's row.

    All are one family, so the verdict on a source still holds if it was picked as the best.
    """
    tests = paired_difference_tests(values - values[control], clusters)
    rows: list[Json] = [
        {name: test.difference, f"{name}_low": test.low, f"{name}_high": test.high}
        | {"units": test.texts, f"{prefix}p": np.nan if number == control else test.p}
        for number, test in enumerate(tests)
    ]
    return with_holm(rows, f"{prefix}p")


def clear_sign(difference: float, p: float | None) -> int | None:
    """The sign of a clear difference, 0 for one that is not clear, and None without a test."""
    if p is None or np.isnan(p):
        return None
    return int(np.sign(difference)) if p < ALPHA else 0


def verdict_on(test: Json) -> str:
    """Such as "a clear difference (p = 0.012)". The p-value is the adjusted one."""
    if np.isnan(p := test["p_holm"]):
        return f"with {why_untested(test.get('texts', 0))}"
    clear = "no clear difference" if p >= ALPHA else "a clear difference"
    return f"{clear} ({'corrected ' if p != test['p'] else ''}{p_value(p)})"


def interval_in_words(
    low: float | None, high: float | None, units: int, plural: str = "texts", digits: int = 3
) -> str:
    """Such as "95% interval 0.120 to 0.340", or why there is none."""
    if low is None or np.isnan(low):
        return why_untested(units, plural)
    return f"95% interval {decimal(low, digits)} to {decimal(high, digits)}"


def over_texts_and_writers(texts: Ints, writers: Ints) -> str:
    """What an interval over both allows for. It cannot speak of others where there is only one."""
    varied = [name for name, each in (("texts", texts), ("writers", writers)) if np.ptp(each) > 0]
    return " and ".join(varied) or "texts"
