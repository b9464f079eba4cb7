"""`gazelens run study`, which also reads a TOML file and estimates the cost."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from gazelens.features.study.params import MAX_FILE_BYTES, Study, read_design
from gazelens.features.study.view.cost import estimate_cost
from gazelens.jobs.fields import describe_fields
from gazelens.jobs.kind import parse_parameters
from gazelens.registry import find_kind
from gazelens.ui.job_commands import Commands, given_options, with_options
from gazelens.ui.terminal import AsJson, launch, open_store, print_table

_DesignFile = Annotated[
    Path | None,
    typer.Option(
        exists=True, dir_okay=False, help="A TOML file of these options. Those given here win."
    ),
]
_Estimate = Annotated[bool, typer.Option("--estimate", help="Say what it would cost, and stop.")]


def _read_design_file(path: Path) -> dict[str, object]:
    with path.open("rb") as stream:
        return read_design(path.name, stream.read(MAX_FILE_BYTES + 1))


def _show_cost(design: Study, estimate_only: bool, as_json: bool) -> None:
    """Before a launch it goes to standard error, which leaves the output to the result."""
    with open_store().read() as session:
        design.check(session)
        cost = estimate_cost(session, design)
    if not estimate_only:
        print(cost["summary"], file=sys.stderr)
    elif as_json:
        print(json.dumps(cost))
    else:
        print(cost["summary"])
        print_table(cost["corpora"], "corpora")
        if cost["left_out"]:
            print_table(cost["left_out"], "left_out")


def add_commands(commands: Commands) -> None:
    """Add `run study`, in place of the plain command that every job kind gets."""
    kind = find_kind(Study.kind)
    # No option is required, since the file may give it.
    fields = [replace(field, required=False) for field in describe_fields(Study)]

    def study(
        *,
        as_json: AsJson = False,
        file: _DesignFile = None,
        estimate: _Estimate = False,
        **options: Any,
    ) -> None:
        from_file = _read_design_file(file) if file else {}
        design = parse_parameters(kind, from_file | given_options(fields, options))
        assert isinstance(design, Study)
        _show_cost(design, estimate_only=estimate, as_json=as_json)
        if not estimate:
            launch(design, as_json)

    commands.run.command(Study.kind, help=kind.description)(with_options(study, fields))
