"""Run a job in this process, as the command line and the Python API do."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from gazelens.tables import AnyRow

Submit = Callable[[Session], JobRow]  # queues a job, or queues an old one again
ResultTables = Mapping[str, Sequence[AnyRow]]


def submitter(parameters: Parameters) -> Submit:
    """A `Submit` that checks these parameters and queues their job."""

    def submit(session: Session) -> JobRow:
        parameters.check(session)
        return enqueue(session, parameters)

    return submit


def _claimed_jobs(store: Store, job: JobRow, runner: str) -> Iterator[JobRow]:
    """The jobs for this runner to execute in turn, until `job` has ended.

    That is `job` if it is claimed already, then the children that it waits for, and `job` again.
    """
    if job.runner == runner:
        yield job
    while True:
        with store.write() as session:
            leases.release_abandoned(session)
            family = queue.family(session, queue.find_job(session, job.id))
            if family[0].status not in queue.ACTIVE:
                return
            ready = queue.ready(queue.QUEUES).where(JobRow.id.in_([member.id for member in family]))
            if step := session.scalar(ready.limit(1)):
                leases.claim(session, step, runner)
        if step:
            yield step
        else:
            time.sleep(1)  # a server's workers are running the remaining jobs


def run_to_end(
    store: Store, submit: Submit, watch: Callable[[JobRow, Status], None]
) -> tuple[JobRow, ResultTables]:
    """Run a job and its children. Returns the job as it ended, and its tables if it is done.

    `watch` gets each change of progress. A KeyboardInterrupt cancels the job. It is claimed as it
    is queued, so that a server's worker does not take it.
    """
    runner = new_id()
    with store.write() as session:
        job = submit(session)
        if not queue.prerequisites(session, job):
            leases.claim(session, job, runner)
    try:
        for step in _claimed_jobs(store, job, runner):
            execute(store, step, runner, watcher=partial(watch, step))
    except KeyboardInterrupt:
        with store.write() as session:
            queue.cancel(session, queue.find_job(session, job.id))
    with store.read() as session:
        job = queue.find_job(session, job.id)
        return job, find_result(session, job.id).tables if job.status == "done" else {}


def require_done(job: JobRow) -> None:
    """Raise the error of a job that failed or was cancelled."""
    if job.status != "done":
        raise GazelensError(job.error or f"Stopped. `gazelens retry {job.id}` goes on from here.")
