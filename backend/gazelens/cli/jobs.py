"""Commands that run and list jobs. `run`'s options come from each kind's parameters."""

import json
import signal
from typing import Annotated, Literal

import typer
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.jobs.workers.polling import work
from gazelens.registry import job_kinds
from gazelens.store.jobs import leases, queue
from gazelens.store.schema import JobRow, new_id
from gazelens.ui.job_commands import job_command
from gazelens.ui.terminal import AsJson, open_store, print_table, run_in_terminal

run = typer.Typer(help="Run a job here, with no server.", no_args_is_help=True)


for _name, _kind in job_kinds().items():
    run.command(_name, help=_kind.description)(job_command(_kind))


def jobs(as_json: AsJson = False) -> None:
    """List the latest jobs. A run has the id of its job."""
    with open_store().read() as session:
        rows = [
            {
                "id": job.id,
                "status": job.status,
                "title": job.title,
                "note": job.error or job.message,
            }
            for job in queue.recent_jobs(session)
        ]
    if as_json:
        print(json.dumps({"jobs": rows}))
    elif rows:
        print_table(rows)
    else:
        print("No jobs yet.")


def retry(job_id: Annotated[str, typer.Argument(metavar="ID")], as_json: AsJson = False) -> None:
    """Go on here with a job that failed, was cancelled or lost its worker."""

    def submit(session: Session) -> JobRow:
        job = queue.find_job(session, job_id)
        has_live_runner = job.status == "running" and job not in leases.abandoned(session)
        if job.status == "done" or has_live_runner:
            raise GazelensError(f"This job is {job.status}, so there is nothing to retry.")
        for prerequisite in queue.prerequisites(session, job):
            if prerequisite.parent_id != job.id:
                raise GazelensError(f"This job waits for {prerequisite.id}. Retry that one first.")
        if job.status not in queue.ACTIVE:
            queue.retry(session, job)
        return job

    run_in_terminal(submit, as_json)


def worker(
    queue_name: Annotated[
        Literal["gpu", "cpu"] | None, typer.Option("--queue", help="Serve one queue only.")
    ] = None,
) -> None:
    """Work through queued jobs until stopped. Without a broker, `serve` has its own worker."""
    store, queues = open_store(), [queue_name] if queue_name else queue.QUEUES
    started = f"Working on the queues {' and '.join(queues)}. Ctrl-C stops it."
    if store.settings.broker_url:
        from gazelens.jobs.workers.broker import broker_problem  # Celery is slow to import
        from gazelens.jobs.workers.celery_worker import work_for_broker

        problem = broker_problem(store.settings)
        print(f"{problem} Waiting for it." if problem else started, flush=True)
        work_for_broker(store, queues)
    else:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        print(started, flush=True)
        work(store, new_id(), queues)
