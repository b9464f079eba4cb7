"""What commands share: opening the store, running a job with a progress bar, printing tables."""

import json
import signal
import sys
from collections.abc import Iterator, Sequence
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
from gazelens.jobs.in_process import ResultTables, Submit, require_done, run_to_end, submitter
from gazelens.jobs.kind import Parameters
from gazelens.logs import start_logging
from gazelens.settings import Settings
from gazelens.store.database import Store
from gazelens.store.deletion.leftovers import tidy
from gazelens.store.schema import JobRow
from gazelens.tables import AnyRow
from gazelens.wording import decimal, time_left

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
_SHOWN_ROWS, _SHOWN_COLUMNS = 12, 8


def open_store() -> Store:
    """Open the store that the environment names, start the log, and clear away leftovers."""
    store = Store(Settings())
    start_logging(store.settings)
    tidy(store)
    return store


def launch(parameters: Parameters, as_json: bool) -> None:
    """Check these parameters, and run their job as `run_in_terminal` does."""
    run_in_terminal(submitter(parameters), as_json)


@contextmanager
def _noticing_ctrl_c() -> Iterator[Event]:
    """Ctrl-C also sets an event: Python drops the exception during a garbage collection."""
    pressed = Event()

    def interrupt(*_: object) -> None:
        pressed.set()
        raise KeyboardInterrupt

    previous_handler = signal.signal(signal.SIGINT, interrupt)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _run_with_progress_bar(submit: Submit) -> tuple[JobRow, ResultTables]:
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[left]}"),
    )
    hidden = not console.is_terminal
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=hidden)
    task = bar.add_task("Starting", total=1, left="")
    tenths: dict[str, int] = {}  # by job: how many tenths of its progress were reported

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
    """Run a job here and print its result. It raises if the job fails or is cancelled."""
    job, tables = _run_with_progress_bar(submit)
    if as_json:
        fields = {name: getattr(job, name) for name in ("id", "kind", "status", "error")}
        print(json.dumps({**fields, "tables": tables}))
    require_done(job)
    if not as_json:
        print(f"{job.title} (id {job.id}): {job.message}.")
        for name, rows in tables.items():
            if rows:
                _print_result_table(name, rows)


def _print_result_table(name: str, rows: Sequence[AnyRow]) -> None:
    has_generated_texts = len(rows) > 1 and "output" in rows[0]
    if name == "warnings":
        sys.stdout.writelines(f"Warning: {row['warning']}\n" for row in rows)
    elif "finding" in rows[0]:
        sys.stdout.writelines(f"{row['finding']}\n" for row in rows)
    elif len(rows) > _SHOWN_ROWS or has_generated_texts:
        print(f"{name}: {len(rows):,} rows; see --json or the dashboard.")
    else:
        print_table(rows, name)


def print_table(rows: Sequence[AnyRow], title: str | None = None) -> None:
    """Print one row or more, without the bounds of intervals.

    With a `title`, a single wide row is printed downwards, and the last of many columns are cut.
    """

    def cell(value: object) -> Text:
        if value is None:
            return Text("")
        return Text(decimal(value) if isinstance(value, float) else str(value))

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


def name_value_pairs(option: str, pairs: list[str]) -> dict[str, str]:
    """Parse the values of a repeated option, each of the form NAME=VALUE."""
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise GazelensError(f"Write --{option.replace('_', '-')} {malformed[0]} as NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs)
