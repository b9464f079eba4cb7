"""How the table of texts is searched and sorted, and which maps one text is shown under."""

from typing import Literal

from pydantic import Field

from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps


class TextsChoices(Choices):
    q: str = Field("", description="Words to find in the text, the question or the item's id.")
    label: str | None = None
    outcome: Literal["right", "wrong", "neither", "left_out"] | None = None
    sort: Literal["position", "sd", "spearman", "probability", "words"] = "position"
    order: Literal["asc", "desc"] = "asc"
    page: int = Field(1, ge=1)

    def has_reference(self, maps: Maps) -> bool:
        """Whether there is a map to compare with. These pages also show a corpus without gaze."""
        return bool(maps.corpus.measures or self.gaze)


class TextChoices(TextsChoices):
    """The table's choices stay in the address, so that previous and next follow its order."""

    item: str
    source: list[str] = []  # noqa: RUF012
    readers: bool = False
    layout: Literal["blocks", "interlinear"] = "blocks"
