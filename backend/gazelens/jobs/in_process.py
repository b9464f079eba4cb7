"""Run a job in this process, as the command line and the Python API do."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.jobs.context import Status
from gazelens.jobs.kind import Parameters, enqueue
from gazelens.jobs.runner import execute
from gazelens.store.database import Store
from gazelens.store.jobs import leases, queue
from gazelens.store.jobs.results import find_result
from gazelens.store.schema import JobRow, new_id
from gazelens.tables import Json

Submit = Callable[[Session], JobRow]


def checked(parameters: Parameters) -> Submit:
    def submit(session: Session) -> JobRow:
        parameters.check(session)
        return enqueue(session, parameters)

    return submit


def _own_turns(store: Store, job: JobRow, runner: str) -> Iterator[JobRow]:
    """A job, if it is claimed already; then the children that it waits for, and itself again."""
    if job.runner == runner:
        yield job
    while True:
        with store.write() as session:
            leases.release_abandoned(session)
            family = queue.family(session, queue.find_job(session, job.id))
            if family[0].status not in queue.ACTIVE:
                return
            ready = queue.ready(queue.QUEUES).where(JobRow.id.in_([kin.id for kin in family]))
            if step := session.scalar(ready.limit(1)):
                leases.claim(session, step, runner)
        if step:
            yield step
        else:
            time.sleep(1)  # a server's workers have the rest


def run_to_end(
    store: Store, submit: Submit, watch: Callable[[JobRow, Status], None]
) -> tuple[JobRow, Json]:
    """The job as it ended, and its tables. A KeyboardInterrupt cancels it.

    It is claimed as it is queued, so that a server's worker does not take it.
    """
    runner = new_id()
    with store.write() as session:
        job = submit(session)
        if not queue.prerequisites(session, job):
            leases.claim(session, job, runner)
    try:
        for step in _own_turns(store, job, runner):
            execute(store, step, runner, watcher=partial(watch, step))
    except KeyboardInterrupt:
        with store.write() as session:
            queue.cancel(session, queue.find_job(session, job.id))
    with store.read() as session:
        job = queue.find_job(session, job.id)
        return job, find_result(session, job.id).tables if job.status == "done" else {}


def require_done(job: JobRow) -> None:
    if job.status != "done":
        raise GazelensError(job.error or f"Stopped. `gazelens retry {job.id}` goes on from here.")
