"""What every task adapter has in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gazelens.arrays import Floats
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Prediction, Segment
from gazelens.attribution.windows import Window, split_window
from gazelens.text.words import Item

Target = dict[int, Floats]  # window -> the weight of each of its logits


class NoScores(Exception):
    """This item cannot be explained, for the reason given; the others can."""


@dataclass(frozen=True, eq=False)
class ForwardPass:
    """An item, its windows, and the model's logits on each."""

    item: Item
    windows: Sequence[Window]
    logits: Sequence[Floats]


class Task(Protocol):
    has_answer: bool  # if not, it has only `windows`, and each of their logits counts once

    def windows(self, item: Item) -> list[Window]: ...
    def predict(self, reading: ForwardPass) -> Prediction: ...
    def target(self, reading: ForwardPass, options: MethodOptions) -> Target: ...

    def support(self, reading: ForwardPass, earlier: Prediction) -> float:
        """The probability that this reading gives to an earlier prediction."""
        ...


def fitted(whole: Window, limit: int, overlap: bool = False) -> list[Window]:
    if not np.any((whole.segment == Segment.TEXT) & (whole.word >= 0)):
        raise NoScores("the tokenizer makes no token of this text")
    if windows := split_window(whole, limit, overlap):
        return windows
    other = "prompt" if Segment.PROMPT in whole.segment else "question"
    raise NoScores(f"the {other} leaves no room for the text in the model's input")
