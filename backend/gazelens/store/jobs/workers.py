"""The workers that have been heard from."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from gazelens.store.jobs.leases import lease
from gazelens.store.jobs.queue import QUEUES
from gazelens.store.locks import clock, lock
from gazelens.store.schema import JobRow, WorkerRow


def report(session: Session, worker: WorkerRow) -> None:
    lock(session, f"worker {worker.id}")
    worker.seen_at = clock(session)
    session.merge(worker)
    session.execute(delete(WorkerRow).where(WorkerRow.seen_at < worker.seen_at - timedelta(days=1)))


def report_problem(session: Session, worker_id: str, problem: str | None) -> None:
    session.execute(update(WorkerRow).filter_by(id=worker_id).values(problem=problem))


def forget(session: Session, worker_id: str) -> None:
    lock(session, f"worker {worker_id}")
    session.execute(delete(WorkerRow).filter_by(id=worker_id))


def live_workers(session: Session) -> Sequence[WorkerRow]:
    query = select(WorkerRow).where(WorkerRow.seen_at > clock(session) - lease(session))
    return session.scalars(query.order_by(WorkerRow.name)).all()


def serving(session: Session, queue: str) -> list[WorkerRow]:
    return [each for each in live_workers(session) if queue in each.queues and not each.problem]


def unserved_queues(session: Session) -> list[str]:
    return [queue for queue in QUEUES if not serving(session, queue)]


def name_of(session: Session, runner: str) -> str | None:
    """None for a runner that is no worker, such as `gazelens run`."""
    return session.scalar(select(WorkerRow.name).filter_by(id=runner.split()[0]))


def current_job(session: Session, worker: WorkerRow) -> JobRow | None:
    """Whoever's it is; for a part, its whole."""
    query = select(JobRow).where(JobRow.status == "running", JobRow.runner.startswith(worker.id))
    job = session.scalar(query.limit(1))
    return session.get(JobRow, job.parent_id) if job and job.share is not None else job
