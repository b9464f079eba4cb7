"""Correct the runs and results that version 0.1.0 stored.

It counted answers on texts that a model was trained on, and guessed what LABEL_0 means. Both are
taken out of the accuracies here; token scores stay as they are. It also cut long texts unasked,
which is now recorded in those jobs' parameters.
"""

from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.attribution.models.labels import unnamed
from gazelens.attribution.scores import answers_message, left_out_sentences
from gazelens.store.packing import pack, unpack
from gazelens.store.runs.exposure import CANNOT_TELL, left_out_items
from gazelens.store.runs.scores import has_answers, leave_out
from gazelens.store.runs.trained_models import training_note
from gazelens.store.schema import JobRow, ResultInputRow, ResultRow, RunRow, ScoreRow
from gazelens.tables import Json

_RUN_AGAIN = "Run it again to get the accuracy."
_LabelMap = Mapping[str, str | None]  # the corpus's label, by the model's


def correct_legacy_results(session: Session) -> None:
    """Correct all that 0.1.0 stored, after a migration or a restore. A second call changes
    nothing."""
    changed = {
        run.id for run in session.scalars(select(RunRow)).all() if _correct_run(session, run)
    }
    for result in session.scalars(select(ResultRow).filter_by(kind="ablation")):
        _correct_ablation(session, result)
    for result in session.scalars(select(ResultRow).filter_by(kind="study")):
        _correct_study(result, changed)
    may_be_truncated = ResultRow.kind.in_(("attribute", "macro-ablation", "micro-ablation"))
    for result in session.scalars(select(ResultRow).where(may_be_truncated)):
        _record_truncation(session, result)
    session.flush()


def _record_truncation(session: Session, result: ResultRow) -> None:
    """Add the option that cuts long texts, so that a report's command repeats the result."""
    warnings = [row["warning"] for row in result.tables.get("warnings", [])]
    if "too_long" not in result.parameters and any(
        "Longer than the" in warning for warning in warnings
    ):
        for row in (result, session.get_one(JobRow, result.id)):
            row.parameters = row.parameters | {"too_long": "cut"}


def _is_guessed(session: Session, model: str, label_map: _LabelMap) -> bool:
    """Whether 0.1.0 guessed this map: no user gave it, to this job or to an earlier one. Studies
    and controls do not count as giving it, since they passed on whatever they found."""
    maps_nothing = all(target in (None, label) for label, target in label_map.items())
    if not unnamed(list(label_map)) or maps_nothing:
        return False
    launched = select(JobRow.parameters).where(
        JobRow.kind.in_(("attribute", "ablation")), JobRow.parent_id.is_(None)
    )
    for parameters in session.scalars(launched):
        if parameters["model"] == model and parameters.get("random_weights") is None:
            users_map = parameters.get("label_map") or {}
            if all(users_map.get(label) == target for label, target in label_map.items()):
                return False
    return True


def _correct_run(session: Session, run: RunRow) -> bool:
    """Returns whether any answer was taken out of its accuracy."""
    prediction = session.scalar(select(ScoreRow.prediction).filter_by(run_id=run.id).limit(1))
    if not has_answers(run.provenance) or (prediction and "left_out" in prediction):
        return False
    if _is_guessed(session, run.model, run.label_map):
        run.provenance = run.provenance | {"guessed_labels": run.label_map}
        run.label_map = dict.fromkeys(run.label_map)
    result = session.get(ResultRow, run.id)
    if result is None:  # its answers will be checked when it finishes
        return False
    reasons = _reasons(session, run.corpus_id, run.model, run.provenance, run.label_map)
    warnings = result.tables.get("warnings", [])
    other_warnings = [row for row in warnings if "may have seen" not in row["warning"]]
    if other_warnings == warnings and training_note(session.info["settings"], run.model) is None:
        # The model is deleted, but the run found that the corpus had been kept out of it.
        reasons = {key: reason for key, reason in reasons.items() if reason != CANNOT_TELL}
    if not (reasons := leave_out(session, run, reasons)):
        return False
    result.tables = _recounted(result.tables, run, reasons, other_warnings)
    summary = result.tables["summary"][0]
    session.get_one(JobRow, run.id).message = answers_message(summary, has_answers=True)
    return True


def _recounted(
    stored: Json, run: RunRow, reasons: Mapping[str, str], other_warnings: list[Json]
) -> Json:
    """A copy of a run's tables, without the answers of the items that have a reason."""
    tables = deepcopy(stored)
    for row in tables["predictions"]:
        row["left_out_because"] = reasons.get(row["item_id"])
        if row["left_out_because"]:
            row |= {"correct": None, "gold_probability": None}
        if "guessed_labels" in run.provenance:
            row["label"] = None
    for row in tables["label_map"]:
        row["corpus_label"] = run.label_map[row["model_label"]]
    outcomes = Counter(row["correct"] for row in tables["predictions"])
    judged = outcomes[True] + outcomes[False]
    left_out = Counter(filter(None, (row["left_out_because"] for row in tables["predictions"])))
    tables["summary"][0] |= {
        "right": outcomes[True],
        "wrong": outcomes[False],
        "left_out": left_out.total(),
        "neither": outcomes[None] - left_out.total(),
        "accuracy": outcomes[True] / judged if judged else None,
    }
    new_warnings = [{"warning": sentence} for sentence in left_out_sentences(left_out)]
    tables["warnings"] = new_warnings + other_warnings
    return tables


def _reasons(
    session: Session,
    corpus_id: str,
    model: str,
    provenance: Mapping[str, Any],
    label_map: _LabelMap,
) -> dict[str, str]:
    is_control = "random_weights" in provenance
    return left_out_items(
        session, corpus_id, model, provenance["revision"], label_map, is_control, download=False
    )


def _correct_ablation(session: Session, result: ResultRow) -> None:
    summary, model = result.tables["summary"][0], result.parameters["model"]
    corpus_id = session.scalar(select(ResultInputRow.corpus_id).filter_by(result_id=result.id))
    if "left_out_of_accuracy" in summary or not summary["judged"] or corpus_id is None:
        return
    label_map = summary["label_map"]
    if _is_guessed(session, model, label_map):
        label_map = dict.fromkeys(label_map)
    if not (reasons := _reasons(session, corpus_id, model, summary, label_map)):
        return
    tables, arrays = deepcopy(result.tables), unpack(result.arrays or b"")
    for row in tables["curves"] + tables["areas"]:
        row |= {name: None for name in row if name.startswith("accuracy")}
    reason = f"for some of them, {next(iter(reasons.values()))}. {_RUN_AGAIN}".rstrip(".")
    left_out = {"left_out_of_accuracy": {reason: summary["judged"]}}
    tables["summary"][0] |= {"judged": 0, "label_map": label_map, **left_out}
    result.tables = tables
    result.arrays = pack(arrays | {"correct": np.full_like(arrays["correct"], np.nan)})


def _correct_study(result: ResultRow, changed: set[str]) -> None:
    runs = [row for row in result.tables["runs"] if row["source"].removeprefix("run:") in changed]
    if not (models := {(row["corpus"], row["model"]) for row in runs}):
        return
    tables = deepcopy(result.tables)
    for name in ("outcomes", "sdpc"):
        tables[name] = [row for row in tables[name] if (row["corpus"], row["model"]) not in models]
    for row in tables["models"]:
        if (row["corpus"], row["model"]) in models:
            warning = f"This study counted answers that are now left out. {_RUN_AGAIN}"
            row |= {"right": 0, "judged": 0, "labels": "", "warning": warning}
    result.tables = tables
