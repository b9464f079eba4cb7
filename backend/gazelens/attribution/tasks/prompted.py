"""A causal language model, asked about the text. Its answer is the next token."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from string import ascii_uppercase

import numpy as np
import torch
from scipy.special import softmax

from gazelens.attribution.models.model import Model
from gazelens.attribution.scores import Prediction
from gazelens.attribution.tasks.base import ForwardPass, NoScores, fitted
from gazelens.attribution.tasks.choice import shuffled_choices
from gazelens.attribution.tasks.picking import Candidates, PickingTask
from gazelens.attribution.tasks.prompt import Prompt
from gazelens.attribution.windows import Window
from gazelens.errors import GazelensError
from gazelens.text.words import Item


class PromptedTask(PickingTask):
    def __init__(self, model: Model, label_map: Mapping[str, str | None]) -> None:
        self.model, self.prompt = model, Prompt(model)
        self.labels = model.card.labels
        self.meanings = tuple(label_map.get(label) for label in self.labels)
        self.lists_choices = "{choices}" in self.prompt.template

    def windows(self, item: Item) -> list[Window]:
        answers = tuple(ascii_uppercase[: len(item.choices)]) if self.lists_choices else self.labels
        tail, asked = self._first_tokens(answers) if answers else ("", ())
        windows = fitted(self.prompt.encoded(item, tail), self.model.limit)
        if not asked:
            if len(windows) > 1:
                raise NoScores("the text is too long for the model, and no answers are named")
            with torch.no_grad():
                logits = self.model.vocabulary_logits(self.model.forward(windows), windows)
            asked = tuple(logits[0].topk(2).indices.tolist())
        return [replace(window, asked=asked) for window in windows]

    def _first_tokens(self, answers: tuple[str, ...]) -> tuple[str, tuple[int, ...]]:
        """Each answer's first token as it would follow the prompt, and what must come before.

        That is a space, where a tokenizer keeps it apart from all of them, as some do for digits.
        """
        encode = partial(self.model.tokenizer.encode, add_special_tokens=False)
        ending, space = self.prompt.ending, self.prompt.space

        def firsts(before: str, lead: str) -> tuple[int, ...]:
            known = encode(before)
            found = [encode(before + lead + answer) for answer in answers]
            if all(ids[: len(known)] == known and ids != known for ids in found):
                return tuple(ids[len(known)] for ids in found)
            return tuple(encode(lead + answer)[0] for answer in answers)

        tail, tokens = "", firsts(ending, space)
        if space and all(not self.model.tokenizer.decode([token]).strip() for token in tokens):
            tail, tokens = space, firsts(ending + space, "")
        if len(set(tokens)) < len(tokens):
            raise GazelensError(
                f"For {self.model.card.name}, two of the answers {', '.join(answers)} begin with "
                "the same token, so they cannot be told apart. Choose answers that begin "
                "differently."
            )
        return tail, tokens

    def predict(self, reading: ForwardPass) -> Prediction:
        allowed = self.lists_choices or self.labels
        share = float(np.exp(reading.logits).sum(axis=1).mean()) if allowed else None
        return replace(super().predict(reading), answers_share=share)

    def candidates(self, reading: ForwardPass) -> Candidates:
        logits = np.mean(reading.logits, axis=0)
        if self.lists_choices:
            options, right = shuffled_choices(reading.item)
            return Candidates(options, logits, softmax(logits), right)
        if self.labels:
            right = np.array([meaning in reading.item.labels for meaning in self.meanings])
            return Candidates(self.labels, logits, softmax(logits), right, self.meanings)
        names = tuple(self.model.tokenizer.decode([token]) for token in reading.windows[0].asked)
        return Candidates(names, logits, np.exp(logits), np.zeros(2, dtype=bool), independent=True)
