"""Numbers and lists as they appear in sentences."""

import math
from collections.abc import Sequence


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 text" or "1,200 texts". Give `plural` where it is not the noun with an s."""
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def decimal(value: float | None, digits: int = 3) -> str:
    """With a true minus sign and no negative zero. None and NaN are "undefined"."""
    if value is None or math.isnan(value):
        return "undefined"
    return f"{value:z.{digits}f}".replace("-", "−")


def p_value(value: float) -> str:
    """Such as "p = 0.034" or "p < 0.001"."""
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def time_left(seconds: float | None) -> str:
    """Such as "about 3 min left". Empty if the time is not known."""
    if seconds is None:
        return ""
    if seconds < 90:
        return f"about {max(5, 5 * round(seconds / 5))} s left"
    if seconds < 5400:
        return f"about {round(seconds / 60)} min left"
    return f"about {seconds / 3600:.1f} h left"


def listed(names: Sequence[str], conjunction: str = "and") -> str:
    """Such as "a, b and c"."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}"


def first_few(names: Sequence[str], shown: int = 6) -> str:
    """The first distinct names and a count of the others, such as "a, b and 4 more"."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - shown:,} more" if len(distinct) > shown else ""
    return ", ".join(distinct[:shown]) + more
