"""The scale of the scatterplot of words, and which of its words are selected."""

from typing import Literal

from pydantic import Field, FiniteFloat

from gazelens.saliency.choices import Choices

Listed = Literal["largest", "overrated", "underrated", "corpus"]
BRUSH = ("x_min", "x_max", "y_min", "y_max")


class WordsChoices(Choices):
    taken_out: Literal["nothing", "length_frequency"] = Field(
        "nothing", description="What is regressed out of both maps, within each text."
    )
    by: str | None = Field(
        None, description="What the words are sliced by: one of the `facets` among the facts."
    )
    level: str | None = Field(None, description="Select the words of this slice of `by`.")
    word: str | None = Field(None, description="Select the occurrences of this word.")
    x_min: FiniteFloat | None = Field(None, description="The brush's left edge, on the reference.")
    x_max: FiniteFloat | None = Field(None, description="The brush's right edge.")
    y_min: FiniteFloat | None = Field(None, description="The brush's lower edge, on `run`.")
    y_max: FiniteFloat | None = Field(None, description="The brush's upper edge.")
    listed: Listed = Field("largest", description="Which of the selected words come first.")
    page: int = Field(1, ge=1, description="Which ten of them the page shows in context.")

    @property
    def has_brush(self) -> bool:
        return any(getattr(self, edge) is not None for edge in BRUSH)
