"""How a runner takes a job and keeps it: by a lease that it must renew.

A runner that has lost its lease can store nothing more, so it is harmless for one to linger.
"""

import logging
from collections.abc import Collection, Sequence
from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from gazelens.store.jobs import queue
from gazelens.store.jobs.job_logs import note
from gazelens.store.jobs.requests import fail_unanswered
from gazelens.store.locks import ROW_LOCK, clock, is_postgresql, is_writing, lock_queue
from gazelens.store.schema import JobRow

MAX_CRASHES = 3


def lease(session: Session) -> timedelta:
    """How long a lease lasts without being renewed."""
    return timedelta(seconds=session.info["settings"].lease_seconds)


def next_ready(
    session: Session, queues: Collection[str], besides: JobRow | None = None
) -> JobRow | None:
    """The job whose turn it is in these queues, if any.

    `besides` is a running job; its siblings count only if they have a higher priority.
    """
    query = queue.ready(queues)
    if besides and besides.parent_id:
        unrelated = JobRow.parent_id.is_distinct_from(besides.parent_id)
        query = query.where(unrelated | (JobRow.priority > besides.priority))
    return session.scalar(query.limit(1))


def abandoned(session: Session) -> Sequence[JobRow]:
    """The running jobs whose lease has expired."""
    query = select(JobRow).where(JobRow.status == "running", JobRow.lease_until < clock(session))
    if is_postgresql(session):  # nobody could renew while it was down
        query = query.where(func.pg_postmaster_start_time() + lease(session) < func.now())
    if is_writing(session):
        query = query.with_for_update(key_share=True)
    return session.scalars(query).all()


def release_abandoned(session: Session) -> None:
    """Release every job whose lease has expired, counting a crash for each."""
    lock_queue(session)
    for job in abandoned(session):
        if job in session:  # a part is deleted when another part of its job fails for good
            release(session, job, "its machine or process stopped answering")


def claim_next(session: Session, runner: str, queues: Collection[str]) -> JobRow | None:
    """Claim the next job in these queues for a runner; None if none is ready."""
    release_abandoned(session)
    job = next_ready(session, queues)
    if job:
        claim(session, job, runner)
    return job


def claim(session: Session, job: JobRow, runner: str) -> None:
    """Mark a job as running, and give this runner its lease."""
    moment = clock(session)
    job.status, job.runner, job.lease_until = "running", runner, moment + lease(session)
    job.started_at = job.started_at or moment
    if job.share is not None:
        queue.move_to_back(session, job)


def holds(session: Session, job_id: str, runner: str) -> bool:
    """Whether this runner still has the job. It neither locks the job nor renews the lease."""
    query = select(JobRow.id).filter_by(id=job_id, status="running", runner=runner)
    return session.scalar(query) is not None


def renew(session: Session, job_id: str, runner: str) -> JobRow | None:
    """The job, locked and with its lease renewed, or None if this runner no longer has it."""
    job = session.get(JobRow, job_id, with_for_update=ROW_LOCK, populate_existing=True)
    if job is None or job.status != "running" or job.runner != runner:
        return None
    job.lease_until = clock(session) + lease(session)
    return job


def release(session: Session, job: JobRow, crash: str | None = None) -> None:
    """Put a job back into the queue, or fail it after MAX_CRASHES crashes.

    `crash` says how its worker died; None means that the worker was stopped on purpose.
    """
    if crash is None:
        note(session, job, "Its worker was stopped; it goes on with the next one")
    else:
        job.crashes += 1
        note(session, job, f"The worker died: {crash}", logging.WARNING)
    if job.crashes < MAX_CRASHES:
        queue.end(job, "queued")
        return
    queue.fail(
        session,
        job,
        f"The worker died {job.crashes} times during this job; the last time, {crash}. Most often "
        "the system has run out of memory: close other programs or choose a smaller model, then "
        "retry.",
    )


def release_runner(session: Session, runner: str, crash: str | None = None) -> None:
    """Release a runner's jobs. A worker's id stands for all its runners, whose names begin with
    it."""
    lock_queue(session)
    if crash and fail_unanswered(session, runner.split()[0]):
        crash = None  # a user's request was running, so the job is not to blame
    query = select(JobRow).where(JobRow.status == "running", JobRow.runner.startswith(runner))
    for job in session.scalars(query).all():
        release(session, job, crash)
