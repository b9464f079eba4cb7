"""Tables of tests, and their verdicts in words."""

from collections.abc import Sequence
from typing import NotRequired, TypeVar, cast

import numpy as np
from typing_extensions import ReadOnly, TypedDict

from gazelens.arrays import Floats, Ints
from gazelens.stats.corrections import ALPHA, holm
from gazelens.stats.intervals import paired_difference_tests
from gazelens.stats.minimum import why_untested
from gazelens.tables import AnyRow, Statistic, as_float
from gazelens.wording import decimal, p_value

Row = TypeVar("Row", bound=AnyRow)


class PValueColumns(TypedDict):
    """A test's two-sided p-value, and the same after `with_holm` has corrected it."""

    p: Statistic
    p_holm: NotRequired[Statistic]


class DifferenceColumns(PValueColumns):
    """A tested difference with its 95% interval."""

    difference: Statistic
    low: Statistic
    high: Statistic


class PairedTestRow(DifferenceColumns):
    """`PairedTest.columns` as a row that is to be corrected, or that is read back from a result."""

    items: int
    texts: int  # the independent units among the items


class ControlTestColumns(DifferenceColumns):
    """A source's difference from a control. The control's own p-value is undefined."""

    units: int  # the independent ones among the items


class HasP(TypedDict):
    """For parameters: any row with a p-value, whether it is a `float` or a `Statistic`."""

    p: ReadOnly[Statistic]


class HasDifference(HasP):
    """For parameters: any row with a tested difference."""

    difference: ReadOnly[Statistic]
    low: ReadOnly[Statistic]
    high: ReadOnly[Statistic]


def with_holm(tests: Sequence[Row], column: str = "p") -> list[Row]:
    """Copies of one family's rows, each with Holm's adjusted p-value added as `COLUMN_holm`.

    The row's type should declare that column. If a row has it already, as a placeholder, it keeps
    its place.
    """
    adjusted = holm(np.array([row[column] for row in tests], dtype=float)).tolist()
    # A type cannot say "the same row with one more key".
    return [cast(Row, {**row, f"{column}_holm": p}) for row, p in zip(tests, adjusted, strict=True)]


def control_tests(values: Floats, control: int, clusters: Ints | None) -> list[ControlTestColumns]:
    """For each row of (sources, items), its paired difference from the row `control`.

    All are one family, so the verdict on a source still holds if it was picked as the best.
    """
    tests = paired_difference_tests(values - values[control], clusters)
    rows: list[ControlTestColumns] = [
        {
            "difference": test.difference,
            "low": test.low,
            "high": test.high,
            "units": test.texts,
            "p": np.nan if number == control else test.p,
        }
        for number, test in enumerate(tests)
    ]
    return with_holm(rows)


def clear_sign(difference: Statistic, p: Statistic) -> int | None:
    """The sign of a clear difference, 0 for one that is not clear, and None without a test."""
    if p is None or np.isnan(p):
        return None
    return int(np.sign(as_float(difference))) if p < ALPHA else 0


def verdict_on(test: AnyRow) -> str:
    """Such as "a clear difference (p = 0.012)", by the adjusted p-value.

    It takes any row with `PValueColumns`. If that has `texts`, they say why there is no test.
    """
    p = as_float(test["p_holm"])
    if np.isnan(p):
        return f"with {why_untested(test.get('texts', 0))}"
    verdict = "no clear difference" if p >= ALPHA else "a clear difference"
    if p == test["p"]:
        return f"{verdict} ({p_value(p)})"
    return f"{verdict} (corrected {p_value(p)})"


def interval_in_words(
    low: float | None, high: float | None, units: int, plural: str = "texts", digits: int = 3
) -> str:
    """Such as "95% interval 0.120 to 0.340", or why there is none."""
    if low is None or np.isnan(low):
        return why_untested(units, plural)
    return f"95% interval {decimal(low, digits)} to {decimal(high, digits)}"


def over_texts_and_writers(texts: Ints, writers: Ints) -> str:
    """What an interval generalises over, such as "texts and writers". It takes each case's text
    and writer. With only one of either, the interval cannot speak of others."""
    factors = {"texts": texts, "writers": writers}
    varied = [name for name, numbers in factors.items() if np.ptp(numbers) > 0]
    return " and ".join(varied) or "texts"
