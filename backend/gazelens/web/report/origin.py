"""What a page's numbers come from: its corpora, and the jobs behind it."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from urllib.parse import parse_qs, quote, unquote, urlsplit

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError, NotFound
from gazelens.store import queue
from gazelens.store.access import access_of
from gazelens.store.corpora import Corpus, find_corpus
from gazelens.store.packing import plain
from gazelens.store.results import find_result
from gazelens.store.schema import JobRow, Json, ResultInputRow
from gazelens.store.trained import training_note
from gazelens.views.choices import Choices
from gazelens.views.gaze_titles import gaze_marks
from gazelens.views.maps import Maps, open_corpus
from gazelens.views.table import VIEWS

_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{16}(?![0-9a-f])")
_MODEL = re.compile(r"models/[\w.-]+")
_SEARCHED_ROWS = 5000


@dataclass(frozen=True)
class Origin:
    title: str
    corpora: list[Corpus]
    inputs: dict[str, int]  # corpus id -> the revision that the numbers are of
    jobs: list[JobRow] = field(default_factory=list)  # the earliest first
    tables: Mapping[str, Iterable[Json]] = field(default_factory=dict)
    finding: str = ""
    warnings: list[str] = field(default_factory=list)
    choices: Choices | None = None
    reference: str | None = None  # the gaze source that it compares with
    twin: str = ""  # the route of a table's CSV, with {table}

    def rows(self, table: str, limit: int) -> list[Json]:
        if table not in self.tables:
            raise NotFound(f"There is no table {table!r}. Choose from: {', '.join(self.tables)}.")
        rows: list[Json] = plain(list(islice(self.tables[table], limit)))
        return rows

    def is_current(self, corpus: Corpus) -> bool:
        """Only then are its trials and its recipe those that the numbers were computed with."""
        return self.inputs[corpus.id] == corpus.revision

    @property
    def marked_title(self) -> str:
        marks = dict.fromkeys(mark for corpus in self.corpora for mark in gaze_marks(corpus))
        return self.title + f" ({', '.join(marks)})" * bool(marks)


def origin_of(session: Session, address: str) -> Origin:
    """`address` is a page's path and query."""
    path, _, query = address.partition("?")
    match list(map(unquote, urlsplit(path).path.split("/"))):
        case ["", "corpora", name, view] if view in VIEWS:
            return of_view(session, name, view, query)
        case ["", "corpora", name, "trials", _]:
            corpus = open_corpus(session, name)
            return Origin(f"{corpus.about.title}: a trial", [corpus], {corpus.id: corpus.revision})
        case ["", "jobs", job_id]:
            return of_result(session, job_id)
    raise GazelensError("Only a corpus's views, a trial and a finished job have figures to pin.")


def of_view(session: Session, name: str, view_name: str, query: str) -> Origin:
    maps, kind = Maps(session, open_corpus(session, name)), VIEWS[view_name]
    fields, given = kind.choices.model_fields, parse_qs(query, keep_blank_values=True)
    choices = kind.choices.parsed(
        {
            key: values if isinstance(fields[key].default, list) else values[-1]
            for key, values in given.items()
            if key in fields
        }
    )
    view, corpus = kind.view(maps, choices), maps.corpus
    rows = [list(islice(own, _SEARCHED_ROWS)) for own in view.tables.values()]
    subject = choices.subject(maps.nothing) if kind.runs == "chosen" else None
    facts = view.facts | {"results": None}  # those are only on offer
    mentioned = [rows, facts, choices.model_dump(), subject and str(subject.source)]
    has_gaze = kind.follows_gaze and corpus.measures
    item = f" of item {given['item'][-1]}" if "item" in fields and "item" in given else ""
    if subject and subject.source.kind == "run" and "run" not in given:  # the default may change
        query = "&".join(filter(None, [query, f"run=run:{subject.source.name}"]))
    jobs = _jobs_behind(session, mentioned)
    corpora, inputs = _corpora_behind(session, jobs, [name])
    twin = f"/api/v1/corpora/{quote(name, safe='')}/{view_name}/{{table}}.csv"
    return Origin(
        f"{corpus.about.title}: {kind.title}{item}",
        corpora,
        inputs | {corpus.id: corpus.revision},
        jobs,
        view.tables,
        view.finding,
        view.warnings,
        choices,
        str(choices.reference(maps.nothing).source) if has_gaze else None,
        twin + f"?{query}" * bool(query),
    )


def of_result(session: Session, result_id: str) -> Origin:
    result, jobs = find_result(session, result_id), _jobs_behind(session, result_id)
    corpora, inputs = _corpora_behind(session, jobs)
    return Origin(
        queue.find_job(session, result.id).title,
        corpora,
        inputs,
        jobs,
        result.tables,
        " ".join(row["finding"] for row in result.tables.get("findings", [])),
        [row["warning"] for row in result.tables.get("warnings", [])],
        twin=f"/api/v1/results/{result.id}/{{table}}.csv",
    )


def _corpora_behind(
    session: Session, jobs: Sequence[JobRow], first: Sequence[str] = ()
) -> tuple[list[Corpus], dict[str, int]]:
    """Those that the jobs name, and of each the revision that the last of them used."""
    names = [*first, *(name for job in jobs for name in queue.named_corpora(job.parameters))]
    corpora = [open_corpus(session, n) for n in dict.fromkeys(names) if find_corpus(session, n)]
    inputs = {corpus.id: corpus.revision for corpus in corpora}
    revisions = select(ResultInputRow.corpus_id, ResultInputRow.revision)
    for job in jobs:
        inputs.update(session.execute(revisions.filter_by(result_id=job.id)).all())
    return corpora, inputs


def _jobs_behind(session: Session, mentioned: object) -> list[JobRow]:
    """The jobs whose ids or models are named there, and those that these name in turn."""
    found: dict[str, JobRow] = {}
    while True:
        text = json.dumps(plain(mentioned), default=str)
        notes = (
            training_note(session.info["settings"], name) for name in set(_MODEL.findall(text))
        )
        ids = {*_ID.findall(text), *(str(note["job"]) for note in notes if note)} - found.keys()
        query = select(JobRow).where(JobRow.id.in_(sorted(ids)[:_SEARCHED_ROWS]))
        jobs = session.scalars(query.where(access_of(session).jobs())).all()
        if not jobs:
            return sorted(found.values(), key=lambda job: job.created_at)
        found |= {job.id: job for job in jobs}
        mentioned = [job.parameters for job in jobs]
