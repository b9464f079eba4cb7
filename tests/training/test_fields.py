"""The options that training jobs share."""

import pytest
from pydantic import BaseModel, Field, ValidationError

from gazelens.training.fields import Epochs, LearningRate, OneSeed, Seeds, with_overrides
from gazelens.training.recipes import Recipe


class Options(BaseModel):
    epochs: Epochs = Field(None, description="Of DPO.")
    learning_rate: LearningRate = None
    seed: OneSeed = 1
    seeds: Seeds = Field([1])


def test_other_help_keeps_the_title_and_the_limits():
    assert Options.model_json_schema()["properties"]["epochs"] == {
        "title": "Epochs",
        "description": "Of DPO.",
        "default": None,
        "advanced": True,
        "anyOf": [{"type": "integer", "minimum": 1, "maximum": 1000}, {"type": "null"}],
    }


@pytest.mark.parametrize(
    "values", [{"epochs": 0}, {"learning_rate": 0}, {"seed": 2**32}, {"seeds": []}, {"seeds": [-1]}]
)
def test_values_beyond_the_limits_are_refused(values):
    with pytest.raises(ValidationError):
        Options(**values)


def test_only_options_that_were_set_override_the_preset():
    preset = Recipe(learning_rate=0.1, batch=8, epochs=3)
    recipe = with_overrides(preset, Options(epochs=5), "epochs", "learning_rate")
    assert recipe == Recipe(learning_rate=0.1, batch=8, epochs=5)
