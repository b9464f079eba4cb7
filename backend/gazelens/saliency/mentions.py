"""The sources and metrics that a table's rows are about."""

import re
from collections.abc import Iterable

from gazelens.errors import GazelensError
from gazelens.saliency.metrics.likeness import METRICS
from gazelens.saliency.sources import Source
from gazelens.tables import AnyRow

# Other columns may hold a corpus's words, which can look like anything.
_SOURCE_COLUMNS = ("source", "reference", "first", "second", "control", "sources")
_BETWEEN_SOURCES = re.compile(" (?=(?:gaze|run|baseline):)")  # a qualifier may hold a space too


def sources_in(rows: Iterable[AnyRow]) -> list[Source]:
    """The sources that the rows name, each once, in the order in which they come."""
    cells = dict.fromkeys((name, row.get(name)) for row in rows for name in _SOURCE_COLUMNS)
    sources = []
    for name, cell in cells:
        if not isinstance(cell, str):
            continue
        spellings = _BETWEEN_SOURCES.split(cell) if name == "sources" else [cell]
        for written in spellings:
            try:
                sources.append(Source.parse(written))
            except GazelensError:  # the ceiling, one reader against the others, or a name
                continue
    return list(dict.fromkeys(sources))


def metrics_in(rows: Iterable[AnyRow]) -> set[str]:
    """The METRICS that the rows name in their column `metric`, or have a column for."""
    return {name for row in rows for name in (row.get("metric"), *row) if name in METRICS}
