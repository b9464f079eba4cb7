"""Version 0.1.0 counted answers on texts that a model was trained on, and guessed what LABEL_0
means. This takes both out of what it stored. Scores stay as they are."""

from collections import Counter
from copy import deepcopy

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


def review_old_runs(session: Session) -> None:
    """After a migration or a restore. A second call changes nothing."""
    changed = {run.id for run in session.scalars(select(RunRow)).all() if _review_run(session, run)}
    for result in session.scalars(select(ResultRow).filter_by(kind="ablation")):
        _review_ablation(session, result)
    for result in session.scalars(select(ResultRow).filter_by(kind="study")):
        _review_study(result, changed)
    writing = ResultRow.kind.in_(("attribute", "macro-ablation", "micro-ablation"))
    for result in session.scalars(select(ResultRow).where(writing)):
        _note_cutting(session, result)
    session.flush()


def _note_cutting(session: Session, result: ResultRow) -> None:
    """It cut long texts unasked. With the option, a report's command repeats it."""
    warnings = [row["warning"] for row in result.tables.get("warnings", [])]
    if "too_long" not in result.parameters and any("Longer than the" in each for each in warnings):
        for row in (result, session.get_one(JobRow, result.id)):
            row.parameters = row.parameters | {"too_long": "cut"}


def _is_guessed(session: Session, model: str, label_map: Json) -> bool:
    """Unless a user gave this map, perhaps to an earlier job. Studies and controls passed on
    whatever they found."""
    if not unnamed(list(label_map)) or all(own in (None, n) for n, own in label_map.items()):
        return False
    launched = select(JobRow.parameters).where(
        JobRow.kind.in_(("attribute", "ablation")), JobRow.parent_id.is_(None)
    )
    return not any(
        given["model"] == model
        and given.get("random_weights") is None
        and {label: (given.get("label_map") or {}).get(label) for label in label_map} == label_map
        for given in session.scalars(launched)
    )


def _review_run(session: Session, run: RunRow) -> bool:
    one = session.scalar(select(ScoreRow.prediction).filter_by(run_id=run.id).limit(1))
    if not has_answers(run.provenance) or (one and "left_out" in one):
        return False
    if _is_guessed(session, run.model, run.label_map):
        run.provenance = run.provenance | {"guessed_labels": run.label_map}
        run.label_map = dict.fromkeys(run.label_map)
    result = session.get(ResultRow, run.id)
    if result is None:  # it will be reviewed when it finishes
        return False
    reasons = _reasons(session, run.corpus_id, run.model, run.provenance, run.label_map)
    warnings = result.tables.get("warnings", [])
    others = [row for row in warnings if "may have seen" not in row["warning"]]
    if others == warnings and training_note(session.info["settings"], run.model) is None:
        # The model is deleted, but the run found that the corpus had been kept out of it.
        reasons = {key: why for key, why in reasons.items() if why != CANNOT_TELL}
    if not (reasons := leave_out(session, run, reasons)):
        return False
    tables = deepcopy(result.tables)
    for row in tables["predictions"]:
        row["left_out_because"] = reasons.get(row["item_id"])
        if row["left_out_because"]:
            row |= {"correct": None, "gold_probability": None}
        if "guessed_labels" in run.provenance:
            row["label"] = None
    for row in tables["label_map"]:
        row["corpus_label"] = run.label_map[row["model_label"]]
    outcomes = Counter(row["correct"] for row in tables["predictions"])
    summary, judged = tables["summary"][0], outcomes[True] + outcomes[False]
    left_out = Counter(filter(None, (row["left_out_because"] for row in tables["predictions"])))
    summary |= {"right": outcomes[True], "wrong": outcomes[False], "left_out": left_out.total()}
    summary |= {"neither": outcomes[None] - left_out.total()}
    summary |= {"accuracy": outcomes[True] / judged if judged else None}
    tables["warnings"] = [{"warning": each} for each in left_out_sentences(left_out)] + others
    result.tables = tables
    session.get_one(JobRow, run.id).message = answers_message(summary, has_answers=True)
    return True


def _reasons(
    session: Session, corpus_id: str, model: str, made: Json, label_map: Json
) -> dict[str, str]:
    is_control = "random_weights" in made
    return left_out_items(
        session, corpus_id, model, made["revision"], label_map, is_control, download=False
    )


def _review_ablation(session: Session, result: ResultRow) -> None:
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
    why = f"for some of them, {next(iter(reasons.values()))}. {_RUN_AGAIN}".rstrip(".")
    left_out = {"left_out_of_accuracy": {why: summary["judged"]}}
    tables["summary"][0] |= {"judged": 0, "label_map": label_map, **left_out}
    result.tables = tables
    result.arrays = pack(arrays | {"correct": np.full_like(arrays["correct"], np.nan)})


def _review_study(result: ResultRow, changed: set[str]) -> None:
    runs = [row for row in result.tables["runs"] if row["source"].removeprefix("run:") in changed]
    if not (models := {(row["corpus"], row["model"]) for row in runs}):
        return
    tables = deepcopy(result.tables)
    for name in ("outcomes", "sdpc"):
        tables[name] = [row for row in tables[name] if (row["corpus"], row["model"]) not in models]
    for row in tables["models"]:
        if (row["corpus"], row["model"]) in models:
            why = f"This study counted answers that are now left out. {_RUN_AGAIN}"
            row |= {"right": 0, "judged": 0, "labels": "", "warning": why}
    result.tables = tables
