"""Interactive requests: short work for which someone is waiting, such as one sentence's map.

They are no jobs. The web process adds a row, a worker takes it and writes the answer into it, and
the web process reads and deletes it. Deleting the row early is what cancels the work.
"""

from datetime import timedelta

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from gazelens.errors import TooManyAttempts
from gazelens.store.accounts.access import access_of
from gazelens.store.locks import clock, lock
from gazelens.store.schema import RequestRow
from gazelens.tables import Json

LONGEST_WAIT = timedelta(minutes=15)  # a first use downloads the model
MAX_OPEN = 8  # for one user
_WAITING = select(RequestRow.id).filter_by(worker_id=None).order_by(RequestRow.created_at).limit(1)


def _of_user(session: Session) -> ColumnElement[bool]:
    return RequestRow.owner_id.is_not_distinct_from(access_of(session).user_id)


def add_request(session: Session, kind: str, parameters: Json, slot: str | None) -> str:
    """Queue a request of the session's user, in place of theirs in that slot. Returns its id."""
    lock(session, "requests")
    if slot:
        session.execute(delete(RequestRow).where(_of_user(session), RequestRow.slot == slot))
    if session.execute(select(func.count()).where(_of_user(session))).scalar_one() >= MAX_OPEN:
        raise TooManyAttempts(f"You are waiting for {MAX_OPEN} answers. Ask again after those.")
    row = RequestRow(kind=kind, parameters=parameters, slot=slot, created_at=clock(session))
    row.owner_id = access_of(session).user_id
    session.add(row)
    session.flush()
    return row.id


def request_in_slot(session: Session, slot: str | None) -> RequestRow | None:
    """The open request of the session's user in that slot; with None, one that has no slot."""
    return session.scalar(select(RequestRow).where(_of_user(session), RequestRow.slot == slot))


def has_waiting(session: Session) -> bool:
    """Whether any request waits for a worker. Asking needs no write lock."""
    return session.scalar(_WAITING) is not None


def claim_request(session: Session, worker_id: str) -> RequestRow | None:
    """Give the oldest waiting request to this worker."""
    lock(session, "requests")
    request_id = session.scalar(_WAITING)
    if request_id is None:
        return None
    claim = update(RequestRow).filter_by(id=request_id).values(worker_id=worker_id)
    return session.scalar(claim.returning(RequestRow))


def update_request(session: Session, request_id: str, **columns: object) -> bool:
    """Store its progress, answer or error. False if nobody waits for it any more."""
    change = update(RequestRow).filter_by(id=request_id).values(**columns)
    return session.scalar(change.returning(RequestRow.id)) is not None


def fail_unanswered(session: Session, worker_id: str) -> bool:
    """Tell those who wait for this worker that its process has died. Returns whether any did."""
    error = "The worker died, most likely for lack of memory. Choose a smaller model."
    unanswered = update(RequestRow).filter_by(worker_id=worker_id, answer=None, error=None)
    return bool(session.scalars(unanswered.values(error=error).returning(RequestRow.id)).all())


def remove_request(session: Session, request_id: str) -> None:
    """Forget it, with its text and its answer. A worker that has it stops at its next batch."""
    session.execute(delete(RequestRow).filter_by(id=request_id))


def abandoned_requests(session: Session) -> list[str]:
    """The ids of those that a killed web process left behind."""
    too_old = RequestRow.created_at < clock(session) - LONGEST_WAIT
    return list(session.scalars(select(RequestRow.id).where(too_old)))
