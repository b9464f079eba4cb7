"""Beside a running job: renew its lease, publish its progress, and see who else is waiting."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from sqlalchemy import update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from gazelens.errors import DatabaseDown
from gazelens.jobs.context import Context
from gazelens.store.jobs import leases, queue
from gazelens.store.locks import clock
from gazelens.store.schema import JobRow

_BEAT_SECONDS = 1.0


@contextmanager
def heartbeat(context: Context) -> Iterator[None]:
    """For the length of the block, a thread renews the job's lease and stores its progress."""
    stopping, began = Event(), time.monotonic()

    def beat() -> None:
        while not stopping.wait(_BEAT_SECONDS) and not context.lease_lost.is_set():
            # The job itself notices if the database is down, or if its row was deleted.
            with suppress(DatabaseDown, IntegrityError):
                _renew_lease(context, time.monotonic() - began)
                _publish_notes_and_parts(context)

    thread = Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _renew_lease(context: Context, running_seconds: float) -> None:
    with context.store.write() as session:
        job = leases.renew(session, context.job.id, context.runner)
        if job is None:
            context.lease_lost.set()
            return
        status = context.status
        job.progress, job.message = status.progress, status.message
        job.seconds_left = status.seconds_left
        waiting = leases.next_ready(session, context.queues, besides=job)
        had_its_turn = running_seconds > context.store.settings.turn_seconds
        context.outranked = waiting is not None and (
            waiting.priority > job.priority or (had_its_turn and waiting.priority == job.priority)
        )


def _publish_notes_and_parts(context: Context) -> None:
    """In a separate transaction: a part must not lock its row while it waits for its parent's."""
    job = context.job
    if context.lease_lost.is_set() or (job.share is None and not context.has_notes):
        return
    with context.store.write() as session:
        context.save_notes(session)
        if job.share is not None and job.parent_id:
            _sum_progress_of_parts(session, job.parent_id)


def _sum_progress_of_parts(session: Session, job_id: str) -> None:
    parts = queue.parts_of(session, job_id)
    began = min((part.started_at for part in parts if part.started_at), default=None)
    if began is None:
        return
    share_left = sum((part.share or 0) * (1 - part.progress) for part in parts)
    share_done = sum((part.share or 0) * part.progress for part in parts)
    statuses = [part.status for part in parts]
    message = (
        f"{statuses.count('done')} of {len(parts)} parts done, {statuses.count('running')} running"
    )
    seconds = (clock(session) - began).total_seconds()
    session.execute(
        update(JobRow)
        .filter_by(id=job_id, status="running", runner=None)
        .values(
            progress=max(0, 1 - share_left),
            message=message,
            seconds_left=share_left * seconds / share_done if share_done else None,
        )
    )
