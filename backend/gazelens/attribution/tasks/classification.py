"""Sequence classification: the model is given the text alone."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit, softmax

from gazelens.attribution.models.model import Model
from gazelens.attribution.tasks.base import ForwardPass, fit_to_limit
from gazelens.attribution.tasks.picking import Candidates, PickingTask
from gazelens.attribution.windows import Window, encode
from gazelens.text.words import Item


class ClassificationTask(PickingTask):
    """Probabilities are a softmax, or sigmoids for a multi-label model or a single label."""

    def __init__(self, model: Model, label_map: Mapping[str, str | None]) -> None:
        self.model = model
        self.labels = model.card.labels
        self.corpus_labels = tuple(label_map.get(label) for label in self.labels)
        multi_label = getattr(model.config, "problem_type", None) == "multi_label_classification"
        self.independent = multi_label or len(self.labels) == 1

    def windows(self, item: Item) -> list[Window]:
        return fit_to_limit(
            encode(self.model.tokenizer, item, with_question=False), self.model.limit
        )

    def candidates(self, forward_pass: ForwardPass) -> Candidates:
        logits = np.mean(forward_pass.logits, axis=0)
        return Candidates(
            self.labels,
            logits,
            expit(logits) if self.independent else softmax(logits),
            np.array([label in forward_pass.item.labels for label in self.corpus_labels]),
            self.corpus_labels,
            self.independent,
        )
