"""The job pages. Misreadings, and each reader's heatmaps of risk."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

import numpy as np

from gazelens.features.misreadings.compute.presets import ABLATIONS, GROUPS, RULES
from gazelens.features.misreadings.view import curve_rows
from gazelens.jobs.forms import LaunchForm, trained_models_where
from gazelens.jobs.progress import JobState
from gazelens.saliency.layers import Layer
from gazelens.tables import Json
from gazelens.text.locating import join_labels
from gazelens.text.words import Item, Text
from gazelens.ui.figures import dot_plot, estimate_point, training_curves
from gazelens.ui.heatmap import heatmap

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


def risks_page(progress: JobState) -> Json:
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


def misreadings_page(progress: JobState) -> Json:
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
    return risks_page(progress) | {
        "GROUPS": GROUPS,
        "scores": dot_plot(scores, "F1 on held-out words"),
        "personal": dot_plot(personal, "F1 on the reader's held-out words"),
        "curve": training_curves(tables["curve"], "dev_loss", "Development loss"),
    }


def risk_form(form: LaunchForm) -> None:
    """Offers the models that have learned misreadings."""
    learned = trained_models_where(lambda note: note.get("run_with") == "misreading-risk")
    form.offer("misreading-model", learned)
