"""The jobs table, which is the truth about what runs where.

A job is queued, running, done, failed or cancelled. Every write of a job checks that its runner
still holds it (see `leases`), so cancelling is only a change of status.

A job can split into parts, which several workers share. It then counts as running, with no runner,
and is queued again when its last part is done. Parts live only that long, and users never see them.

A job can also wait for its own children. It goes on once they have all ended, well or not.
"""

import logging
from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import ColumnElement, Select, delete, exists, func, select, update
from sqlalchemy.orm import Session, aliased, defer

from gazelens.errors import GazelensError, NotFound
from gazelens.store.accounts.access import access_of
from gazelens.store.jobs.job_logs import note
from gazelens.store.locks import clock, is_writing, lock_queue
from gazelens.store.schema import JobInputRow, JobRow, PrerequisiteRow, now
from gazelens.tables import Json
from gazelens.wording import count

ACTIVE = ("queued", "running")
QUEUES = ("gpu", "cpu")
# The parameters that hold a corpus's name, or a list of them.
CORPUS_KEYS: tuple[str, ...] = ("corpus", "data", "treebank", "dictionary", "signal", "texts")
CORPUS_KEYS += ("other", "other_treebank", "other_dictionary")
PIN = "pin"  # the kind of a pin's job, which only the report lists
IS_PART = JobRow.share.is_not(None)


def named_corpora(parameters: Json) -> list[str]:
    """The corpora that a job's parameters name, in the order in which they are locked."""
    names: list[object] = []
    for key in CORPUS_KEYS:
        value = parameters.get(key)
        names += value if isinstance(value, list) else [value]
    return sorted({name for name in names if isinstance(name, str)})


def _visible(session: Session) -> Select[JobRow]:
    return select(JobRow).where(~IS_PART, access_of(session).jobs())


def find_job(session: Session, job_id: str, hidden_too: bool = False) -> JobRow:
    """A job that the user sees, or with `hidden_too` anybody's; raises NotFound otherwise.

    A writing session locks the queue, so that the job can be cancelled or retried.
    """
    if is_writing(session):
        lock_queue(session)
    query = select(JobRow).where(~IS_PART) if hidden_too else _visible(session)
    job = session.scalar(query.where(JobRow.id == job_id))
    if job is None:
        raise NotFound(f"There is no job {job_id!r}. `gazelens jobs` lists them.")
    return job


def recent_jobs(session: Session, limit: int = 100) -> Sequence[JobRow]:
    """The latest jobs that the user sees, newest first and without pins."""
    query = _visible(session).where(JobRow.kind != PIN).order_by(JobRow.created_at.desc())
    return session.scalars(query.limit(limit)).all()


def jobs_with_status(session: Session, statuses: Collection[str]) -> Sequence[JobRow]:
    """The jobs in any of these states that the user sees, oldest first."""
    query = _visible(session).where(JobRow.status.in_(statuses))
    return session.scalars(query.order_by(JobRow.created_at)).all()


def hidden_active_jobs(session: Session) -> Sequence[JobRow]:
    """Others' private jobs, which take turns with the user's. Show nothing of what they are."""
    query = select(JobRow).where(~IS_PART, JobRow.status.in_(ACTIVE), ~access_of(session).jobs())
    return session.scalars(query.order_by(JobRow.created_at)).all()


def latest_job(session: Session, kind: str) -> JobRow | None:
    """The newest job of this kind that the user sees, if any."""
    query = _visible(session).where(JobRow.kind == kind).order_by(JobRow.created_at.desc())
    return session.scalar(query.limit(1))


def family(session: Session, job: JobRow) -> list[JobRow]:
    """A job and those of its descendants that the user sees, each before its children."""
    query = _visible(session).where(JobRow.parent_id == job.id).order_by(JobRow.created_at)
    jobs = [job]
    for child in session.scalars(query).all():
        jobs += family(session, child)
    return jobs


def add_job(session: Session, job: JobRow, after: Sequence[str] = ()) -> None:
    """Insert a job, which waits for the jobs whose ids are in `after`."""
    job.created_at = clock(session)
    session.add(job)
    session.flush()
    session.add_all(PrerequisiteRow(job_id=job.id, after_id=after_id) for after_id in after)


def add_inputs(session: Session, job_id: str, corpus_ids: Iterable[str]) -> None:
    """Record that a job works on these corpora, which makes it as private as they are."""
    for corpus_id in corpus_ids:
        session.merge(JobInputRow(job_id=job_id, corpus_id=corpus_id))


def prerequisites(session: Session, job: JobRow) -> Sequence[JobRow]:
    """The jobs that this one still waits for."""
    query = _visible(session).join(PrerequisiteRow, PrerequisiteRow.after_id == JobRow.id)
    return session.scalars(
        query.where(PrerequisiteRow.job_id == job.id, JobRow.status != "done")
    ).all()


def _followers(session: Session, job: JobRow) -> Sequence[JobRow]:
    """A job's children, and the jobs other than its parent that wait for it."""
    waiting = select(PrerequisiteRow.job_id).where(PrerequisiteRow.after_id == job.id)
    query = select(JobRow).where(JobRow.id.in_(waiting) | (JobRow.parent_id == job.id))
    return [follower for follower in session.scalars(query) if follower.id != job.parent_id]


def ready(queues: Collection[str]) -> Select[JobRow]:
    """A query for the jobs that could start, in the order of their turns."""
    prerequisite = aliased(JobRow)
    waits = exists().where(
        PrerequisiteRow.job_id == JobRow.id,
        PrerequisiteRow.after_id == prerequisite.id,
        prerequisite.status != "done",
        prerequisite.parent_id.is_distinct_from(JobRow.id) | prerequisite.status.in_(ACTIVE),
    )
    turn = func.coalesce(JobRow.turn_at, JobRow.created_at)
    return (
        select(JobRow)
        .where(JobRow.status == "queued", JobRow.queue.in_(queues), ~waits)
        .order_by(JobRow.priority.desc(), turn, JobRow.share.desc(), JobRow.created_at)
    )


def parts_of(session: Session, job_id: str) -> Sequence[JobRow]:
    """The parts that a job is split into. Their parameters are loaded only on access."""
    query = select(JobRow).where(IS_PART, JobRow.parent_id == job_id)
    return session.scalars(query.options(defer(JobRow.parameters))).all()


def move_to_back(session: Session, job: JobRow) -> None:
    """Move a job to the back of the queue. A part takes the job's other parts along, so that a job
    in many parts has no more turns than any other."""
    job.turn_at = clock(session)
    if job.share is not None:
        waiting = update(JobRow).filter_by(parent_id=job.parent_id, status="queued")
        session.execute(waiting.where(IS_PART).values(turn_at=job.turn_at))


def end(job: JobRow, status: str, error: str | None = None) -> None:
    """Take a job from its runner, and give it this status."""
    job.status, job.error = status, error
    job.runner = job.lease_until = job.seconds_left = None
    job.finished_at = None if status == "queued" else now()


def split(session: Session, job: JobRow, parts: Sequence[JobRow]) -> None:
    """Queue the parts of a running job, which waits without a runner until they are done."""
    for part in parts:
        part.parent_id, part.owner_id = job.id, job.owner_id
        part.queue, part.priority = job.queue, job.priority
        part.turn_at = job.turn_at or job.created_at
    session.add_all(parts)
    job.runner = job.lease_until = job.seconds_left = None
    job.message = f"Split into {len(parts)} parts"
    note(session, job, f"{job.message}, for several workers to share")


def wait_for(session: Session, job: JobRow, children: Sequence[JobRow]) -> None:
    """Queue a job again, to go on once these children have ended."""
    session.add_all(PrerequisiteRow(job_id=job.id, after_id=child.id) for child in children)
    end(job, "queued")
    note(session, job, f"Waiting for {count(len(children), 'job')} of its own")


def finish(session: Session, job: JobRow, message: str) -> None:
    """Mark a job as done. The last part to finish puts its parent back into the queue."""
    end(job, "done")
    job.progress, job.message = 1.0, message
    note(session, job, f"Done: {message}" if message else "Done")
    if job.share is not None and job.parent_id:
        move_to_back(session, job)
        if all(part.status == "done" for part in parts_of(session, job.parent_id)):
            _drop_parts(session, job.parent_id)
            end(session.get_one(JobRow, job.parent_id), "queued")


def _drop_parts(session: Session, job_id: str) -> None:
    session.execute(delete(JobRow).where(IS_PART, JobRow.parent_id == job_id))


def fail(session: Session, job: JobRow, error: str) -> None:
    """Mark a job as failed, or a part's parent. The jobs that wait for it are cancelled, and are
    queued again with its retry."""
    if job.share is not None:
        job = session.get_one(JobRow, job.parent_id)
    end(job, "failed", error)
    note(session, job, f"Failed: {error}", logging.ERROR)
    cancel(session, job)


def cancel(session: Session, job: JobRow) -> None:
    """Cancel a job, its children and the jobs that wait for it. What it has stored is kept for a
    retry."""
    was_done = job.status == "done"
    if job.status in ACTIVE:
        end(job, "cancelled")
        note(session, job, _with_user_name(session, "Cancelled"))
    _drop_parts(session, job.id)
    for follower in _followers(session, job):
        if follower.parent_id == job.id or not was_done:
            cancel(session, follower)


def cancel_all(session: Session, condition: ColumnElement[bool]) -> None:
    """Cancel every active job that meets this SQL condition, whoever owns it."""
    lock_queue(session)
    for job in session.scalars(
        select(JobRow).where(condition, ~IS_PART, JobRow.status.in_(ACTIVE))
    ).all():
        cancel(session, job)


def retry(session: Session, job: JobRow) -> None:
    """Queue a stopped job again, with what it waits for and what was stopped along with it."""
    stopped = [
        relative for relative in family(session, job) if relative.status in ("failed", "cancelled")
    ]
    if not stopped:
        raise GazelensError(f"This job is {job.status}; only a failed or cancelled one is retried.")
    while stopped:
        job = stopped.pop()
        if job.status in ("failed", "cancelled"):
            job.crashes = 0
            # One from the command line must not keep the operator's rights when a user retries it.
            job.owner_id = job.owner_id or access_of(session).user_id
            end(job, "queued")
            move_to_back(session, job)
            note(session, job, _with_user_name(session, "Queued again"))
            stopped += prerequisites(session, job)
            if job.parent_id and session.get(PrerequisiteRow, (job.parent_id, job.id)):
                _await_again(session, session.get_one(JobRow, job.parent_id))
            stopped += [
                follower for follower in _followers(session, job) if follower.status == "cancelled"
            ]


def _await_again(session: Session, parent: JobRow) -> None:
    if parent.status == "failed":
        end(parent, "queued")
        note(session, parent, "Queued again, since one of its jobs was")


def _with_user_name(session: Session, action: str) -> str:
    name = access_of(session).name
    return f"{action} by {name}" if name else action
