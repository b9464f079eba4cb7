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
def beating(context: Context) -> Iterator[None]:
    over, began = Event(), time.monotonic()

    def beat() -> None:
        while not over.wait(_BEAT_SECONDS) and not context.lost.is_set():
            # The job meets a database that is down by itself, and one that was deleted too.
            with suppress(DatabaseDown, IntegrityError):
                _renew(context, time.monotonic() - began)
                _publish(context)

    heart = Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield
    finally:
        over.set()
        heart.join()


def _renew(context: Context, seconds: float) -> None:
    with context.store.write() as session:
        job = leases.held(session, context.job.id, context.runner)
        if job is None:
            context.lost.set()
            return
        status = context.status
        job.progress, job.message = status.progress, status.message
        job.seconds_left = status.seconds_left
        waiting = leases.next_ready(session, context.queues, besides=job)
        had_its_turn = seconds > context.store.settings.turn_seconds
        context.outranked = waiting is not None and (
            waiting.priority > job.priority or (had_its_turn and waiting.priority == job.priority)
        )


def _publish(context: Context) -> None:
    """Apart from the renewal: a part must not hold its own row while it waits for its whole's."""
    job = context.job
    if context.lost.is_set() or (job.share is None and not context.has_notes):
        return
    with context.store.write() as session:
        context.save_notes(session)
        if job.share is not None and job.parent_id:
            _sum_parts(session, job.parent_id)


def _sum_parts(session: Session, job_id: str) -> None:
    parts = queue.parts_of(session, job_id)
    began = min((part.started_at for part in parts if part.started_at), default=None)
    if began is None:
        return
    left = sum((part.share or 0) * (1 - part.progress) for part in parts)
    done = sum((part.share or 0) * part.progress for part in parts)
    statuses = [part.status for part in parts]
    message = (
        f"{statuses.count('done')} of {len(parts)} parts done, {statuses.count('running')} running"
    )
    seconds = (clock(session) - began).total_seconds()
    session.execute(
        update(JobRow)
        .filter_by(id=job_id, status="running", runner=None)
        .values(
            progress=max(0, 1 - left),
            message=message,
            seconds_left=left * seconds / done if done else None,
        )
    )
