"""The loss and the predictions of a task. Inputs are encoded as attribution encodes them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gazelens.arrays import Mask
from gazelens.attribution.models.model import Model, Progress
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Prediction, Segment
from gazelens.attribution.tasks import ForwardPass, NoScores, task_for
from gazelens.attribution.tasks.choice import shuffled_choices
from gazelens.attribution.windows import Window
from gazelens.text.words import Item

_GOLD = MethodOptions(target="gold")


@dataclass(frozen=True, eq=False)
class Case:
    windows: Sequence[Window]
    right: Mask  # of the labels, of the options, or (tokens, 2) for the ends of a span

    @property
    def tokens(self) -> int:
        return sum(map(len, self.windows))


class Objective:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.task = task_for(model, {label: label for label in model.card.labels})

    def case(self, item: Item) -> Case | None:
        """None for an item that the model cannot read."""
        with suppress(NoScores):
            windows = self.task.windows(item)
            if self.model.card.task == "choice":
                return Case(windows, shuffled_choices(item)[1])
            if self.model.card.task == "classification":
                return Case(windows, np.isin(self.model.card.labels, item.labels))
            ((index, ends),) = self.task.target(ForwardPass(item, windows, ()), _GOLD).items()
            return Case([windows[index]], ends > 0)
        return None

    def loss(self, cases: Sequence[Case]) -> Tensor:
        """Summed: the negative log-probability of giving any one of an item's right answers."""
        model, windows = self.model, [window for case in cases for window in case.windows]
        logits = model.output_logits(model.forward(windows), windows)
        right = model.pad([case.right for case in cases])
        if model.card.task == "span":
            inside = model.pad([window.segment == Segment.TEXT for window in windows])
            scores = logits.masked_fill(~inside[..., None], -torch.inf)
        else:
            parts = logits.split([len(case.windows) for case in cases])
            scores = model.pad(list(map(self._averaged, cases, parts)), -torch.inf)
        return (scores.logsumexp(1) - scores.masked_fill(~right, -torch.inf).logsumexp(1)).sum()

    def _averaged(self, case: Case, logits: Tensor) -> Tensor:
        if self.model.card.task == "classification":
            return logits.mean(dim=0)
        own = np.arange(len(case.right))[:, None] == [window.copy for window in case.windows]
        return logits.new_tensor(own / own.sum(axis=1, keepdims=True)) @ logits[:, 0]

    def predictions(self, items: Sequence[Item], progress: Progress) -> list[Prediction | None]:
        read: list[Sequence[Window]] = [()] * len(items)
        for index, item in enumerate(items):
            with suppress(NoScores):
                read[index] = self.task.windows(item)
        self.model.network.eval()
        logits = iter(self.model.logits([w for windows in read for w in windows], progress))
        return [
            self.task.predict(ForwardPass(item, own, [next(logits) for _ in own])) if own else None
            for item, own in zip(items, read, strict=True)
        ]
