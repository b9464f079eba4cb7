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
from gazelens.tables import Json
from gazelens.ui.job_commands import Commands, given_options, with_options
from gazelens.ui.terminal import AsJson, launch, open_store, print_table

_DesignFile = Annotated[
    Path | None,
    typer.Option(
        exists=True, dir_okay=False, help="A TOML file of these options. Those given here win."
    ),
]
_Estimate = Annotated[bool, typer.Option("--estimate", help="Say what it would cost, and stop.")]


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


def add_commands(commands: Commands) -> None:
    """It takes the place of the plain command that every job kind gets."""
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
        given = _design_in(file) if file else {}
        design = parse_parameters(kind, given | given_options(fields, options))
        assert isinstance(design, Study)
        _show_cost(design, alone=estimate, as_json=as_json)
        if not estimate:
            launch(design, as_json)

    commands.run.command(Study.kind, help=kind.description)(with_options(study, fields))
