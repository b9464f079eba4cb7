"""Maps that were made elsewhere. Each is stored as a run, so that every view takes it."""

from collections.abc import Mapping

import numpy as np
from sqlalchemy.orm import Session

from gazelens.arrays import Floats
from gazelens.attribution.scores import Explanation, Segment, TokenScores
from gazelens.formats.repeats import map_digest
from gazelens.store.corpora import load_items
from gazelens.store.results import Result, record
from gazelens.store.runs import finished_runs, save_explanations
from gazelens.store.schema import CorpusRow, ImportRow, JobRow, RunRow
from gazelens.wording import count

IMPORTED = "imported"  # such a run's method and task, and its job's kind


def imported_runs(session: Session, corpus_id: str) -> list[RunRow]:
    return [run for run in finished_runs(session, corpus_id) if run.method == IMPORTED]


def map_digests(session: Session, corpus_id: str) -> set[str]:
    return {run.provenance["revision"] for run in imported_runs(session, corpus_id)}


def save_maps(
    session: Session, imported: ImportRow, maps: Mapping[str, Mapping[str, Floats]]
) -> None:
    corpus, parent = (
        session.get_one(CorpusRow, imported.corpus_id),
        session.get(JobRow, imported.id),
    )
    session.refresh(corpus)
    spans = {item.key: item.text.spans for item in load_items(session, corpus.id)} if maps else {}
    for name, scores in maps.items():
        job = JobRow(
            kind=IMPORTED, title=f"{name} on {corpus.name}", parameters={"corpus": corpus.name}
        )
        job.parent_id, job.owner_id = (parent.id, parent.owner_id) if parent else (None, None)
        summary = {"items": len(scores), "without_scores": len(spans) - len(scores)}
        inputs, message = {corpus.id: corpus.revision}, count(len(scores), "item")
        record(session, job, Result({"summary": [summary]}, inputs, message=message))
        made = {"task": IMPORTED, "revision": map_digest(name, scores), "import": imported.id}
        run = RunRow(
            id=job.id,
            corpus_id=corpus.id,
            corpus_revision=corpus.revision,
            model=name,
            method=IMPORTED,
            options={},
            label_map={},
            provenance={**made, "signed": any(bool((own < 0).any()) for own in scores.values())},
            finished=True,
        )
        session.add(run)
        session.flush()
        for key, values in scores.items():
            tokens = TokenScores(np.full(len(values), Segment.TEXT, np.int8), spans[key], values)
            save_explanations(session, run, {key: Explanation(None, tokens)})
