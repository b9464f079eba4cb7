"""What the user asks about one text: a run's settings, or a corpus to predict its reading from."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from gazelens.attribution.generation.options import DecodingOptions
from gazelens.attribution.options import MethodOptions
from gazelens.jobs.kind import CorpusName, ModelName
from gazelens.jobs.models import ModelSettings
from gazelens.text.align import Pooling
from gazelens.text.words import Item, Text

MAX_CHARACTERS, MAX_WORDS = 6000, 600
SLOT_PATTERN = r"^[\w-]{1,64}$"
Offset = Annotated[int, Field(ge=0, le=MAX_CHARACTERS)]


class TypedText(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = Field(max_length=MAX_CHARACTERS, description=f"Up to {MAX_WORDS} words.")
    spans: list[tuple[Offset, Offset]] | None = Field(
        None,
        max_length=MAX_WORDS,
        description="Each word's start and end in characters. By default, white space parts them.",
    )
    slot: str | None = Field(
        None,
        pattern=SLOT_PATTERN,
        description="Any name. A newer request of yours with that name replaces this one.",
    )

    @model_validator(mode="after")
    def _check_text(self) -> Self:
        previous_end = 0
        for start, end in self.spans or ():
            if not previous_end <= start < end <= len(self.text):
                raise ValueError("The spans must lie in the text, in order, and not overlap")
            previous_end = end
        words = len(self.split_text())
        if words == 0:
            raise ValueError("The text has no word")
        if words > MAX_WORDS:
            raise ValueError(
                f"The text has {words:,} words, and the limit is {MAX_WORDS}. Import it and run "
                "the model as a job"
            )
        return self

    def split_text(self) -> Text:
        """The text with its words."""
        if self.spans is None:
            return Text.split("text", self.text)
        return Text("text", self.text, np.array(self.spans, dtype=np.int32).reshape(-1, 2))


class Explain(TypedText, DecodingOptions, MethodOptions, ModelSettings):
    """One text, with the options of `gazelens run attribute`."""

    kind = "explain"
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

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if self.target == "gold":
            raise ValueError("A single text has no right answer; explain the predicted one")
        return self

    def title(self) -> str:
        return f"Explain a text with {self.model_title()}"

    def item(self) -> Item:
        """The text with its task, as a corpus would hold it."""
        return Item("text", self.split_text(), self.question or None, tuple(self.choices))

    def options(self) -> MethodOptions:
        """The method with those options that it reads."""
        return MethodOptions(**self.model_dump(include=set(self.relevant())))


class PredictReading(TypedText):
    """One text, and the corpus from whose readers its reading is predicted."""

    corpus: CorpusName
    gaze: str | None = Field(
        None, max_length=1000, description="Such as gaze:total_time. By default, the first measure."
    )
    item: str | None = Field(
        None,
        max_length=1000,
        description="The corpus's item that the text comes from. It is then left out of the fit.",
    )


class NamedModel(BaseModel):
    """A model, before it is asked anything."""

    model_config = ConfigDict(extra="forbid")

    model: ModelName
    revision: str | None = Field(None, max_length=200)
