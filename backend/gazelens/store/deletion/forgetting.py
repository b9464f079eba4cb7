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
_ITEM_VARIABLES = (SOURCE_ID, "condition", "cond", "split", "article", "right_choice")
_PIN_PROSE = ("steps", "methods", "references")  # these name every reader's file
_PIN_DRAWINGS = ("picture", "latex", "address")


def shows_readers(session: Session, job: JobRow, traces: Traces) -> bool:
    """Whether a job or pin shows or lists the deleted readers, and so must be deleted whole."""
    if job.kind in _KINDS_THAT_STAY:
        return False
    result = session.get(ResultRow, job.id)
    if job.kind == PIN:
        return result is not None and _pin_shows_readers(result.tables, traces)
    checkpoints = session.scalars(select(CheckpointRow.value).filter_by(job_id=job.id)).all()
    return traces.occur_in([job.parameters, result and result.tables, list(checkpoints)])


def _pin_shows_readers(tables: Json, traces: Traces) -> bool:
    pin = tables["pin"][0]
    if traces.keys and urlsplit(pin["address"]).path.endswith("/readers"):
        return True  # in its pictures, a reader's number cannot be told from any other
    shown = [rows for name, rows in tables.items() if name not in _PIN_PROSE]
    return traces.occur_in(shown) or traces.drawn_in(pin.get("picture") or "")


def forget_in_jobs(session: Session, jobs: Sequence[JobRow], traces: Traces) -> None:
    """Blank the readers' names in jobs that stay, with their logs and results, and restart those
    that are running."""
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
            result.tables = _tables_without_readers(job.kind, result.tables, traces)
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


def _tables_without_readers(kind: str, tables: Json, traces: Traces) -> Json:
    if kind == PIN:
        pin = tables["pin"][0]
        drawings = {field: pin[field] for field in _PIN_DRAWINGS if field in pin}
        blanked: Json = traces.blank_sentences(tables)
        return blanked | {"pin": [blanked["pin"][0] | drawings]}
    cleaned = {}
    for name, rows in tables.items():
        cleaned[name] = rows
        if kind in _KINDS_THAT_STAY:
            cleaned[name] = [row for row in rows if not traces.occur_in(row)]
        if kind in ("import", "add-corpus") or name in _TABLES_OF_SENTENCES:
            cleaned[name] = traces.blank_sentences(cleaned[name])
    return cleaned


def forget_in_corpus(session: Session, corpus_id: str, traces: Traces) -> None:
    """Take the readers' names and responses out of a corpus's reports, file names and items."""
    for row in import_rows(session, corpus_id):
        suspects = [trial for trial in row.report["suspect_trials"] if not traces.occur_in(trial)]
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
    values = map(str, variables.values())
    if any(value in traces.keys and traces.named_in(value) for value in values):
        return {
            name: value for name, value in variables.items() if name.casefold() in _ITEM_VARIABLES
        }
    entries = str(variables.get(UNRECORDED, "")).split()
    others = [entry for entry in entries if entry.partition("=")[0] not in traces.keys]
    return {**variables, UNRECORDED: " ".join(others)} if others != entries else dict(variables)
