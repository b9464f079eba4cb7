"""The sources and metrics that a table's rows are about."""

import re
from collections.abc import Iterable

from gazelens.errors import GazelensError
from gazelens.saliency.metrics.likeness import METRICS
from gazelens.saliency.sources import Source
from gazelens.tables import Json

# Other columns may hold a corpus's words, which can look like anything.
_SOURCE_COLUMNS = ("source", "reference", "first", "second", "control", "sources")
_BETWEEN = re.compile(" (?=(?:gaze|run|baseline):)")  # a qualifier may hold a space too


def sources_in(rows: Iterable[Json]) -> list[Source]:
    """Each once, in the order in which they come."""
    cells = dict.fromkeys((name, row.get(name)) for row in rows for name in _SOURCE_COLUMNS)
    found = []
    for name, cell in cells:
        if not isinstance(cell, str):
            continue
        for written in _BETWEEN.split(cell) if name == "sources" else [cell]:
            try:
                found.append(Source.parse(written))
            except GazelensError:  # a yardstick such as the ceiling, or a reader's name
                continue
    return list(dict.fromkeys(found))


def metrics_in(rows: Iterable[Json]) -> set[str]:
    """A table names a metric in its column `metric`, or has a column of that name."""
    return {name for row in rows for name in (row.get("metric"), *row) if name in METRICS}
