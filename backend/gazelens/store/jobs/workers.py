"""The workers' heartbeats: who is alive, which queues they serve, and what they run."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from gazelens.store.jobs.leases import lease
from gazelens.store.jobs.queue import QUEUES
from gazelens.store.locks import clock, lock
from gazelens.store.schema import JobRow, WorkerRow


def report(session: Session, worker: WorkerRow) -> None:
    """Store a worker's heartbeat, and drop the workers that have been silent for a day."""
    lock(session, f"worker {worker.id}")
    worker.seen_at = clock(session)
    session.merge(worker)
    session.execute(delete(WorkerRow).where(WorkerRow.seen_at < worker.seen_at - timedelta(days=1)))


def report_problem(session: Session, worker_id: str, problem: str | None) -> None:
    """Record why a worker cannot take jobs; None clears that."""
    session.execute(update(WorkerRow).filter_by(id=worker_id).values(problem=problem))


def forget(session: Session, worker_id: str) -> None:
    """Remove a worker that has stopped."""
    lock(session, f"worker {worker_id}")
    session.execute(delete(WorkerRow).filter_by(id=worker_id))


def live_workers(session: Session) -> Sequence[WorkerRow]:
    """The workers whose last heartbeat is younger than a lease, in the order of their names."""
    query = select(WorkerRow).where(WorkerRow.seen_at > clock(session) - lease(session))
    return session.scalars(query.order_by(WorkerRow.name)).all()


def serving(session: Session, queue: str) -> list[WorkerRow]:
    """The live workers that can take jobs from this queue."""
    workers = live_workers(session)
    return [worker for worker in workers if queue in worker.queues and not worker.problem]


def unserved_queues(session: Session) -> list[str]:
    """The queues from which no live worker can take jobs."""
    return [queue for queue in QUEUES if not serving(session, queue)]


def name_of(session: Session, runner: str) -> str | None:
    """The name of a runner's worker; None for a runner without one, such as `gazelens run`."""
    return session.scalar(select(WorkerRow.name).filter_by(id=runner.split()[0]))


def current_job(session: Session, worker: WorkerRow) -> JobRow | None:
    """The job that a worker is running, whoever owns it; for a part, its parent."""
    query = select(JobRow).where(JobRow.status == "running", JobRow.runner.startswith(worker.id))
    job = session.scalar(query.limit(1))
    return session.get(JobRow, job.parent_id) if job and job.share is not None else job
