"""Which sources are tested against each other."""

from pydantic import Field

from gazelens.saliency.choices import MetricChoices


class CompareChoices(MetricChoices):
    other: str | None = Field(
        None, description="What the run is tested against; by default its random-weights control."
    )
    source: list[str] = Field([], description="More sources. Every pair is then tested.")
