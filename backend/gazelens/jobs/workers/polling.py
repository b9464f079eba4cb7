"""A worker without a broker: it looks into the jobs table itself, for as long as it lives."""

import os
import signal
import sys
import time
from collections.abc import Collection
from platform import node
from threading import Thread

import psutil
from sqlalchemy.orm import Session

from gazelens.errors import DatabaseDown
from gazelens.jobs.runner import execute
from gazelens.jobs.workers.presence import announce
from gazelens.logs import start_logging
from gazelens.settings import Settings
from gazelens.store.database import Store
from gazelens.store.jobs import leases, queue, workers

_POLL_SECONDS = 0.25


def work_one(store: Store, runner: str, queues: Collection[str] = queue.QUEUES) -> bool:
    """Claim the next job in these queues and run it. Returns whether there was one."""
    try:
        with store.read() as session:  # looking needs no write lock
            if not (leases.next_ready(session, queues) or leases.abandoned(session)):
                return False
        with store.write() as session:
            job = leases.claim_next(session, runner, queues)
    except DatabaseDown:
        return False
    if job:
        execute(store, job, runner, queues)
    return job is not None


def worker_name() -> str:
    """This process as the list of workers names it: its host and its process id."""
    return f"{node()} {os.getpid()}"


def retire(session: Session, worker_id: str, crash: str | None = None) -> None:
    """Put a worker's job back in the queue, and take the worker off the list.

    `crash` says how it died, which counts against the job; None is an orderly stop.
    """
    leases.release_runner(session, worker_id, crash)
    workers.forget(session, worker_id)


def describe_exit(code: int) -> str:
    """How a process ended, as a clause. A negative code is a signal, as in `subprocess`."""
    if code < 0 and -code in list(signal.Signals):
        return f"it was killed by {signal.Signals(-code).name}"
    return f"it ended with code {code}"


def work(store: Store, worker_id: str, queues: Collection[str] = queue.QUEUES) -> None:
    """Run jobs from these queues until a KeyboardInterrupt."""
    try:
        queues = announce(store, worker_id, worker_name(), queues)
        while True:
            if not work_one(store, worker_id, queues):
                time.sleep(_POLL_SECONDS)
    except KeyboardInterrupt:
        with store.write() as session:
            retire(session, worker_id)


def _exit_with_server(server: psutil.Process, store: Store, worker_id: str) -> None:
    """A killed server cannot stop its worker, so the worker watches for that itself."""
    try:
        while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    except psutil.NoSuchProcess:
        pass
    try:
        with store.write() as session:
            retire(session, worker_id)
    finally:
        os._exit(0)


def _work_under_supervisor(worker_id: str, server_pid: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    store = Store(Settings())
    start_logging(store.settings)
    try:
        server = psutil.Process(int(server_pid))
    except psutil.NoSuchProcess:  # it was stopped while this process started
        return
    Thread(target=_exit_with_server, args=(server, store, worker_id), daemon=True).start()
    work(store, worker_id)


if __name__ == "__main__":
    _work_under_supervisor(*sys.argv[1:])
