"""A language model with no task: it only reads."""

from dataclasses import replace
from typing import NoReturn

import numpy as np

from gazelens.attribution.methods import Reads
from gazelens.attribution.models.model import Model
from gazelens.attribution.scores import Segment
from gazelens.attribution.tasks.base import fitted
from gazelens.attribution.windows import Window, encode
from gazelens.text.words import Item


def with_start(model: Model, window: Window) -> Window:
    """A causal model needs a token before the first one, to predict that from."""
    tokenizer = model.tokenizer
    start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
    closing = np.cumsum(window.segment[::-1] != Segment.SPECIAL)[::-1] == 0
    window = window.take(~closing)  # a tokenizer's end-of-text token would end the reading
    if start is None or Segment.SPECIAL in window.segment[:1]:
        return window
    return window.opened_by(start)


class LanguageTask:
    has_answer = False

    def __init__(self, model: Model, reads: Reads) -> None:
        self.model, self.reads = model, reads

    def windows(self, item: Item) -> list[Window]:
        whole = encode(self.model.tokenizer, item, with_question=False)
        if self.model.card.task == "causal":
            whole = with_start(self.model, whole)
        parts = fitted(whole, len(whole) if self.reads == "whole" else self.model.limit)
        if self.reads != "token by token":
            return parts
        return [
            self._predicting(part, position)
            for part in parts
            for position in np.flatnonzero(part.segment == Segment.TEXT).tolist()
            if position or self.model.card.task == "masked"
        ] or parts

    def _predicting(self, window: Window, position: int) -> Window:
        places = np.arange(len(window))
        window = replace(window, copy=position, asked=(int(window.ids[position]),))
        if self.model.card.task == "causal":
            return window.take(places < position)
        return replace(window.without(places == position, self.model.token_id("mask")), at=position)

    def predict(self, *_: object, **__: object) -> NoReturn:
        raise NotImplementedError("There is no answer; see has_answer.")

    target = support = predict
