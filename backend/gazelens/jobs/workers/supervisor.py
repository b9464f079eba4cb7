"""Keep one worker process alive beside the web server."""

import logging
import os
import subprocess
import sys
from contextlib import suppress
from threading import Event, Thread

from gazelens.errors import DatabaseDown
from gazelens.jobs.workers.polling import describe_exit, retire
from gazelens.store.database import Store
from gazelens.store.schema import new_id

log = logging.getLogger(__name__)


class Supervisor:
    """A thread that starts a worker process, and another whenever that one dies."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._stopping = Event()
        self._thread = Thread(target=self._supervise, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Jobs store their work in pieces, so the worker can be ended at any moment."""
        self._stopping.set()
        self._thread.join()

    def _supervise(self) -> None:
        environment = {**os.environ, **self._store.settings.as_environment()}
        while not self._stopping.is_set():
            runner = new_id()
            command = [
                sys.executable,
                "-P",
                "-m",
                "gazelens.jobs.workers.polling",
                runner,
                str(os.getpid()),
            ]
            with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL) as worker:
                while worker.poll() is None and not self._stopping.wait(0.2):
                    pass
                worker.kill()
            # A service manager may signal the worker a moment before the server.
            crash = None if self._stopping.wait(1) else describe_exit(worker.returncode)
            if crash:
                log.warning("The worker died (%s); starting another", crash)
            with suppress(DatabaseDown), self._store.write() as session:  # or its lease runs out
                retire(session, runner, crash)
