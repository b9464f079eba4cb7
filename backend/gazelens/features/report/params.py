"""What the browser sends to pin a figure or a table."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MAX_PICTURE = 2 * 2**20  # characters
Sentence = Annotated[str, Field(max_length=5000)]


class Pin(BaseModel):
    """The browser draws the picture. Numbers and settings are the server's."""

    model_config = ConfigDict(extra="forbid")
    address: str = Field(
        max_length=8000, pattern="^/[^/]", description="The page's path and query."
    )
    table: str | None = Field(None, max_length=100, description="One of that page's tables.")
    caption: Sentence = ""
    picture: str | None = Field(None, max_length=MAX_PICTURE, description="SVG.")
    latex: str | None = Field(None, max_length=MAX_PICTURE, description="Of a heatmap.")
    finding: Sentence | None = Field(None, description="As the page has it; refused if outdated.")
    computed: list[Sentence] = Field([], max_length=100, description="How it is computed.")
