"""What a running job may do: report progress, store pieces, and be stopped."""

import logging
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Event

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.jobs.turns import TURNS
from gazelens.store.database import Store
from gazelens.store.jobs import job_logs, leases, workers
from gazelens.store.jobs.queue import named_corpora
from gazelens.store.locks import lock_corpus, lock_queue
from gazelens.store.packing import plain
from gazelens.store.schema import CheckpointRow, JobRow
from gazelens.tables import Json


class Stopped(BaseException):
    """The job was cancelled or must make way. No handler of ordinary errors may swallow this."""


@dataclass(frozen=True)
class Status:
    """How far a job has come. `progress` is from 0 to 1; `seconds_left` is None if unknown."""

    progress: float = 0.0
    message: str = ""
    seconds_left: float | None = None


class Context:
    """A running job's link to its runner.

    `say`, `advance`, `pause_point` and every write raise `Stopped` when the job must stop.
    """

    def __init__(
        self,
        store: Store,
        job: JobRow,
        runner: str,
        queues: Collection[str] = (),
        watcher: Callable[[Status], None] | None = None,
    ) -> None:
        self.store, self.job, self.runner, self.queues = store, job, runner, queues
        self.status = Status(job.progress, "Starting")
        self.began = time.monotonic()
        self.lease_lost = Event()  # the job is no longer this runner's
        self.outranked = False  # another job is due, so this one stops at its next pause point
        self._notes: deque[tuple[str, int]] = deque()
        self._watcher = watcher
        self._pace_from: tuple[float, float] | None = None  # the time and progress of a start

    def say(self, message: str) -> None:
        """Report and log the start of a step of unknown length."""
        self._pace_from = None
        self.note(message)
        self._report(Status(self.status.progress, message))

    def note(self, message: str, level: int = logging.INFO) -> None:
        """Add a line to the job's log. It is stored with the next heartbeat."""
        self._notes.append((message, level))

    @property
    def has_notes(self) -> bool:
        return bool(self._notes)

    def save_notes(self, session: Session) -> None:
        """Store the log lines that are waiting."""
        with suppress(IndexError):  # the heartbeat saves them too
            while True:
                job_logs.note(session, self.job, *self._notes.popleft())

    def advance(self, progress: float, message: str | None = None) -> None:
        """Report the share (0 to 1) of the whole job that is done.

        The time left follows from the pace since the last `say`.
        """
        if self._pace_from is None:
            self._pace_from = (time.monotonic(), progress)
        start_time, start_progress = self._pace_from
        elapsed = time.monotonic() - start_time
        seconds_left = None
        if progress > start_progress and elapsed > 1:
            seconds_left = (1 - progress) * elapsed / (progress - start_progress)
        self._report(Status(progress, message or self.status.message, seconds_left))

    def _report(self, status: Status) -> None:
        if self.lease_lost.is_set():
            raise Stopped
        self.status = status
        TURNS.make_way()
        if self._watcher:
            self._watcher(status)

    def pause_point(self) -> None:
        """Call where all work so far is stored: another job may get its turn here."""
        if self.outranked:
            raise Stopped

    def is_held(self, session: Session) -> bool:
        """Whether this runner still has the job's lease. It locks the job's row."""
        return leases.renew(session, self.job.id, self.runner) is not None

    def _lock_corpus(self, session: Session) -> None:
        for name in named_corpora(self.job.parameters):
            lock_corpus(session, name)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that happens only if this runner still holds the job at its end.

        Until then the job's row is free, so that a long write neither stops the heartbeat nor
        keeps a cancel waiting.
        """
        with self.store.write() as session:
            self._lock_corpus(session)
            if not leases.holds(session, self.job.id, self.runner):
                raise Stopped
            yield session
            if not self.is_held(session):
                raise Stopped

    def lock_job_row(self, session: Session) -> JobRow | None:
        """The job's row, to change its status; None if it is no longer this runner's."""
        lock_queue(session)
        if job := leases.renew(session, self.job.id, self.runner):
            self.save_notes(session)
        return job

    @contextmanager
    def releasing(self) -> Iterator[tuple[Session, JobRow]]:
        """The transaction in which this runner lets go of the job."""
        with self.store.write() as session:
            self._lock_corpus(session)
            if (job := self.lock_job_row(session)) is None:
                raise Stopped
            yield session, job

    def has_other_workers(self) -> bool:
        """Whether other workers could share this job. `gazelens run` works alone."""
        if not self.queues or self.job.share is not None:
            return False
        with self.store.read() as session:
            return len(workers.serving(session, self.job.queue)) > 1

    def checkpoints(self) -> dict[str, Json]:
        """What this job has stored with `checkpoint`, also before a restart, by key."""
        with self.store.read() as session:
            rows = session.scalars(select(CheckpointRow).where(CheckpointRow.job_id == self.job.id))
            return {row.key: row.value for row in rows}

    def checkpoint(self, key: str, value: Mapping[str, object]) -> None:
        """Store a piece of work as JSON, with NaN as None. It is deleted when the job is done."""
        with self.write() as session:
            session.merge(CheckpointRow(job_id=self.job.id, key=key, value=plain(value)))
