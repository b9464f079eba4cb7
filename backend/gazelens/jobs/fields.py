"""A job kind's parameters, described once for both the form and the command line."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from gazelens.attribution.methods import METHODS
from gazelens.attribution.options import MethodOptions
from gazelens.tables import Json


@dataclass(frozen=True)
class FieldInfo:
    """One parameter, as a form's control and a command's option need it."""

    name: str
    title: str
    description: str
    type: str  # of JSON Schema: string, integer, number, boolean, array or object
    item_type: str  # of an array's items
    required: bool
    default: Any
    choices: dict[str, str]  # value -> title
    widget: str | None
    advanced: bool
    when: dict[str, list[str]] = field(default_factory=dict)  # shown only for these values


def titled(choices: Mapping[Any, str]) -> dict[str, Any]:
    """A field's `json_schema_extra`, which names each of its values."""
    return {"titles": dict(choices)}


def describe_fields(parameters: type[BaseModel]) -> list[FieldInfo]:
    """The model's fields in their order, read from its JSON Schema."""
    schema = parameters.model_json_schema()
    required = schema.get("required", ())
    fields = []
    for name, field_schema in schema["properties"].items():
        # An optional field's schema is anyOf [its type, null].
        spec: Json = {**field_schema.get("anyOf", [{}])[0], **field_schema}
        when = dict(spec.get("when", {}))
        if issubclass(parameters, MethodOptions) and (methods := _methods_with_option(name)):
            when["method"] = methods
        values, titles = spec.get("items", spec).get("enum", ()), spec.get("titles", {})
        fields.append(
            FieldInfo(
                name=name,
                title=spec["title"],
                description=spec.get("description", ""),
                type=spec["type"],
                item_type=spec.get("items", {}).get("type", "string"),
                required=name in required,
                default=spec.get("default"),
                choices={value: titles.get(value, value) for value in values},
                widget=spec.get("widget"),
                advanced=spec.get("advanced", False),
                when=when,
            )
        )
    return fields


def _methods_with_option(option: str) -> list[str]:
    return [name for name, method in METHODS.items() if option in method.options]
