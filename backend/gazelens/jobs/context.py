"""What a running job may do: report progress, store pieces, and be stopped."""

import logging
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Event

from sqlalchemy import select
from sqlalchemy.orm import Session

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
    progress: float = 0.0
    message: str = ""
    seconds_left: float | None = None


class Context:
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
        self.lost = Event()  # the job is no longer this runner's
        self.outranked = False  # it is another job's turn
        self._notes: deque[tuple[str, int]] = deque()
        self._watcher = watcher
        self._pace_from: tuple[float, float] | None = None

    def say(self, message: str) -> None:
        """Begin a step of unknown length."""
        self._pace_from = None
        self.note(message)
        self._report(Status(self.status.progress, message))

    def note(self, message: str, level: int = logging.INFO) -> None:
        """A line for the job's log."""
        self._notes.append((message, level))

    @property
    def has_notes(self) -> bool:
        return bool(self._notes)

    def save_notes(self, session: Session) -> None:
        with suppress(IndexError):  # the heartbeat saves them too
            while True:
                job_logs.note(session, self.job, *self._notes.popleft())

    def advance(self, progress: float, message: str | None = None) -> None:
        """`progress` is the share of the whole job. Time left follows from the pace so far."""
        since, start = self._pace_from = self._pace_from or (time.monotonic(), progress)
        elapsed = time.monotonic() - since
        left = (
            (1 - progress) * elapsed / (progress - start)
            if progress > start and elapsed > 1
            else None
        )
        self._report(Status(progress, message or self.status.message, left))

    def _report(self, status: Status) -> None:
        if self.lost.is_set():
            raise Stopped
        self.status = status
        if self._watcher:
            self._watcher(status)

    def pause_point(self) -> None:
        """Call where all work so far is stored: another job may get its turn here."""
        if self.outranked:
            raise Stopped

    def is_held(self, session: Session) -> bool:
        return leases.held(session, self.job.id, self.runner) is not None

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

    def take_row(self, session: Session) -> JobRow | None:
        """The job's row, to change its status; None if it is no longer this runner's."""
        lock_queue(session)
        if job := leases.held(session, self.job.id, self.runner):
            self.save_notes(session)
        return job

    @contextmanager
    def settle(self) -> Iterator[tuple[Session, JobRow]]:
        """The transaction in which this runner lets go of the job."""
        with self.store.write() as session:
            self._lock_corpus(session)
            if (job := self.take_row(session)) is None:
                raise Stopped
            yield session, job

    def has_colleagues(self) -> bool:
        """Whether other workers could share this job. `gazelens run` works alone."""
        if not self.queues or self.job.share is not None:
            return False
        with self.store.read() as session:
            return len(workers.serving(session, self.job.queue)) > 1

    def checkpoints(self) -> dict[str, Json]:
        with self.store.read() as session:
            rows = session.scalars(select(CheckpointRow).where(CheckpointRow.job_id == self.job.id))
            return {row.key: row.value for row in rows}

    def checkpoint(self, key: str, value: Json) -> None:
        with self.write() as session:
            session.merge(CheckpointRow(job_id=self.job.id, key=key, value=plain(value)))
