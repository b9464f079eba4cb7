"""A job kind as a command, whose options come from its parameters."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import GenericAlias
from typing import Annotated, Any

import typer

from gazelens.jobs.fields import FieldInfo, describe_fields
from gazelens.jobs.kind import JobKind, parse_parameters
from gazelens.ui.terminal import AsJson, launch, name_value_pairs

_TYPES: dict[str, Any] = {"integer": int, "number": float, "boolean": bool}


def _option(field: FieldInfo) -> inspect.Parameter:
    repeated = field.type in ("array", "object")
    single = _TYPES.get(field.item_type if repeated else field.type, str)
    annotation = GenericAlias(list, single) if repeated else single
    if not field.required:
        annotation = annotation | None
    text = field.description
    if field.choices:
        text += f" One of: {', '.join(field.choices)}."
    if field.type == "array":
        text += " Repeat the option for each."
    elif field.type == "object":
        text += " Repeat the option for each, as NAME=VALUE."
    if field.default not in (None, []):
        text += f" Default: {field.default}."
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.required else None,
        annotation=Annotated[annotation, typer.Option(help=text)],
    )


@dataclass(frozen=True)
class Commands:
    """The groups to which a feature's `commands.add_commands` may add."""

    main: typer.Typer
    corpus: typer.Typer
    run: typer.Typer


def with_options(command: Callable[..., None], fields: Sequence[FieldInfo]) -> Callable[..., None]:
    """Replace the command's `**options` by one option for each field, as Typer sees it."""
    parameters = inspect.signature(command).parameters.values()
    flags = [flag for flag in parameters if flag.kind is flag.KEYWORD_ONLY]
    signature = inspect.Signature([*map(_option, fields), *flags])
    command.__signature__ = signature  # type: ignore[attr-defined]
    command.__annotations__ = {
        name: parameter.annotation for name, parameter in signature.parameters.items()
    }
    return command


def given_options(fields: Sequence[FieldInfo], options: Mapping[str, Any]) -> dict[str, object]:
    """The options that the user typed, as the job's parameters take them."""
    given: dict[str, object] = {}
    for field in fields:
        value = options[field.name]
        if value in (None, []):
            continue
        given[field.name] = name_value_pairs(field.name, value) if field.type == "object" else value
    return given


def job_command(kind: JobKind) -> Callable[..., None]:
    """The function behind `gazelens run KIND`."""
    fields = describe_fields(kind.parameters)

    def command(*, as_json: AsJson = False, **options: Any) -> None:
        launch(parse_parameters(kind, given_options(fields, options)), as_json)

    return with_options(command, fields)
