"""The pages of the two jobs: each system's F1, and a reader's heatmaps of risk."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

import numpy as np

from gazelens.features.misreadings.compute.presets import ABLATIONS, GROUPS, RULES
from gazelens.features.misreadings.params import MisreadingRisk
from gazelens.features.misreadings.view import MisreadingsTables, RiskRow, RiskTables, curve_rows
from gazelens.jobs.forms import LaunchForm, trained_models_where
from gazelens.jobs.progress import JobState
from gazelens.saliency.layers import Layer
from gazelens.tables import TemplateValues
from gazelens.text.locating import join_labels
from gazelens.text.words import Item, Text
from gazelens.ui.figures import dot_plot, estimate_point, training_curves
from gazelens.ui.heatmap import Heatmap, heatmap

_READINGS_PER_PAGE = 8


def misreadings_page(state: JobState[MisreadingsTables]) -> TemplateValues:
    """The learning curves so far, and once the job is done its scores and risks."""
    tables = state.tables
    curve = tables["curve"] if tables else curve_rows(state.checkpoints)
    if not tables and not curve:
        return {}
    scores, personal = [], []
    if tables:
        scores = [
            estimate_point(row, "f1", row["title"], _kind(row["system"]))
            for row in tables["scores"]
        ]
        personal = [
            estimate_point(row, "f1", f"{row['reader']}: {row['title'].lower()}", "run")
            for row in tables["readers"]
        ]
    return {
        **risks_page(state),
        "GROUPS": GROUPS,
        "scores": dot_plot(scores, "F1 on held-out words"),
        "personal": dot_plot(personal, "F1 on the reader's held-out words"),
        "curve": training_curves(curve, "dev_loss", "Development loss"),
    }


def _kind(system: str) -> str:
    """For its colour: an ensemble that uses gaze is a model, and all else is a baseline."""
    groups = ABLATIONS.get(system, GROUPS)
    uses_gaze = "word" in groups or "context" in groups
    return "run" if uses_gaze and system not in RULES else "baseline"


def risks_page(state: JobState[RiskTables]) -> TemplateValues:
    """A page of the chosen reader's readings as heatmaps, the riskiest first."""
    if not state.tables:
        return {}
    risks = state.tables["risks"]
    readers = _reader_titles(risks)
    reader = state.choice("reader", readers)
    reader_rows = (row for row in risks if row["reader"] == reader)
    reading_of = itemgetter("item_id", "condition", "repetition")
    readings = [list(rows) for _, rows in groupby(reader_rows, reading_of)]
    readings.sort(key=lambda rows: -max(row["risk"] or 0 for row in rows))
    shown, pager = state.paged(readings, _READINGS_PER_PAGE)
    return {
        **pager,
        "readers": readers,
        "reader": reader,
        "readings": [{**rows[0], "map": _risk_heatmap(rows)} for rows in shown],
    }


def _reader_titles(risks: Sequence[RiskRow]) -> dict[str, str]:
    flags_by_reader: dict[str, list[bool]] = {}
    for row in risks:
        flags_by_reader.setdefault(row["reader"], []).append(bool(row["flagged"]))
    return {
        reader: f"{reader} ({sum(flags):,} of {len(flags):,} flagged)"
        for reader, flags in sorted(flags_by_reader.items())
    }


def _risk_heatmap(rows: Sequence[RiskRow]) -> Heatmap:
    """One reading's words, with its labels and the model's flags as marks."""
    item = Item("", Text("", *join_labels([row["word"] for row in rows], " ")))
    risks = np.array([row["risk"] for row in rows], dtype=float)
    unmarked = heatmap(Layer("risk", "run", "Risk", "risk", risks), item, top=1)
    cells = [
        replace(cell, marked=bool(row["misread"]), predicted=bool(row["flagged"]))
        for cell, row in zip(unmarked.cells, rows, strict=True)
    ]
    return replace(unmarked, cells=cells)


def risk_form(form: LaunchForm) -> None:
    """Offers the models that have learned misreadings."""
    learned = trained_models_where(lambda note: note.get("run_with") == MisreadingRisk.kind)
    form.offer("misreading-model", learned)
