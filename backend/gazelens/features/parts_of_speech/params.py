"""What the user chooses."""

from typing import Literal

from gazelens.saliency.choices import Choices


class PosChoices(Choices):
    scale: Literal["share", "per_word"] = "share"
    source: list[str] = []  # noqa: RUF012
