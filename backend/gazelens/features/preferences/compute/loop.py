"""The shared training loop for a plain loss: that of a scorer, of fine-tuning, or of DPO."""

import math
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from gazelens.attribution.models.model import Progress
from gazelens.training.loop import Loop
from gazelens.training.recipes import Recipe

What = TypeVar("What")
_TOKENS = 8192  # in one pass, at most
_WARM_UP = 0.1  # the share of all steps over which the rate rises; it then falls along a cosine


class Case(NamedTuple, Generic[What]):
    what: What
    tokens: int


class Descent(Loop[Case[What]]):
    """`loss` is a batch's mean. The weights with the lowest loss on `held_out` stay, so the curve's
    `dev_score` is that loss negated. Without any held-out case, the last weights stay."""

    def __init__(
        self,
        network: nn.Module,
        loss: Callable[[Sequence[What]], Tensor],
        cases: Sequence[Case[What]],
        held_out: Sequence[Case[What]],
        recipe: Recipe,
        seed: int,
    ) -> None:
        super().__init__(network, cases, recipe, seed, max_tokens=_TOKENS, max_gradient_norm=1)
        self._loss, self._held_out = loss, sorted(held_out, key=lambda case: case.tokens)
        self.optimizer.register_step_pre_hook(lambda *_: self._set_rate())

    def _set_rate(self) -> None:
        """The paper's schedule, in place of the shared loop's linear one."""
        done = (self.step + 0.5) / self.steps
        falling = (1 + math.cos(math.pi * max(0, done - _WARM_UP) / (1 - _WARM_UP))) / 2
        rate = min(done / _WARM_UP, falling) * self.recipe.learning_rate
        self.optimizer.param_groups[0]["lr"] = rate

    def _summed(self, cases: Sequence[Case[What]]) -> Tensor:
        return self._loss([case.what for case in cases]) * len(cases)

    def _train_step(self, batch: Sequence[Case[What]]) -> float:
        return self._update(batch, lambda part: self._summed(part) / len(batch))

    @torch.no_grad()
    def _dev_score(self, progress: Progress) -> float:
        self.network.eval().zero_grad()
        cases, size, total = self._held_out, self.recipe.batch, 0.0
        for start in range(0, len(cases), size):
            total += self._summed(cases[start : start + size]).item()
            progress(start / len(cases))
        return -total / max(1, len(cases))
