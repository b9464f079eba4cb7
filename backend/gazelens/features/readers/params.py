"""Which page of the table of readers is shown, beside the choices that select trials."""

from pydantic import Field

from gazelens.saliency.choices import Choices


class ReadersChoices(Choices):
    page: int = Field(1, ge=1, description="Of the page's table of readers.")
