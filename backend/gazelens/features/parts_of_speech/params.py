"""The choices on the page of parts of speech."""

from typing import Literal

from gazelens.saliency.choices import Choices

Scale = Literal["share", "per_word"]  # the two measures of `compute.TagSaliency`


class PosChoices(Choices):
    scale: Scale = "share"
    # The maps to set beside gaze. By default, the chosen run.
    source: list[str] = []  # noqa: RUF012
