"""Take deleted readers out of everything that was made from their corpus.

What shows or lists them is deleted whole, since without their rows it would state numbers that it
no longer holds. The reports of imports and cleanings, and runs, only lose those rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from gazelens.formats.contents import SOURCE_ID, UNRECORDED
from gazelens.logs import blank_log_lines
from gazelens.store.deletion.traces import Traces
from gazelens.store.imports.datasets import import_rows
from gazelens.store.imports.statements import change_items
from gazelens.store.jobs import leases
from gazelens.store.jobs.queue import ACTIVE, PIN
from gazelens.store.schema import CheckpointRow, ItemRow, JobLogRow, JobRow, ResultRow, StatementRow
from gazelens.tables import Json

_KINDS_THAT_STAY = ("import", "add-corpus", "process", "attribute")
_TABLES_OF_SENTENCES = ("warnings", "findings")
_OF_THE_ITEM = (SOURCE_ID, "condition", "cond", "split", "article", "right_choice")
_PIN_PROSE = ("steps", "methods", "references")  # these name every reader's file
_PIN_DRAWINGS = ("picture", "latex", "address")


def shows_them(session: Session, job: JobRow, traces: Traces) -> bool:
    if job.kind in _KINDS_THAT_STAY:
        return False
    result = session.get(ResultRow, job.id)
    if job.kind == PIN:
        return result is not None and _pin_shows_them(result.tables, traces)
    pieces = session.scalars(select(CheckpointRow.value).filter_by(job_id=job.id)).all()
    return traces.held_by([job.parameters, result and result.tables, list(pieces)])


def _pin_shows_them(tables: Json, traces: Traces) -> bool:
    pin = tables["pin"][0]
    if traces.keys and urlsplit(pin["address"]).path.endswith("/readers"):
        return True  # in its pictures, a reader's number cannot be told from any other
    shown = [rows for name, rows in tables.items() if name not in _PIN_PROSE]
    return traces.held_by(shown) or traces.drawn_in(pin.get("picture") or "")


def forget_in_jobs(session: Session, jobs: Sequence[JobRow], traces: Traces) -> None:
    """These jobs stay."""
    for job in jobs:
        if job.runner:  # it has their data in memory, and would store it
            leases.release(session, job)
        job.title, job.message = traces.blank(job.title), traces.blank(job.message)
        job.error = job.error and traces.blank(job.error)
        if job.kind == "import" and job.status not in ACTIVE:
            job.parameters = _without_file_names(job.parameters, traces)
        for line in session.scalars(select(JobLogRow).filter_by(job_id=job.id)):
            line.message = traces.blank(line.message)
        if result := session.get(ResultRow, job.id):
            result.tables = _tables_without_them(job.kind, result.tables, traces)
            if job.kind == "import":
                result.parameters = _without_file_names(result.parameters, traces)
    blank_log_lines(
        session.info["settings"],
        lambda entry: traces.named_in(f"{entry.get('message')} {entry.get('traceback')}"),
    )


def _without_file_names(parameters: Json, traces: Traces) -> Json:
    files = [
        file | {field: traces.blank(file[field]) for field in ("name", "path") if field in file}
        for file in parameters.get("files", [])
    ]
    return {**parameters, "files": files}


def _tables_without_them(kind: str, tables: Json, traces: Traces) -> Json:
    if kind == PIN:
        pin = tables["pin"][0]
        drawings = {field: pin[field] for field in _PIN_DRAWINGS if field in pin}
        blanked: Json = traces.blank_sentences(tables)
        return blanked | {"pin": [blanked["pin"][0] | drawings]}
    found = {}
    for name, rows in tables.items():
        found[name] = rows
        if kind in _KINDS_THAT_STAY:
            found[name] = [row for row in rows if not traces.held_by(row)]
        if kind in ("import", "add-corpus") or name in _TABLES_OF_SENTENCES:
            found[name] = traces.blank_sentences(found[name])
    return found


def forget_in_corpus(session: Session, corpus_id: str, traces: Traces) -> None:
    for row in import_rows(session, corpus_id):
        suspects = [each for each in row.report["suspect_trials"] if not traces.held_by(each)]
        row.report = traces.blank_sentences({**row.report, "suspect_trials": suspects})
    import_ids = [row.id for row in import_rows(session, corpus_id)]
    files = select(StatementRow.file).where(StatementRow.import_id.in_(import_ids)).distinct()
    for name in session.scalars(files).all():
        if traces.named_in(name):
            named = (StatementRow.import_id.in_(import_ids), StatementRow.file == name)
            session.execute(update(StatementRow).where(*named).values(file=traces.blank(name)))
    for item in session.scalars(select(ItemRow).filter_by(corpus_id=corpus_id)):
        item.variables = _without_their_responses(item.variables, traces)
    change_items(
        session,
        import_ids,
        lambda item: replace(item, variables=_without_their_responses(item.variables, traces)),
    )


def _without_their_responses(variables: Mapping[str, Any], traces: Traces) -> Json:
    """A table of texts may be one reader's results, with their name and answers on each row."""
    if any(
        value in traces.keys and traces.named_in(value) for value in map(str, variables.values())
    ):
        return {name: value for name, value in variables.items() if name.casefold() in _OF_THE_ITEM}
    entries = str(variables.get(UNRECORDED, "")).split()
    others = [entry for entry in entries if entry.partition("=")[0] not in traces.keys]
    return {**variables, UNRECORDED: " ".join(others)} if others != entries else dict(variables)
