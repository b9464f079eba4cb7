"""The options that jobs which train have in common, as types for their Pydantic parameters.

A type carries an option's title, help and limits, and the job gives the default:

    epochs: Epochs = None

A job with other words for it overrides only those:

    epochs: Epochs = Field(None, description="Of DPO. By default, the preset's.")
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, TypeVar

from pydantic import BaseModel, Field

from gazelens.training.recipes import PRESET_TITLES, Preset

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Settings = TypeVar("Settings", bound="DataclassInstance")

_Seed = Annotated[int, Field(ge=0, lt=2**32)]
OneSeed = Annotated[_Seed, Field(title="Seed")]
Seeds = Annotated[
    list[_Seed],
    Field(min_length=1, max_length=20, title="Seeds", description="One model for each."),
]
PresetChoice = Annotated[
    Preset,
    Field(
        title="Preset",
        description="The models' sizes, and how long they train.",
        json_schema_extra={"titles": {**PRESET_TITLES}},
    ),
]
# Each job says in its description what the model is for.
PretrainedModel = Annotated[
    str | None,
    Field(max_length=1000, title="Pretrained model", json_schema_extra={"advanced": True}),
]

# These override the preset's field of the same name, unless they are None; see `with_overrides`.
Epochs = Annotated[
    int | None,
    Field(
        ge=1,
        le=1000,
        title="Epochs",
        description="At most. By default, the preset's.",
        json_schema_extra={"advanced": True},
    ),
]
LearningRate = Annotated[
    float | None,
    Field(
        gt=0,
        le=1,
        title="Learning rate",
        description="At its peak. By default, the preset's.",
        json_schema_extra={"advanced": True},
    ),
]
MaxExamples = Annotated[
    int | None,
    Field(
        ge=1,
        le=10**9,
        title="Training items",
        description="At most this many are drawn. By default, the preset's.",
        json_schema_extra={"advanced": True},
    ),
]


def with_overrides(preset: Settings, options: BaseModel, *names: str) -> Settings:
    """A copy of a preset's dataclass, with those of the named options that are not None."""
    return replace(preset, **options.model_dump(include=set(names), exclude_none=True))
