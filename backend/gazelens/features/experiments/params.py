"""The choices of the Contrast page: the region, the factor and its levels, and the item unit."""

from pydantic import Field

from gazelens.gaze.measures import Skipped
from gazelens.saliency.choices import Choices


class ContrastChoices(Choices):
    region: str | None = Field(None, description="A region; without one, the mean per word.")
    spillover: int = Field(0, ge=0, le=99, description="Take this many words after the region.")
    factor: str | None = Field(
        None,
        description="condition, version, group, label, repetition, trial:NAME or item:NAME.",
    )
    first: str | None = Field(None, description="The level to compare with.")
    second: str | None = Field(None, description="The difference is this level minus the first.")
    unit: str = Field("item", description="F2's unit: item, text, trial:VARIABLE or item:VARIABLE.")
    # Wider than on other pages, since here the default depends on the measure.
    skipped: Skipped | None = Field(  # type: ignore[assignment]
        None, description="By default a skipped word is left out, but has a fixation count of 0."
    )
