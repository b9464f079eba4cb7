"""Each participant's writing in numbers (Ikhwantri 2024, Table 4.3)."""

from collections.abc import Sequence

import numpy as np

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
from gazelens.tables import Json
from gazelens.wording import count, decimal

# As in the thesis, fixations are means over texts, and the others are sums.
STATISTICS = {
    "duration": "Duration (min)",
    "source_time": "On the source (min)",
    "target_time": "On their own text (min)",
    "source_fixations": "Source fixations per text",
    "target_fixations": "Own-text fixations per text",
    "inserted": "Characters inserted",
    "deleted": "Characters deleted",
    "words": "Final words",
    "characters": "Final characters",
}


def _together(rows: Sequence[Json]) -> Json:
    found: Json = {"texts": len(rows)}
    for name in STATISTICS:
        known = [row[name] for row in rows if not np.isnan(row[name])]
        total = sum(known) if known else np.nan
        found[name] = total / len(known) if known and name.endswith("fixations") else total
    return found | {"pointer_data": any(row["pointer_data"] for row in rows)}


def writers_view(maps: Maps, choices: Choices) -> View:
    gaze = writers_gaze_source(maps, choices)
    return maps.cached(("writers", gaze), lambda: _compute(maps, gaze))


def _compute(maps: Maps, gaze: Source) -> View:
    rows, by_reader, warnings = [], dict[str, list[Json]](), list[str]()
    for part in maps.parts():
        texts = {item.key: item.text for item in part.items}
        for trial in writing_trials(part, gaze):
            row = {"trial": trial.id, "reader": trial.reader, "item_id": trial.item}
            numbers = writing_statistics(trial, texts[trial.item])
            if is_unspaced(trial.written or ""):
                numbers["words"] = np.nan
            is_pointer = trial.variables.get(RECORDED_WITH) == POINTER
            rows.append({**row, **numbers, "pointer_data": is_pointer})
            warnings = warnings or unspaced_warning([trial.written or ""])
            by_reader.setdefault(trial.reader, []).append(rows[-1])
    if not rows:
        raise no_trials()
    total = _together(rows)
    unit = "characters" if warnings else "words"
    finding = (
        f"{count(len(by_reader), 'person', 'people')} wrote {count(len(rows), 'text')} of "
        f"{total[unit] / len(rows):.0f} {unit} on average"
    )
    if total["inserted"] > 0:
        finding += (
            f", in {decimal(total['duration'] / len(rows), 1)} minutes each, and deleted "
            f"{total['deleted'] / total['inserted']:.0%} as many characters as they typed"
        )
    writers = [{"reader": reader, **_together(by_reader[reader])} for reader in sorted(by_reader)]
    return View(f"{finding}.", {"writers": writers, "total": [total], "writings": rows}, warnings)
