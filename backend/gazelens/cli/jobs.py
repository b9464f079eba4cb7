"""Commands that run and list jobs. `run`'s options come from each kind's parameters."""

import inspect
import json
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from sqlalchemy.orm import Session

from gazelens.cli.running import AsJson, launch, name_value_pairs, open_store, print_table, run_here
from gazelens.errors import GazelensError
from gazelens.jobs.fields import FieldInfo, describe_fields
from gazelens.jobs.kind import JobKind, parse_parameters
from gazelens.jobs.kinds import KINDS
from gazelens.jobs.kinds.study.cost import estimate_cost
from gazelens.jobs.kinds.study.design import MAX_FILE_BYTES, Study, read_design
from gazelens.jobs.worker import work
from gazelens.store import leases, queue
from gazelens.store.schema import JobRow, Json, new_id

run = typer.Typer(help="Run a job here, with no server.", no_args_is_help=True)
_TYPES: dict[str, Any] = {"integer": int, "number": float, "boolean": bool}
_DesignFile = Annotated[
    Path | None,
    typer.Option(
        exists=True, dir_okay=False, help="A TOML file of these options. Those given here win."
    ),
]
_Estimate = Annotated[bool, typer.Option("--estimate", help="Say what it would cost, and stop.")]


def _option(field: FieldInfo) -> inspect.Parameter:
    repeated = field.type in ("array", "object")
    single = _TYPES.get(field.item_type if repeated else field.type, str)
    kind = list[single] if repeated else single  # type: ignore[valid-type]
    text = field.description
    if field.choices:
        text += f" One of: {', '.join(field.choices)}."
    if repeated:
        text += " Repeat the option for each" + (
            ", as NAME=VALUE." if field.type == "object" else "."
        )
    if field.default not in (None, []):
        text += f" Default: {field.default}."
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.required else None,
        annotation=Annotated[kind if field.required else kind | None, typer.Option(help=text)],
    )


def _design_in(path: Path) -> Json:
    with path.open("rb") as stream:
        return read_design(path.name, stream.read(MAX_FILE_BYTES + 1))


def _show_cost(design: Study, alone: bool, as_json: bool) -> None:
    with open_store().read() as session:
        design.check(session)
        cost = estimate_cost(session, design)
    if not alone:
        print(cost["summary"], file=sys.stderr)
    elif as_json:
        print(json.dumps(cost))
    else:
        print(cost["summary"])
        for name in ("corpora", "left_out"):
            if cost[name]:
                print_table(cost[name], name)


def _command(kind: JobKind) -> Callable[..., None]:
    fields = describe_fields(kind.parameters)
    flags: dict[str, tuple[Any, Any]] = {"as_json": (AsJson, False)}
    if kind.parameters is Study:
        fields = [replace(field, required=False) for field in fields]  # the file may give them
        flags |= {"file": (_DesignFile, None), "estimate": (_Estimate, False)}

    def command(
        as_json: bool, file: Path | None = None, estimate: bool = False, **options: Any
    ) -> None:
        given = (_design_in(file) if file else {}) | {
            field.name: name_value_pairs(field.name, value) if field.type == "object" else value
            for field in fields
            if (value := options[field.name]) not in (None, [])
        }
        parameters = parse_parameters(kind, given)
        if isinstance(parameters, Study):
            _show_cost(parameters, alone=estimate, as_json=as_json)
        if not estimate:
            launch(parameters, as_json)

    own = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=type_)
        for name, (type_, default) in flags.items()
    ]
    signature = inspect.Signature([*map(_option, fields), *own])
    command.__signature__ = signature  # type: ignore[attr-defined]
    command.__annotations__ = {name: each.annotation for name, each in signature.parameters.items()}
    return command


for _name, _kind in KINDS.items():
    run.command(_name, help=_kind.description)(_command(_kind))


def jobs(as_json: AsJson = False) -> None:
    """List the latest jobs. A run has the id of its job."""
    with open_store().read() as session:
        rows = [
            {
                "id": job.id,
                "status": job.status,
                "title": job.title,
                "note": job.error or job.message,
            }
            for job in queue.recent_jobs(session)
        ]
    if as_json:
        print(json.dumps({"jobs": rows}))
    elif rows:
        print_table(rows)
    else:
        print("No jobs yet.")


def retry(job_id: Annotated[str, typer.Argument(metavar="ID")], as_json: AsJson = False) -> None:
    """Go on here with a job that failed, was cancelled or lost its worker."""

    def submit(session: Session) -> JobRow:
        job = queue.find_job(session, job_id)
        if job.status == "done" or (
            job.status == "running" and job not in leases.abandoned(session)
        ):
            raise GazelensError(f"This job is {job.status}, so there is nothing to retry.")
        if waiting := [j for j in queue.prerequisites(session, job) if j.parent_id != job.id]:
            raise GazelensError(f"This job waits for {waiting[0].id}. Retry that one first.")
        if job.status not in queue.ACTIVE:
            queue.retry(session, job)
        return job

    run_here(submit, as_json)


def worker(
    queue_name: Annotated[
        Literal["gpu", "cpu"] | None, typer.Option("--queue", help="Serve one queue only.")
    ] = None,
) -> None:
    """Work through queued jobs until stopped. Without a broker, `serve` has its own worker."""
    store, queues = open_store(), [queue_name] if queue_name else queue.QUEUES
    started = f"Working on the queues {' and '.join(queues)}. Ctrl-C stops it."
    if store.settings.broker_url:
        from gazelens.jobs.broker import broker_problem  # Celery is slow to import
        from gazelens.jobs.celery_worker import work_for_broker

        problem = broker_problem(store.settings)
        print(f"{problem} Waiting for it." if problem else started, flush=True)
        work_for_broker(store, queues)
    else:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        print(started, flush=True)
        work(store, new_id(), queues)
