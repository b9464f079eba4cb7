"""Keep Redis supplied with one message for each job that could start.

A message only wakes a worker, which then takes whichever job's turn it is in the table. So a
message that arrives twice or late does no harm, and one that is lost is simply sent again.
"""

import logging
from collections.abc import Callable, Collection
from contextlib import suppress
from threading import Event, Thread
from urllib.parse import urlsplit

import redis
from celery import Celery
from kombu.exceptions import OperationalError

from gazelens.errors import DatabaseDown, GazelensError
from gazelens.settings import Settings
from gazelens.store.database import Store
from gazelens.store.jobs import leases, queue
from gazelens.store.schema import JobRow

log = logging.getLogger(__name__)
TASK = "gazelens.take_job"
_ROUND_SECONDS = 0.5
_MAX_MESSAGES = 32  # in a queue at once; the rest follow as these are taken
_TIMEOUTS = {"socket_connect_timeout": 2, "socket_timeout": 5}


def broker_url(settings: Settings) -> str:
    """The settings' Redis URL. It raises if that is missing or malformed."""
    url = settings.broker_url or ""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0:
            return url
    raise GazelensError(
        "GAZELENS_BROKER_URL must look like redis://:PASSWORD@HOST:6379/0. Unset it to run jobs "
        "without a broker."
    )


def celery_app(settings: Settings) -> Celery:
    """A Celery application on the settings' broker, which keeps no results."""
    app = Celery("gazelens", broker=broker_url(settings), set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        # With these two, a busy worker keeps no message from an idle one.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        task_publish_retry=False,
        broker_transport_options={"visibility_timeout": settings.lease_seconds, **_TIMEOUTS},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
    )
    return app


def connect(settings: Settings) -> redis.Redis:
    """A Redis client that times out within seconds and never retries."""
    client: redis.Redis = redis.Redis.from_url(broker_url(settings), retry=None, **_TIMEOUTS)
    return client


def _problem_message(settings: Settings, error: Exception) -> str:
    parts = urlsplit(broker_url(settings))
    place = f"{parts.hostname}:{parts.port or 6379}"
    return f"Redis at {place} cannot be used ({str(error).rstrip('.')})."


def broker_problem(settings: Settings) -> str | None:
    """Why Redis cannot be used, as a sentence. None if it answers, or if there is no broker."""
    if not settings.broker_url:
        return None
    try:
        with connect(settings) as client:
            client.ping()
    except redis.RedisError as error:
        return _problem_message(settings, error)
    return None


class Dispatcher:
    """A thread that sends the messages, and frees the jobs of workers that have died.

    The web server runs one and so does each worker, so that jobs flow while either lives. `report`
    gets each problem with Redis, and None when that is over.
    """

    def __init__(
        self,
        store: Store,
        queues: Collection[str] = queue.QUEUES,
        report: Callable[[str | None], None] = lambda problem: None,
    ) -> None:
        self._store, self._queues, self._report = store, queues, report
        self._celery, self._redis = celery_app(store.settings), connect(store.settings)
        self._stopping = Event()
        self._thread = Thread(target=self._dispatch, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(timeout=3)

    def _dispatch(self) -> None:
        last_problem = None
        while not self._stopping.wait(_ROUND_SECONDS):
            try:
                problem = self._dispatch_once()
                if problem or last_problem:
                    self._report(problem)
                if bool(problem) != bool(last_problem):
                    log.warning("%s", problem or "Redis answers again")
                last_problem = problem
            except DatabaseDown:
                continue
            except Exception:  # were this thread to end, no job would start again
                log.exception("Could not dispatch jobs")
                self._stopping.wait(5)

    def _dispatch_once(self) -> str | None:
        with self._store.read() as session:
            abandoned = leases.abandoned(session)
            ready = {
                name: session.scalars(
                    queue.ready([name]).with_only_columns(JobRow.id).limit(_MAX_MESSAGES)
                ).all()
                for name in self._queues
            }
        if abandoned:
            with self._store.write() as session:
                leases.release_abandoned(session)
        try:
            for name, job_ids in ready.items():
                for job_id in job_ids[self._redis.llen(name) :]:
                    self._celery.send_task(TASK, [job_id], queue=name)
        except (redis.RedisError, OperationalError) as error:
            return _problem_message(self._store.settings, error)
        return None
