"""What the user asks to have explained: one text, and a run's settings."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from gazelens.attribution.generation.options import DecodingOptions
from gazelens.attribution.options import MethodOptions
from gazelens.jobs.models import ModelSettings
from gazelens.text.align import Pooling
from gazelens.text.words import Item, Text

MAX_CHARACTERS, MAX_WORDS = 6000, 600
Offset = Annotated[int, Field(ge=0, le=MAX_CHARACTERS)]


class Explain(DecodingOptions, MethodOptions, ModelSettings):
    """One text, with the options of `gazelens run attribute`."""

    kind = "explain"
    text: str = Field(max_length=MAX_CHARACTERS, description=f"Up to {MAX_WORDS} words.")
    spans: list[tuple[Offset, Offset]] | None = Field(
        None,
        max_length=MAX_WORDS,
        description="Each word's start and end in characters. By default, white space parts them.",
    )
    question: str | None = Field(None, max_length=1000)
    choices: list[Annotated[str, Field(max_length=500)]] = Field(
        [], max_length=20, description="The options of a multiple-choice question."
    )
    answer: list[Annotated[str, Field(max_length=100)]] = Field(
        [], max_length=100, description="The answers that the prompt allows."
    )
    decoding: Literal["free"] | None = Field(
        None, description="Let a causal model write a whole text, as an encoder-decoder does."
    )
    pieces: Pooling = Field("sum", description="How a word's tokens are pooled.")
    head: int | None = Field(None, ge=1, description="From 1. By default, the mean of the heads.")
    slot: str | None = Field(
        None,
        pattern=r"^[\w-]{1,64}$",
        description="Any name. A newer request of yours with that name replaces this one.",
    )

    @model_validator(mode="after")
    def _check_text(self) -> Self:
        previous_end = 0
        for start, end in self.spans or ():
            if not previous_end <= start < end <= len(self.text):
                raise ValueError("The spans must lie in the text, in order, and not overlap")
            previous_end = end
        words = len(self.item().text)
        if words == 0:
            raise ValueError("The text has no word")
        if words > MAX_WORDS:
            raise ValueError(
                f"The text has {words:,} words, and the limit is {MAX_WORDS}. Import it and run "
                "the model as a job"
            )
        if self.target == "gold":
            raise ValueError("A single text has no right answer; explain the predicted one")
        return self

    def title(self) -> str:
        return f"Explain a text with {self.model_title()}"

    def item(self) -> Item:
        """The text with its task, as a corpus would hold it."""
        if self.spans is None:
            text = Text.split("text", self.text)
        else:
            text = Text("text", self.text, np.array(self.spans, dtype=np.int32).reshape(-1, 2))
        return Item("text", text, self.question or None, tuple(self.choices))

    def options(self) -> MethodOptions:
        """The method with those options that it reads."""
        return MethodOptions(**self.model_dump(include=set(self.relevant())))
