"""Training in alternation: batches of the task, and between them batches that guide attention."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gazelens.arrays import Floats, Ints
from gazelens.attribution.explain import explain
from gazelens.attribution.methods.attention import eager_attention
from gazelens.attribution.models.model import Model, Progress
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Segment
from gazelens.attribution.tasks import NoScores
from gazelens.attribution.windows import Window
from gazelens.errors import GazelensError
from gazelens.features.guided.compute.presets import GUIDED_QUERIES
from gazelens.text.words import Item, Text
from gazelens.training.examples import Examples
from gazelens.training.objective import Case
from gazelens.training.recipes import Recipe
from gazelens.training.supervised import Training

_EXPLAINED_AT_ONCE = 200


@dataclass(frozen=True)
class Guide:
    # From 0 to 1 for each word, or NaN. With no targets, nothing is guided.
    targets: Sequence[tuple[Text, Floats]]
    weight: float
    chance: float | None  # of a guiding batch before each of the task; None for 1 / (epoch + 1)


@dataclass(frozen=True, eq=False)
class _Guiding:
    window: Window
    slot: Ints  # each token's place in `target`, from 1; 0 if its word has none
    target: Floats

    @property
    def tokens(self) -> int:
        return len(self.window)


class GuidedTraining(Training):
    """With one seed, the task's batches and their dropout are the same under any guidance."""

    def __init__(
        self, model: Model, examples: Examples, recipe: Recipe, seed: int, guide: Guide
    ) -> None:
        super().__init__(model, examples, recipe, seed)
        self.guide, self._guiding = guide, list[_Guiding]()
        for text, values in guide.targets:
            with suppress(NoScores):
                for window in self.objective.task.windows(Item("", text)):
                    self._add(window, values)
        if not model.card.is_lstm_or_cnn:
            first = self.cases[0].windows[0]
            if first.segment[0] != Segment.SPECIAL or first.ids[0] != model.tokenizer.cls_token_id:
                raise GazelensError(
                    f"{model.card.name} does not decide on a [CLS] token, whose attention is what "
                    "gets guided. Choose an encoder such as BERT."
                )

    def _add(self, window: Window, values: Floats) -> None:
        known = ~np.isnan(np.append(values, np.nan)[window.word])
        if known.any():
            words, inverse = np.unique(window.word[known], return_inverse=True)
            slot = np.zeros(len(window), dtype=np.int64)
            slot[known] = inverse + 1
            self._guiding.append(_Guiding(window, slot, values[words].astype(np.float32)))

    def _train_step(self, batch: Sequence[Case]) -> float:
        lots = np.random.default_rng([self.seed, self.step, 2])
        chance = self.guide.chance or 1 / (self.step // self.epoch_steps + 2)
        if self._guiding and lots.random() < chance:
            drawn = (self._guiding[n] for n in lots.permutation(len(self._guiding))[: len(batch)])
            cases = sorted(drawn, key=lambda case: -case.tokens)
            scale = self.guide.weight / len(cases)
            self._update(cases, lambda part: scale * self._squared_error(part), stream=3)
        return super()._train_step(batch)

    def _squared_error(self, cases: Sequence[_Guiding]) -> Tensor:
        """Summed over words. A word's attention is that of all its tokens, as in the views."""
        model, windows = self.model, [case.window for case in cases]
        target, slot = model.pad([c.target for c in cases]), model.pad([c.slot for c in cases])

        def on_words(tokens: Tensor) -> Tensor:
            sums = tokens.new_zeros(len(cases), target.shape[1] + 1)
            return sums.scatter_add(1, slot, tokens)[:, 1:]

        if model.card.is_lstm_or_cnn:
            return (on_words(model.forward(windows).gates) - target).square().sum()
        model.network.eval()  # dropout would cut holes in the very weights that are compared
        with eager_attention(model):
            layers = model.forward(windows, output_attentions=True).attentions
        paid = on_words(layers[-1][:, :, 0].mean(dim=1))
        # A softmax has no scale of its own, so it gets that of its target.
        scale = target.sum(dim=1, keepdim=True) / paid.sum(dim=1, keepdim=True).clamp(min=1e-9)
        return (scale * paid - target).square().sum()

    @torch.no_grad()
    def attention(self, items: Sequence[Item], progress: Progress) -> list[Floats]:
        """On each word, through the code of an attribution run, so that the two agree."""
        self.network.eval()
        query = GUIDED_QUERIES["bilstm" if self.model.card.is_lstm_or_cnn else "transformer"]
        options, found = MethodOptions(method="attention", query=query, layer=-1), []
        for start in range(0, len(items), _EXPLAINED_AT_ONCE):
            some = items[start : start + _EXPLAINED_AT_ONCE]
            explained = explain(self.model, self.objective.task, some, options, progress)
            found += [
                own.scores.on_words(item.text.spans)
                if own.scores
                else np.full(len(item.text), np.nan)
                for item, own in zip(some, explained, strict=True)
            ]
        return found
