"""What the user chooses."""

from pydantic import Field

from gazelens.saliency.choices import Choices


class ReadersChoices(Choices):
    page: int = Field(1, ge=1, description="Of the page's table of readers.")
