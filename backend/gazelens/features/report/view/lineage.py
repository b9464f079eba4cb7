"""Trace the jobs and corpora that some numbers depend on.

Jobs name each other by id, or by a trained model's name, anywhere in their parameters. So a value
is searched for these as JSON text, whatever its shape.
"""

import json
import re
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.saliency.maps import open_corpus
from gazelens.saliency.sources import integration_cost
from gazelens.store.accounts.access import access_of
from gazelens.store.corpora.corpus import Corpus, find_corpus
from gazelens.store.jobs import queue
from gazelens.store.jobs.results import find_result, results_on
from gazelens.store.packing import plain
from gazelens.store.runs.trained_models import training_note
from gazelens.store.schema import JobRow, ResultInputRow
from gazelens.tables import Json

_JOB_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{16}(?![0-9a-f])")
_RUN_SOURCE = re.compile(r"run:([0-9a-f]{16})")
_TRAINED_MODEL = re.compile(r"models/[\w.-]+")
_MAX_IDS = 5000  # in one query
# For each kind of ablation, the table that has a row for each of its sources.
_SOURCE_TABLES = {"ablation": "areas", "macro-ablation": "means", "micro-ablation": "means"}


def run_ids_in(text: str) -> list[str]:
    """The ids of the runs that a text names as `run:ID`."""
    return _RUN_SOURCE.findall(text)


def effective_parameters(session: Session, job: JobRow) -> Json:
    """A job's parameters. An ablation's name the sources and units that it took, since their
    defaults depend on what the corpus had at the time."""
    if job.kind not in _SOURCE_TABLES or job.status != "done":
        return job.parameters
    rows = find_result(session, job.id).tables[_SOURCE_TABLES[job.kind]]
    parameters = dict(job.parameters)
    for name in ("source", "unit"):
        if name in rows[0]:
            parameters[name] = list(dict.fromkeys(row[name] for row in rows))
    return parameters


def jobs_behind(session: Session, mentions: object) -> list[JobRow]:
    """The jobs that `mentions` names, and those that these name in turn, the earliest first.

    Only jobs that the user sees are followed.
    """
    jobs: dict[str, JobRow] = {}
    while True:
        new_ids = _job_ids_in(session, mentions) - jobs.keys()
        query = select(JobRow).where(JobRow.id.in_(sorted(new_ids)[:_MAX_IDS]))
        new_jobs = session.scalars(query.where(access_of(session).jobs())).all()
        if not new_jobs:
            return sorted(jobs.values(), key=lambda job: job.created_at)
        jobs |= {job.id: job for job in new_jobs}
        mentions = [effective_parameters(session, job) for job in new_jobs]


def _job_ids_in(session: Session, mentions: object) -> set[str]:
    """All that looks like an id, and the ids of the jobs that trained the models that are named."""
    text = json.dumps(plain(mentions), default=str)
    ids = set(_JOB_ID.findall(text))
    for model in set(_TRAINED_MODEL.findall(text)):
        if note := training_note(session.info["settings"], model):
            ids.add(str(note["job"]))
    return ids


def annotation_jobs(
    session: Session, corpus: Corpus, mentions: object, needs_tags: bool = False
) -> list[JobRow]:
    """The latest jobs that tagged the corpus and found its discourse units, where a source or a
    unit in `mentions` needs them."""
    text = json.dumps(mentions, default=str)
    kinds = []
    if needs_tags or str(integration_cost()) in text:
        kinds.append("tag")
    if '"edu"' in text:
        kinds.append("segment")
    latest = [result for kind in kinds for result in results_on(session, corpus.id, kind)[:1]]
    return [session.get_one(JobRow, result.id) for result in latest]


def input_revisions(session: Session, result_id: str) -> dict[str, int]:
    """The revision of each corpus that a result was made from, by the corpus's id."""
    query = select(ResultInputRow.corpus_id, ResultInputRow.revision).filter_by(result_id=result_id)
    return dict(session.execute(query).all())


def corpora_behind(
    session: Session, jobs: Sequence[JobRow], first_names: Sequence[str] = ()
) -> tuple[list[Corpus], dict[str, int]]:
    """The corpora of `first_names` and those that the jobs name, as far as they still exist.

    Also, by the corpus's id, the revision that the last of the jobs used, or else its present one.
    """
    names = list(first_names)
    for job in jobs:
        names += queue.named_corpora(job.parameters)
    corpora = [
        open_corpus(session, name) for name in dict.fromkeys(names) if find_corpus(session, name)
    ]
    revisions = {corpus.id: corpus.revision for corpus in corpora}
    for job in jobs:
        revisions |= input_revisions(session, job.id)
    return corpora, revisions
