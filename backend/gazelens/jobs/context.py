"""What a running job may do: report progress, store pieces, and be stopped."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.store import queue
from gazelens.store.database import Store
from gazelens.store.packing import plain
from gazelens.store.schema import CheckpointRow, JobRow, Json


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
        watcher: Callable[[Status], None] | None = None,
    ) -> None:
        self.store, self.job, self.runner = store, job, runner
        self.status = Status(job.progress, "Starting")
        self.lost = Event()  # the job is no longer this runner's
        self.outranked = Event()  # a more urgent job is waiting
        self._watcher = watcher
        self._pace_from: tuple[float, float] | None = None

    def say(self, message: str) -> None:
        """Begin a step of unknown length."""
        self._pace_from = None
        self._report(Status(self.status.progress, message))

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
        """Call where all work so far is stored: a more urgent job gets its turn here."""
        if self.outranked.is_set():
            raise Stopped

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that happens only if this runner still holds the job."""
        with self.store.write() as session:
            if not queue.held(session, self.job.id, self.runner):
                raise Stopped
            yield session

    def checkpoints(self) -> dict[str, Json]:
        with self.store.read() as session:
            rows = session.scalars(select(CheckpointRow).where(CheckpointRow.job_id == self.job.id))
            return {row.key: row.value for row in rows}

    def checkpoint(self, key: str, value: Json) -> None:
        with self.write() as session:
            session.merge(CheckpointRow(job_id=self.job.id, key=key, value=plain(value)))
