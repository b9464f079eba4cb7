"""A worker on Celery: a main process that listens to Redis, and a spawned one that runs jobs.

The spawned process imports this module anew. Only there is torch imported and CUDA initialised.
"""

import logging
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from threading import Thread
from typing import Any

from celery import current_app, shared_task, signals
from celery.exceptions import WorkerLostError

from gazelens.errors import DatabaseDown, GazelensError
from gazelens.jobs.workers.broker import TASK, Dispatcher, celery_app
from gazelens.jobs.workers.polling import describe_exit, retire, work_one, worker_name
from gazelens.jobs.workers.presence import announce
from gazelens.logs import start_logging
from gazelens.settings import Settings
from gazelens.store.database import Store
from gazelens.store.jobs import leases, workers
from gazelens.store.schema import new_id

log = logging.getLogger(__name__)


@cache
def _start() -> tuple[Store, list[str]]:
    """Once in each spawned process: its store, and the queues that it can serve."""
    while True:
        try:
            store = Store(Settings())
            return store, announce(store, **current_app.conf["gazelens"])
        except GazelensError as error:
            log.warning("%s", error)
            time.sleep(2)


@signals.setup_logging.connect
def _set_up_logging(**_: Any) -> None:
    start_logging(Settings())


@signals.worker_process_init.connect
def _process_started(**_: Any) -> None:
    _start()


@shared_task(name=TASK, bind=True)
def take_job(task: Any, job_id: str) -> None:
    """Run the job that is next in the table, which need not be the one with this id."""
    store, queues = _start()
    work_one(store, f"{task.app.conf['gazelens']['worker_id']} {task.request.id}", queues)


def _cause_of_death(error: Exception) -> str:
    match = re.search(r"(signal|exitcode) (-?\d+)", str(error))
    if not match:
        return "its process ended"
    number = int(match[2])
    return describe_exit(-number if match[1] == "signal" else number)


def work_for_broker(store: Store, queues: Sequence[str]) -> None:
    """Run a Celery worker on these queues, one job at a time, until it is told to stop."""
    worker_id, app = new_id(), celery_app(store.settings)
    app.conf.update(
        gazelens={"worker_id": worker_id, "name": worker_name(), "queues": list(queues)},
        imports=[__name__],
        worker_pool_start_method="spawn",
        worker_proc_alive_timeout=300,  # it imports torch, perhaps from a slow network disk
        worker_lost_wait=1,
    )
    app.set_current()

    # Without the database these are left undone, and the job's lease runs out instead.
    def release_job_of_dead_process(task_id: str, exception: Exception, **_: Any) -> None:
        if isinstance(exception, WorkerLostError):
            with suppress(DatabaseDown), store.write() as session:
                leases.release_runner(session, f"{worker_id} {task_id}", _cause_of_death(exception))

    def retire_worker() -> None:
        with suppress(DatabaseDown), store.write() as session:
            retire(session, worker_id)

    def report(problem: str | None) -> None:
        with store.write() as session:
            workers.report_problem(session, worker_id, problem)

    signals.task_failure.connect(release_job_of_dead_process, weak=False)
    # Celery waits for the running task, which stops as soon as its job is taken from it.
    signals.worker_shutting_down.connect(
        lambda **_: Thread(target=retire_worker).start(), weak=False
    )
    dispatcher = Dispatcher(store, queues, report)
    dispatcher.start()
    try:
        app.Worker(
            hostname=f"gazelens-{worker_id}",
            pool_cls="prefork",
            concurrency=1,
            queues=list(queues),
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
    finally:
        dispatcher.stop()
        retire_worker()
