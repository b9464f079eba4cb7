"""The job pages. Misreadings, and each reader's heatmaps of risk."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

import numpy as np

from gazelens.learning.misreadings.presets import ABLATIONS, GROUPS, RULES
from gazelens.store.schema import Json
from gazelens.text.locating import join_labels
from gazelens.text.words import Item, Text
from gazelens.views.misreadings import curve_rows
from gazelens.views.text import Layer
from gazelens.web.figures import dot_plot, estimate_point, training_curves
from gazelens.web.heatmap import heatmap
from gazelens.web.results.progress import Progress, Show

_READINGS_A_PAGE = 8


def _reading(rows: Sequence[Json]) -> Json:
    item = Item("", Text("", *join_labels([row["word"] for row in rows], " ")))
    risks = np.array([row["risk"] for row in rows], dtype=float)
    drawn = heatmap(Layer("risk", "run", "Risk", "risk", risks), item, top=1)
    cells = [
        replace(cell, marked=bool(row["misread"]), predicted=bool(row["flagged"]))
        for cell, row in zip(drawn.cells, rows, strict=True)
    ]
    return rows[0] | {"map": replace(drawn, cells=cells)}


def _risks(progress: Progress) -> Json:
    if not progress.tables:
        return {}
    flagged: dict[str, list[bool]] = {}
    for row in progress.tables["risks"]:
        flagged.setdefault(row["reader"], []).append(bool(row["flagged"]))
    readers = {
        r: f"{r} ({sum(own):,} of {len(own):,} flagged)" for r, own in sorted(flagged.items())
    }
    reader = progress.choice("reader", readers)
    own = (row for row in progress.tables["risks"] if row["reader"] == reader)
    readings = [
        list(rows) for _, rows in groupby(own, itemgetter("item_id", "condition", "repetition"))
    ]
    readings.sort(key=lambda rows: -max(row["risk"] or 0 for row in rows))
    page, pager = progress.paged(readings, _READINGS_A_PAGE)
    return pager | {"readers": readers, "reader": reader, "readings": list(map(_reading, page))}


def _kind(system: str) -> str:
    has_gaze = {"word", "context"} & {*ABLATIONS.get(system, GROUPS)}
    return "run" if has_gaze and system not in RULES else "baseline"


def _learned(progress: Progress) -> Json:
    tables = progress.tables or {"curve": curve_rows(progress.checkpoints)}
    if not progress.tables and not tables["curve"]:
        return {}
    scores = [
        estimate_point(r, "f1", r["title"], _kind(r["system"])) for r in tables.get("scores", ())
    ]
    personal = [
        estimate_point(row, "f1", f"{row['reader']}: {row['title'].lower()}", "run")
        for row in tables.get("readers", ())
    ]
    return _risks(progress) | {
        "GROUPS": GROUPS,
        "scores": dot_plot(scores, "F1 on held-out words"),
        "personal": dot_plot(personal, "F1 on the reader's held-out words"),
        "curve": training_curves(tables["curve"], "dev_loss", "Development loss"),
    }


SHOWN: dict[str, Show] = {"misreadings": _learned, "misreading-risk": _risks}
