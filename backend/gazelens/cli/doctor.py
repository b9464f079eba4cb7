"""Commands that prepare and check an installation."""

import json
from platform import node
from typing import Annotated

import typer

from gazelens.errors import GazelensError
from gazelens.settings import Settings
from gazelens.store.database import Store
from gazelens.store.engines import describe
from gazelens.store.jobs.workers import live_workers
from gazelens.ui.terminal import AsJson, open_store


def migrate() -> None:
    """Create or upgrade the database's tables. The other commands do this too, except doctor."""
    print(f"The database {describe(open_store().engine)} is up to date.")


def doctor(
    worker: Annotated[
        bool, typer.Option("--worker", help="Only check that a worker on this machine is alive.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check the database, the broker, the workers, the device, the disk and the models."""
    if worker:
        return _check_local_worker()
    from gazelens.jobs.workers.checks import examine  # Celery is slow to import

    findings = []
    for finding in examine(Settings()):
        findings.append(finding)
        if not as_json:
            print(f"{finding.state:8}{finding.check:10}{finding.message}", flush=True)
    if as_json:
        print(json.dumps({"checks": [vars(finding) for finding in findings]}))
    if failed := [finding.check for finding in findings if finding.state == "failed"]:
        raise GazelensError(f"These checks failed: {', '.join(failed)}.")


def _check_local_worker() -> None:
    with Store(Settings(), upgrade=False).read() as session:
        workers = [
            worker for worker in live_workers(session) if worker.name.startswith(f"{node()} ")
        ]
    if not workers:
        raise GazelensError("No worker is alive on this machine.")
    if not any(worker.queues and not worker.problem for worker in workers):
        raise GazelensError(workers[0].problem or f"Its device is {workers[0].device}")
