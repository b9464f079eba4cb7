"""Sequence classification: the model reads the text alone."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit, softmax

from gazelens.attribution.models.model import Model
from gazelens.attribution.tasks.base import ForwardPass, fitted
from gazelens.attribution.tasks.picking import Candidates, PickingTask
from gazelens.attribution.windows import Window, encode
from gazelens.text.words import Item


class ClassificationTask(PickingTask):
    def __init__(self, model: Model, label_map: Mapping[str, str | None]) -> None:
        self.model = model
        self.labels = model.card.labels
        self.meanings = tuple(label_map.get(label) for label in self.labels)
        multi_label = getattr(model.config, "problem_type", None) == "multi_label_classification"
        self.independent = multi_label or len(self.labels) == 1

    def windows(self, item: Item) -> list[Window]:
        return fitted(encode(self.model.tokenizer, item, with_question=False), self.model.limit)

    def candidates(self, reading: ForwardPass) -> Candidates:
        logits = np.mean(reading.logits, axis=0)
        return Candidates(
            self.labels,
            logits,
            expit(logits) if self.independent else softmax(logits),
            np.array([meaning in reading.item.labels for meaning in self.meanings]),
            self.meanings,
            self.independent,
        )
