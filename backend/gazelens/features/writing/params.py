"""The choices of the page on one written text. The other pages take `WritingChoices`."""

from pydantic import Field

from gazelens.gaze.writing import Segmentation
from gazelens.saliency.writings import WritingChoices


class StepsChoices(WritingChoices):
    item: str | None = Field(None, description="By default, the first that has a written text.")
    author: str | None = Field(
        None, description="A trial's id or its writer's name, model, or a reference's name."
    )
    segmentation: Segmentation = "key"
