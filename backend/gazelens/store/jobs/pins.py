"""What users have pinned for their reports. A pin is a result that needed no worker."""

from collections.abc import Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError, NotFound
from gazelens.store.accounts.access import access_of
from gazelens.store.deletion.deleting import delete_jobs
from gazelens.store.jobs.queue import PIN
from gazelens.store.jobs.results import Result, record
from gazelens.store.locks import lock_queue
from gazelens.store.schema import CorpusRow, JobRow

MAX_PINS = 100


def user_pins(session: Session) -> Sequence[JobRow]:
    """The user's pins, oldest first, without those on a corpus that they no longer see."""
    access = access_of(session)
    query = select(JobRow).filter_by(kind=PIN, owner_id=access.user_id).where(access.jobs())
    return session.scalars(query.order_by(JobRow.created_at)).all()


def save_pin(
    session: Session, title: str, tables: Mapping[str, object], inputs: Mapping[str, int]
) -> JobRow:
    """Store a pin for the user. `inputs` gives the revision of each of its corpora, by id."""
    lock_queue(session)
    if len(user_pins(session)) >= MAX_PINS:
        raise GazelensError(f"A report holds {MAX_PINS} pins. Export it, and remove some.")
    if not all(session.get(CorpusRow, corpus_id) for corpus_id in inputs):
        raise NotFound("Its corpus has been deleted meanwhile.")
    job = JobRow(kind=PIN, title=title, parameters={}, owner_id=access_of(session).user_id)
    record(session, job, Result(tables, inputs))
    return job


def delete_pin(session: Session, pin_id: str) -> None:
    """Delete one of the user's pins; raises NotFound for any other id."""
    if pin_id not in [pin.id for pin in user_pins(session)]:
        raise NotFound(f"Your report has no pin {pin_id!r}.")
    delete_jobs(session, [pin_id])
