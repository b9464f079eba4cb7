"""The types of tidy tables, of what a template is given, and of JSON.

A table is a list of rows. Each table's row is a `TypedDict`, and so is the set of tables that a
view or a job gives: they are checked where they are made, and stored and sent as they are.
"""

import math
from collections.abc import Mapping
from typing import Any

from typing_extensions import TypedDict, TypeVar

# JSON whose shape is not ours to know, or that is stored without being read.
Json = dict[str, Any]
# A row of any table, for code that treats all tables alike.
AnyRow = Mapping[str, Any]
# A statistic in a row. Where it is undefined, it is NaN in memory and None once stored or sent.
Statistic = float | None
TemplateValues = Mapping[str, object]

Tables = TypeVar("Tables", bound=Mapping[str, Any], default=Mapping[str, Any], covariant=True)


def as_float(statistic: Statistic) -> float:
    """A row's statistic for arithmetic and comparisons: NaN where it is undefined."""
    return math.nan if statistic is None else statistic


class FindingRow(TypedDict):
    """A row of a job's table `findings`: a conclusion in words. The first is the headline."""

    finding: str


class WarningRow(TypedDict):
    """A row of a job's table `warnings`: something that limits what the result shows."""

    warning: str
