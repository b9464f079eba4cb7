"""A lab's server as real processes, any of which a test may kill."""

import json
import os
import subprocess
from contextlib import contextmanager, suppress

import psutil

from gazelens.settings import Settings
from gazelens.store.database import Store
from gazelens.store.jobs.workers import live_workers
from gazelens.store.locks import lock_corpus
from tests.support import COMMAND, start_server, wait_for

LEASE_SECONDS = 10


def job_process(worker):
    """The spawned process of a Celery worker; it has a resource tracker beside it."""
    for child in psutil.Process(worker.pid).children():
        with suppress(psutil.NoSuchProcess):
            if "spawn_main" in " ".join(child.cmdline()):
                return child
    return None


class Lab:
    def __init__(self, home, postgres, redis):
        self.postgres, self.redis, self.web, self.workers = postgres, redis, None, []
        urls = {"database_url": postgres.create_database(), "broker_url": redis.url}
        self.store = Store(Settings(home=home, device="cpu", lease_seconds=LEASE_SECONDS, **urls))

    def _options(self, **extra):
        settings = self.store.settings
        return {"env": {**os.environ, **settings.as_environment(), **extra}, "cwd": settings.home}

    def start_web(self):
        if self.web:
            self.web.stop()
        command = [*COMMAND, "serve", "--port", "0", "--no-browser", "--no-demo"]
        self.web = start_server(command, **self._options())

    def start_worker(self, queue="gpu", **extra):
        command = [*COMMAND, "worker", "--queue", queue]
        worker = subprocess.Popen(command, stdout=subprocess.DEVNULL, **self._options(**extra))
        self.workers.append(worker)
        wait_for(
            lambda: worker.poll() is not None or getattr(self.row_of(worker), "device", None),
            every=0.25,
        )
        assert worker.poll() is None
        return worker

    def row_of(self, worker):
        with self.store.read() as session:
            rows = [row for row in live_workers(session) if row.name.endswith(f" {worker.pid}")]
        return rows[0] if rows else None

    def stop_worker(self, worker):
        self.workers.remove(worker)
        worker.terminate()
        worker.wait(60)

    def ordinary(self):
        """Back to the web server and one worker on the gpu queue."""
        for service in (self.postgres, self.redis):
            if service.process.poll() is not None:
                service.start()
        if not self.web or self.web.process.poll() is not None:
            self.start_web()
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        for worker in self.workers[1:]:
            self.stop_worker(worker)
        if not self.workers:
            self.start_worker()

    def close(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()
        if self.web:
            self.web.stop()
        self.store.engine.dispose()

    @contextmanager
    def holding_up(self, corpus):
        """Jobs on this corpus stay running, at their next write, however fast the machine is."""
        with self.store.write() as session:
            lock_corpus(session, corpus)
            yield

    def launch(self, parameters):
        body = parameters.model_dump(mode="json")
        answer = self.web.http.post(f"/api/v1/jobs/{parameters.kind}", json=body)
        assert answer.status_code == 202, answer.text
        return answer.json()["id"]

    def job_log(self, job_id):
        return [line["message"] for line in self.web.http.get(f"/api/v1/jobs/{job_id}/log").json()]

    def process_log(self):
        lines = (self.store.settings.home / "gazelens.log").read_text().splitlines()
        return list(map(json.loads, lines))
