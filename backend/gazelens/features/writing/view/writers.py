"""Each participant's writing in numbers (Ikhwantri 2024, Table 4.3)."""

from collections.abc import Iterator, Sequence

import numpy as np
from typing_extensions import TypedDict

from gazelens.gaze.trials import POINTER, RECORDED_WITH
from gazelens.gaze.writing import writing_statistics
from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps
from gazelens.saliency.selection import no_trials
from gazelens.saliency.sources import Source
from gazelens.saliency.views import View
from gazelens.saliency.writings import (
    is_unspaced,
    unspaced_warning,
    writers_gaze_source,
    writing_trials,
)
from gazelens.wording import count, decimal


class StatisticColumns(TypedDict):
    """Times are in minutes, and keystrokes in characters. NaN is unknown."""

    duration: float
    source_time: float
    target_time: float  # on the writer's own text
    source_fixations: float
    target_fixations: float
    inserted: float
    deleted: float
    words: float  # unknown in a script without spaces
    characters: float
    pointer_data: bool


class WritingRow(StatisticColumns):
    """One trial in which something was written."""

    trial: str
    reader: str
    item_id: str


class TotalRow(StatisticColumns):
    """Several writings. As in Ikhwantri (2024), fixations are means, and the others are sums."""

    texts: int


class WriterRow(TotalRow):
    """All of one participant's writings."""

    reader: str


class WritersTables(TypedDict):
    writers: list[WriterRow]
    total: list[TotalRow]  # one row
    writings: list[WritingRow]


WritersView = View[WritersTables]


def writers_view(maps: Maps, choices: Choices) -> WritersView:
    """Times, fixations and keystrokes for each writing, for each writer, and in all."""
    gaze = writers_gaze_source(maps, choices)
    return maps.cached(("writers", gaze), lambda: _compute(maps, gaze))


def _compute(maps: Maps, gaze: Source) -> WritersView:
    writings: list[WritingRow] = []
    by_reader: dict[str, list[WritingRow]] = {}
    warnings: list[str] = []
    for row, content in _writings(maps, gaze):
        writings.append(row)
        by_reader.setdefault(row["reader"], []).append(row)
        warnings = warnings or unspaced_warning([content])
    if not writings:
        raise no_trials()
    total = _total(writings)
    tables: WritersTables = {
        "writers": [
            {"reader": reader, **_total(by_reader[reader])} for reader in sorted(by_reader)
        ],
        "total": [total],
        "writings": writings,
    }
    return View(_finding(total, len(by_reader), in_characters=bool(warnings)), tables, warnings)


def _writings(maps: Maps, gaze: Source) -> Iterator[tuple[WritingRow, str]]:
    """Each trial's row, and what was written in it."""
    for part in maps.parts():
        texts = {item.key: item.text for item in part.items}
        for trial in writing_trials(part, gaze):
            content = trial.written or ""
            row: WritingRow = {
                "trial": trial.id,
                "reader": trial.reader,
                "item_id": trial.item,
                **writing_statistics(trial, texts[trial.item]),
                "pointer_data": trial.variables.get(RECORDED_WITH) == POINTER,
            }
            if is_unspaced(content):
                row["words"] = np.nan
            yield row, content


def _total(rows: Sequence[WritingRow]) -> TotalRow:
    return {
        "texts": len(rows),
        "duration": _sum_of_known([row["duration"] for row in rows]),
        "source_time": _sum_of_known([row["source_time"] for row in rows]),
        "target_time": _sum_of_known([row["target_time"] for row in rows]),
        "source_fixations": _mean_of_known([row["source_fixations"] for row in rows]),
        "target_fixations": _mean_of_known([row["target_fixations"] for row in rows]),
        "inserted": _sum_of_known([row["inserted"] for row in rows]),
        "deleted": _sum_of_known([row["deleted"] for row in rows]),
        "words": _sum_of_known([row["words"] for row in rows]),
        "characters": _sum_of_known([row["characters"] for row in rows]),
        "pointer_data": any(row["pointer_data"] for row in rows),
    }


def _sum_of_known(values: Sequence[float]) -> float:
    """Unlike `np.nansum`, it gives NaN if none is known, and an integer for integers."""
    known = [value for value in values if not np.isnan(value)]
    return sum(known) if known else np.nan


def _mean_of_known(values: Sequence[float]) -> float:
    known = [value for value in values if not np.isnan(value)]
    return sum(known) / len(known) if known else np.nan


def _finding(total: TotalRow, writers: int, in_characters: bool) -> str:
    texts = total["texts"]
    if in_characters:
        length = f"{total['characters'] / texts:.0f} characters"
    else:
        length = f"{total['words'] / texts:.0f} words"
    finding = (
        f"{count(writers, 'person', 'people')} wrote {count(texts, 'text')} of {length} on average"
    )
    if total["inserted"] > 0:
        finding += (
            f", in {decimal(total['duration'] / texts, 1)} minutes each, and deleted "
            f"{total['deleted'] / total['inserted']:.0%} as many characters as they typed"
        )
    return f"{finding}."
