"""What a page's numbers come from: its state, its corpora, and the jobs behind it."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from urllib.parse import parse_qs, unquote, urlsplit

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError, NotFound
from gazelens.features.texts.params import TextsChoices
from gazelens.features.texts.view.listing import texts_page
from gazelens.formats.writing import Table, typed_table
from gazelens.gaze.fixation_table import fixation_rows
from gazelens.registry import view_kinds
from gazelens.saliency.gaze_titles import gaze_marks
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.mentions import sources_in
from gazelens.saliency.sources import Source, integration_cost
from gazelens.store.accounts.access import access_of
from gazelens.store.corpora.corpus import Corpus, find_corpus
from gazelens.store.corpora.items import load_items
from gazelens.store.corpora.trials import load_trial
from gazelens.store.jobs import queue
from gazelens.store.jobs.results import find_result, results_on
from gazelens.store.packing import plain
from gazelens.store.runs.trained_models import training_note
from gazelens.store.schema import ItemRow, JobRow, ReaderRow, ResultInputRow, TrialRow
from gazelens.tables import Json
from gazelens.ui.state import PageState, encoded

_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{16}(?![0-9a-f])")
_MODEL = re.compile(r"models/[\w.-]+")
_SEARCHED_ROWS = 5000
# For each kind of ablation, the table that has a row for each of its sources.
_ABLATED = {"ablation": "areas", "macro-ablation": "means", "micro-ablation": "means"}


@dataclass(frozen=True)
class Origin:
    title: str
    corpora: list[Corpus]
    inputs: dict[str, int]  # corpus id -> the revision that the numbers are of
    address: str  # of a page that shows them, whatever runs come later
    portable: str  # the same, without an id that another data folder could not give again
    tables: Mapping[str, Iterable[Json]]
    table: str | None = None  # the one that is asked for
    jobs: list[JobRow] = field(default_factory=list)  # the earliest first
    finding: str = ""
    warnings: list[str] = field(default_factory=list)
    # Of a view alone:
    state: PageState | None = None
    facts: Json = field(default_factory=dict)
    shown: list[Json] = field(default_factory=list)  # the table's first rows
    sources: list[Source] = field(default_factory=list)  # of the table and of the finding

    def rows(self, limit: int | None = None) -> list[Json]:
        return _rows(self.tables, self.table, limit) if self.table else []

    def is_current(self, corpus: Corpus) -> bool:
        """Only then are its trials and its recipe those that the numbers were computed with."""
        return self.inputs[corpus.id] == corpus.revision

    @property
    def marked_title(self) -> str:
        marks = dict.fromkeys(mark for corpus in self.corpora for mark in gaze_marks(corpus))
        return self.title + f" ({', '.join(marks)})" * bool(marks)


def _rows(tables: Mapping[str, Iterable[Json]], table: str, limit: int | None) -> list[Json]:
    if table not in tables:
        raise NotFound(f"There is no table {table!r}. Choose from: {', '.join(tables)}.")
    rows: list[Json] = plain(list(islice(tables[table], limit)))
    return rows


def origin_of(session: Session, address: str, table: str | None = None) -> Origin:
    """`address` is a page's. Without a `table`, that of a view or a trial is its first."""
    path, query = urlsplit(address)[2:4]
    match list(map(unquote, path.split("/"))):
        case ["", "corpora", name, view] if view in view_kinds():
            return of_view(session, name, view, query, table)
        case ["", "corpora", name, "trials", trial_id]:
            return _of_trial(session, open_corpus(session, name), trial_id, query, table)
        case ["", "corpora", name, "trials"]:
            corpus = open_corpus(session, name)
            return _of_trial(session, corpus, _only_trial(session, corpus, query), "", table)
        case ["", "jobs", job_id]:
            origin = of_result(session, job_id, table)
            return replace(origin, address=origin.address + f"?{query}" * bool(query))
    raise GazelensError(
        "Only a corpus's views, a trial and a finished job have figures to pin or tables to export."
    )


def table_at(session: Session, address: str, table: str | None) -> Table:
    origin = origin_of(session, address, table)
    if origin.table is None:
        raise GazelensError(f"Name one of this job's tables: {', '.join(origin.tables)}.")
    return typed_table(origin.rows())


def _only_trial(session: Session, corpus: Corpus, query: str) -> str:
    given = {name: values[-1] for name, values in parse_qs(query, keep_blank_values=True).items()}
    trials = select(TrialRow.id, TrialRow.condition, TrialRow.repetition).join(ReaderRow)
    trials = trials.join(ItemRow, ItemRow.id == TrialRow.item_id).where(
        ReaderRow.corpus_id == corpus.id,
        ReaderRow.key == given.get("reader"),
        ItemRow.key == given.get("item"),
    )
    found = [
        trial_id
        for trial_id, condition, repetition in session.execute(trials)
        if given.get("condition", condition) == condition
        if given.get("repetition", str(repetition)) == str(repetition)
    ]
    if len(found) != 1:
        raise NotFound(
            f"{len(found)} trials of {corpus.name} fit this address. Name one by its reader, item, "
            "condition and repetition."
        )
    return str(found[0])


def _of_trial(
    session: Session, corpus: Corpus, trial_id: str, query: str, table: str | None
) -> Origin:
    trial = load_trial(session, corpus.id, trial_id)
    text = load_items(session, corpus.id, [trial.item])[0].text
    trials = PageState.parse(Maps(session, corpus), "trials", "").path("trials")
    which = ("reader", "item", "condition", "repetition")
    return Origin(
        f"{corpus.about.title}: a trial",
        [corpus],
        {corpus.id: corpus.revision},
        f"{trials}/{trial_id}" + f"?{query}" * bool(query),
        trials + encoded({name: [str(getattr(trial, name))] for name in which}),
        {"fixations": fixation_rows(trial, text)},
        table or "fixations",
    )


def of_view(session: Session, name: str, page: str, query: str, table: str | None) -> Origin:
    state, view = PageState.parse(Maps(session, open_corpus(session, name)), page, query).resolved()
    maps, choices, corpus, tables = state.maps, state.choices, state.maps.corpus, dict(view.tables)
    is_paged = page == "texts" and "page" in choices.model_fields_set
    if is_paged and isinstance(choices, TextsChoices):
        tables["texts"] = view_kinds()[page].with_pointer_column(
            maps, choices, texts_page(maps, choices)["rows"]
        )
    first = next(iter(tables))  # the finding rests on it
    table = table or first
    shown = _rows(tables, table, _SEARCHED_ROWS)
    # The other rows of a sensitivity table have the same sources under other choices.
    rows = [row for row in shown if table != "sensitivity" or row["choice"] == "chosen"]
    rows += _rows(tables, first, _SEARCHED_ROWS) if table != first else []
    sources = _sources_shown(state, rows)
    result = view.facts.get("result")
    jobs = _jobs_behind(session, [result, *map(str, sources)])
    corpora, inputs = _corpora_behind(session, jobs, [name])
    if not view.facts.get("stale"):  # a run's scores do not depend on the gaze; an ablation's do
        inputs[corpus.id] = corpus.revision
    elif result:
        inputs |= _revisions(session, result)
    values = _fixed_values(state, sources)
    if is_paged:
        values.setdefault("page", ["1"])
    portable = values | {"author": [view.facts["author_name"]]} if page == "steps" else values
    units = [row.get("unit") for row in rows]
    item = f" of item {values['item'][0]}" if "item" in values else ""
    return Origin(
        f"{corpus.about.title}: {view_kinds()[page].title}{item}",
        corpora,
        inputs,
        state.path(page) + encoded(values),
        state.path(page) + encoded(portable),
        tables,
        table,
        [*_annotating_jobs(session, corpus, [units, *map(str, sources)], page == "pos"), *jobs],
        view.finding,
        view.warnings,
        state,
        view.facts,
        shown,
        sources,
    )


def _sources_shown(state: PageState, rows: Sequence[Json]) -> list[Source]:
    """The reference and those that the rows name. If they name no run, the chosen one made them."""
    kind, choices, nothing = view_kinds()[state.page], state.choices, state.maps.without_items
    sources = sources_in(rows)
    names_a_run = any(source.kind == "run" for source in sources)
    if kind.runs == "chosen" and choices.run and not names_a_run:
        sources.append(choices.applied(nothing, Source.parse(choices.run)))
    if kind.follows_gaze and choices.gaze:
        reference = choices.reference(nothing).source
        # While people write, a view takes only that phase of the chosen gaze.
        phases = [s for s in sources if s.get("phase") and s.qualified(phase=None) == reference]
        sources.insert(0, next(iter(phases), reference))
    return list(dict.fromkeys(sources))


def _fixed_values(state: PageState, sources: Sequence[Source]) -> dict[str, list[str]]:
    """The page's choices, without runs that the pin does not show, and closed to later ones."""
    shown = {source.name for source in sources if source.kind == "run"}

    def is_shown(value: str) -> bool:
        return not value.startswith("run:") or Source.parse(value).name in shown

    values = {
        name: values
        for name, values in state.values.items()
        if name not in ("gaze", "run", "control") or is_shown(values[0])
    }
    if view_kinds()[state.page].runs == "all":
        ids = [run.id for run in state.maps.runs if run.id in shown]
        values["among"] = [",".join(ids) or "none"]
    return values


def of_result(session: Session, result_id: str, table: str | None) -> Origin:
    result, jobs = find_result(session, result_id), _jobs_behind(session, result_id)
    corpora, inputs = _corpora_behind(session, jobs)
    used = [parameters_of(session, job) for job in jobs]
    return Origin(
        queue.find_job(session, result.id).title,
        corpora,
        inputs,
        f"/jobs/{result.id}",
        f"/jobs/{result.id}",
        result.tables,
        table,
        [*(job for corpus in corpora for job in _annotating_jobs(session, corpus, used)), *jobs],
        " ".join(row["finding"] for row in result.tables.get("findings", [])),
        [row["warning"] for row in result.tables.get("warnings", [])],
    )


def parameters_of(session: Session, job: JobRow) -> Json:
    """An ablation's defaults depend on the runs and units that were there, so they are named."""
    if job.kind not in _ABLATED or job.status != "done":
        return job.parameters
    rows = find_result(session, job.id).tables[_ABLATED[job.kind]]
    taken = {
        name: list(dict.fromkeys(row[name] for row in rows))
        for name in ("source", "unit")
        if name in rows[0]
    }
    return job.parameters | taken


def _annotating_jobs(
    session: Session, corpus: Corpus, mentioned: object, needs_tags: bool = False
) -> list[JobRow]:
    """The latest that found the tags or the discourse units, if the numbers need those."""
    text = json.dumps(mentioned, default=str)
    needed = {"tag": needs_tags or str(integration_cost()) in text, "segment": '"edu"' in text}
    return [
        session.get_one(JobRow, result.id)
        for kind, is_needed in needed.items()
        if is_needed
        for result in results_on(session, corpus.id, kind)[:1]
    ]


def _revisions(session: Session, result_id: str) -> dict[str, int]:
    query = select(ResultInputRow.corpus_id, ResultInputRow.revision).filter_by(result_id=result_id)
    return dict(session.execute(query).all())


def _corpora_behind(
    session: Session, jobs: Sequence[JobRow], first: Sequence[str] = ()
) -> tuple[list[Corpus], dict[str, int]]:
    """Those that the jobs name, and of each the revision that the last of them used."""
    names = [*first, *(name for job in jobs for name in queue.named_corpora(job.parameters))]
    corpora = [open_corpus(session, n) for n in dict.fromkeys(names) if find_corpus(session, n)]
    inputs = {corpus.id: corpus.revision for corpus in corpora}
    for job in jobs:
        inputs |= _revisions(session, job.id)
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
        mentioned = [parameters_of(session, job) for job in jobs]
