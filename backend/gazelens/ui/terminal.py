"""Run a job in this process, with a progress bar on standard error."""

import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Table
from rich.text import Text

from gazelens.errors import GazelensError
from gazelens.jobs.context import Status
from gazelens.jobs.in_process import Submit, checked, require_done, run_to_end
from gazelens.jobs.kind import Parameters
from gazelens.logs import start_logging
from gazelens.settings import Settings
from gazelens.store.database import Store
from gazelens.store.deletion.leftovers import tidy
from gazelens.store.schema import JobRow
from gazelens.tables import Json
from gazelens.wording import decimal, time_left

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
_SHOWN_ROWS, _SHOWN_COLUMNS = 12, 8


def open_store() -> Store:
    store = Store(Settings())
    start_logging(store.settings)
    tidy(store)
    return store


def launch(parameters: Parameters, as_json: bool) -> None:
    run_in_terminal(checked(parameters), as_json)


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


def _watched(submit: Submit) -> tuple[JobRow, Json]:
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[left]}"),
    )
    hidden = not console.is_terminal
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=hidden)
    task, tenths = bar.add_task("Starting", total=1, left=""), dict[str, int]()

    def show(step: JobRow, status: Status) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        if step.parent_id and step.id not in tenths:
            console.print(step.title, markup=False, highlight=False)
        left = time_left(status.seconds_left)
        bar.update(task, completed=status.progress, description=status.message, left=left)
        if int(status.progress * 10) > tenths.get(step.id, -1):
            tenths[step.id] = int(status.progress * 10)
            if hidden:
                print(f"{status.progress:4.0%} {status.message}", file=sys.stderr)

    store = open_store()
    with _noticing_ctrl_c() as interrupted, bar:
        return run_to_end(store, submit, show)


def run_in_terminal(submit: Submit, as_json: bool) -> None:
    job, tables = _watched(submit)
    if as_json:
        fields = {name: getattr(job, name) for name in ("id", "kind", "status", "error")}
        print(json.dumps({**fields, "tables": tables}))
    require_done(job)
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
