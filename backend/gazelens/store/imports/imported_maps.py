"""Maps that were made elsewhere. Each is stored as a run, so that every view takes it."""

from collections.abc import Mapping

import numpy as np
from sqlalchemy import delete
from sqlalchemy.orm import Session

from gazelens.arrays import Floats
from gazelens.attribution.scores import Explanation, Segment, TokenScores
from gazelens.importing.repeats import map_digest
from gazelens.store.corpora.items import load_items
from gazelens.store.jobs.results import Result, record
from gazelens.store.runs.scores import finished_runs, save_explanations
from gazelens.store.schema import CorpusRow, ImportRow, JobRow, ResultRow, RunRow, ScoreRow
from gazelens.wording import count

IMPORTED = "imported"  # such a run's method and task, and its job's kind
Scores = Mapping[str, Floats]  # a value per word, by item key


def imported_runs(session: Session, corpus_id: str) -> list[RunRow]:
    """The corpus's runs that hold imported maps."""
    return [run for run in finished_runs(session, corpus_id) if run.method == IMPORTED]


def map_digests(session: Session, corpus_id: str) -> set[str]:
    """The digests of the corpus's imported maps, by which a repeated one is recognised."""
    return {run.provenance["revision"] for run in imported_runs(session, corpus_id)}


def update_maps(
    session: Session,
    corpus: CorpusRow,
    by_import: Mapping[str, Mapping[str, Scores]],
    revision: int,
) -> bool:
    """Store maps, given by import id and then by name, as runs at this revision. Returns whether
    any run came or changed. A map that the corpus has is not added again."""
    runs = {(run.provenance["import"], run.model): run for run in imported_runs(session, corpus.id)}
    changed = False
    for import_id, maps in by_import.items():
        imported = session.get_one(ImportRow, import_id)
        for name, scores in maps.items():
            digest, run = map_digest(name, scores), runs.get((import_id, name))
            if any(other.provenance["revision"] == digest for other in runs.values()):
                continue
            if run is None and name in (imported.maps or []):
                continue  # the user has deleted it
            if run is None:
                run = runs[import_id, name] = _new_run(session, corpus, imported, name, revision)
            _save_scores(session, run, scores)
            run.provenance = run.provenance | {"revision": digest}
            run.corpus_revision, changed = revision, True
    return changed


def _new_run(
    session: Session, corpus: CorpusRow, imported: ImportRow, name: str, revision: int
) -> RunRow:
    job = JobRow(
        kind=IMPORTED, title=f"{name} on {corpus.name}", parameters={"corpus": corpus.name}
    )
    if parent := session.get(JobRow, imported.id):
        job.parent_id, job.owner_id = parent.id, parent.owner_id
    record(session, job, Result({}, {corpus.id: revision}))
    run = RunRow(
        id=job.id,
        corpus_id=corpus.id,
        corpus_revision=revision,
        model=name,
        method=IMPORTED,
        options={},
        label_map={},
        provenance={"task": IMPORTED, "import": imported.id},
        finished=True,
    )
    session.add(run)
    imported.maps = [*(imported.maps or []), name]
    session.flush()
    return run


def _save_scores(session: Session, run: RunRow, scores: Scores) -> None:
    spans = {item.key: item.text.spans for item in load_items(session, run.corpus_id)}
    session.execute(delete(ScoreRow).filter_by(run_id=run.id))
    for key, values in scores.items():
        tokens = TokenScores(np.full(len(values), Segment.TEXT, np.int8), spans[key], values)
        save_explanations(session, run, {key: Explanation(None, tokens)})
    is_signed = any(bool((values < 0).any()) for values in scores.values())
    run.provenance = run.provenance | {"signed": is_signed}
    summary = {"items": len(scores), "without_scores": len(spans) - len(scores)}
    session.get_one(ResultRow, run.id).tables = {"summary": [summary]}
    session.get_one(JobRow, run.id).message = count(len(scores), "item")
