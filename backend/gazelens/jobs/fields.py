"""A job kind's parameters, described once for both the form and the command line."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from gazelens.attribution.methods import METHODS
from gazelens.attribution.options import MethodOptions


@dataclass(frozen=True)
class FieldInfo:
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
    schema = parameters.model_json_schema()
    fields = []
    for name, outer in schema["properties"].items():
        own = {**outer.get("anyOf", [{}])[0], **outer}  # an optional value's own type comes first
        when = dict(own.get("when", {}))
        if issubclass(parameters, MethodOptions):
            when |= (
                {"method": methods}
                if (methods := [k for k, m in METHODS.items() if name in m.options])
                else {}
            )
        choices = own.get("items", own).get("enum", ())
        fields.append(
            FieldInfo(
                name,
                own["title"],
                own.get("description", ""),
                own["type"],
                own.get("items", {}).get("type", "string"),
                name in schema.get("required", ()),
                own.get("default"),
                {value: own.get("titles", {}).get(value, value) for value in choices},
                own.get("widget"),
                own.get("advanced", False),
                when,
            )
        )
    return fields
