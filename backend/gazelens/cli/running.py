"""Run a job in this process, with a progress bar on standard error."""

import json
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Table
from rich.text import Text
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.jobs.context import Status
from gazelens.jobs.kind import Parameters, enqueue
from gazelens.jobs.runner import execute
from gazelens.logs import start_logging
from gazelens.settings import Settings
from gazelens.store import leases, queue
from gazelens.store.database import Store
from gazelens.store.results import find_result
from gazelens.store.schema import JobRow, Json, new_id
from gazelens.wording import decimal, time_left

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
_SHOWN_ROWS, _SHOWN_COLUMNS = 12, 8


def open_store() -> Store:
    store = Store(Settings())
    start_logging(store.settings)
    return store


def launch(parameters: Parameters, as_json: bool) -> None:
    def submit(session: Session) -> JobRow:
        parameters.check(session)
        return enqueue(session, parameters)

    run_here(submit, as_json)


def _own_turns(store: Store, job: JobRow, runner: str) -> Iterator[JobRow]:
    """A job, if it is claimed already; then the children that it waits for, and itself again."""
    if job.runner == runner:
        yield job
    while True:
        with store.write() as session:
            leases.release_abandoned(session)
            family = queue.family(session, queue.find_job(session, job.id))
            if family[0].status not in queue.ACTIVE:
                return
            ready = queue.ready(queue.QUEUES).where(JobRow.id.in_([kin.id for kin in family]))
            if step := session.scalar(ready.limit(1)):
                leases.claim(session, step, runner)
        if step:
            yield step
        else:
            time.sleep(1)  # a server's workers have the rest


@contextmanager
def _noticing_ctrl_c() -> Iterator[Event]:
    """Python drops the exception if it comes during a garbage collection."""
    pressed = Event()

    def interrupt(*_: object) -> None:
        pressed.set()
        raise KeyboardInterrupt

    usual = signal.signal(signal.SIGINT, interrupt)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, usual)


def run_here(submit: Callable[[Session], JobRow], as_json: bool) -> None:
    """The job is claimed as it is queued, so that a server's worker does not take it."""
    store, runner = open_store(), new_id()
    with store.write() as session:
        job = submit(session)
        if not queue.prerequisites(session, job):
            leases.claim(session, job, runner)
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[left]}"),
    )
    try:
        with (
            _noticing_ctrl_c() as interrupted,
            Progress(
                *columns,
                console=console,
                transient=True,
                redirect_stdout=False,
                disable=not console.is_terminal,
            ) as bar,
        ):
            task, said = bar.add_task(job.title, total=1, left=""), -1

            def show(status: Status) -> None:
                nonlocal said
                if interrupted.is_set():
                    raise KeyboardInterrupt
                bar.update(
                    task,
                    completed=status.progress,
                    description=status.message,
                    left=time_left(status.seconds_left),
                )
                if not console.is_terminal and int(status.progress * 10) > said:
                    said = int(status.progress * 10)
                    print(f"{status.progress:4.0%} {status.message}", file=sys.stderr)

            for step in _own_turns(store, job, runner):
                if step.id != job.id:
                    console.print(step.title, markup=False, highlight=False)
                    said = -1
                execute(store, step, runner, watcher=show)
    except KeyboardInterrupt:
        with store.write() as session:
            queue.cancel(session, queue.find_job(session, job.id))
    with store.read() as session:
        job = queue.find_job(session, job.id)
        tables = find_result(session, job.id).tables if job.status == "done" else {}
    if as_json:
        print(
            json.dumps(
                {
                    "id": job.id,
                    "kind": job.kind,
                    "status": job.status,
                    "error": job.error,
                    "tables": tables,
                }
            )
        )
    if job.status != "done":
        raise GazelensError(job.error or f"Stopped. `gazelens retry {job.id}` goes on from here.")
    if not as_json:
        print(f"{job.title} (id {job.id}): {job.message}.")
        for name, rows in tables.items():
            if name == "warnings":
                sys.stdout.writelines(f"Warning: {row['warning']}\n" for row in rows)
            elif rows and "finding" in rows[0]:
                sys.stdout.writelines(f"{row['finding']}\n" for row in rows)
            elif len(rows) > _SHOWN_ROWS or (rows[1:] and "output" in rows[0]):
                print(f"{name}: {len(rows):,} rows; see --json or the dashboard.")
            elif rows:
                print_table(rows, name)


def print_table(rows: list[Json], title: str | None = None) -> None:
    def cell(value: object) -> Text:
        return Text(
            decimal(value) if isinstance(value, float) else "" if value is None else str(value)
        )

    if len(rows) == 1 and title and len(rows[0]) > 4:
        rows = [{"name": name, "value": value} for name, value in rows[0].items()]
    columns = [name for name in rows[0] if not name.endswith(("_low", "_high"))]
    if title and len(columns) > _SHOWN_COLUMNS:
        title, columns = f"{title} (--json has more columns)", columns[:_SHOWN_COLUMNS]
    table = Table(title=title, title_justify="left", box=None)
    for name in columns:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*(cell(row.get(name)) for name in columns))
    Console().print(table)


def name_value_pairs(name: str, written: list[str]) -> dict[str, str]:
    if wrong := [pair for pair in written if "=" not in pair]:
        raise GazelensError(f"Write --{name.replace('_', '-')} {wrong[0]} as NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in written)
