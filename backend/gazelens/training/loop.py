"""The training loop, with early stopping. It can be saved after any step, and goes on as if it
had never stopped: the order of the cases and the dropout depend on the seed and the step alone."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from gazelens.attribution.models.model import Progress, is_out_of_memory
from gazelens.errors import GazelensError
from gazelens.training.recipes import Recipe
from gazelens.training.state_file import load_state, save_state

log = logging.getLogger(__name__)
_WARM_UP = 0.06  # the share of all steps over which the rate rises; it then falls to a tenth
_POOL = 20  # batches that are sorted by length together, to save padding
_POINTS = 10  # of the loss curve, between two checks


class Sized(Protocol):
    @property
    def tokens(self) -> int: ...


Own = TypeVar("Own", bound=Sized)
Other = TypeVar("Other", bound=Sized)


class Loop(Generic[Own]):
    """A subclass says what a batch costs (`_learn`) and how good the network is (`_check`)."""

    def __init__(
        self,
        network: nn.Module,
        cases: Sequence[Own],
        recipe: Recipe,
        seed: int,
        *,
        tokens: int,  # in one pass, at most
        clip: float,
    ) -> None:
        self.network, self.cases, self.recipe, self.seed = network, cases, recipe, seed
        self.weights = {n: w for n, w in network.named_parameters() if w.requires_grad}
        self.optimizer = torch.optim.Adam(self.weights.values(), fused=True)
        self.epoch_steps = math.ceil(len(cases) / recipe.batch)
        self.steps = self.epoch_steps * recipe.epochs
        self.step = 0
        self.curve: list[dict[str, Any]] = []
        self._losses: list[float] = []  # since the curve's last point
        self._best: dict[str, Tensor] = {}
        self._tokens, self._clip = tokens, clip

    def _learn(self, batch: Sequence[Own]) -> float:
        """Calls `_descend`, and returns the loss for the curve."""
        raise NotImplementedError

    def _check(self, progress: Progress) -> float:
        """The development score; higher is better."""
        raise NotImplementedError

    @property
    def checks(self) -> list[dict[str, Any]]:
        return [point for point in self.curve if point["dev_score"] is not None]

    @property
    def best(self) -> dict[str, Any]:
        """The latest of the best checks, since a slow start is no reason to stop."""
        scores = [point["dev_score"] for point in self.checks]
        return self.checks[-1 - int(np.argmax(scores[::-1]))]

    @property
    def stopped_early(self) -> bool:
        since = sum(point["step"] > self.best["step"] for point in self.checks)
        return since >= self.recipe.patience and self.step < self.steps

    @property
    def epoch(self) -> int:
        """That of the last step, from 1."""
        return max(0, self.step - 1) // self.epoch_steps + 1

    def run(self, progress: Progress) -> Iterator[bool]:
        """Yields after each step whether the curve grew. Ends with the best weights in place."""
        while self.step < self.steps and not self.stopped_early:
            epoch, first = divmod(self.step, self.epoch_steps)
            for batch in self._batches(epoch)[first:]:
                self._losses.append(self._learn(batch))
                self.step += 1
                progress(self.step / self.steps)
                yield self._record(progress)
                if self.stopped_early:
                    break
        self.network.load_state_dict(self._best, strict=False)

    def _batches(self, epoch: int) -> list[list[Own]]:
        random, size = np.random.default_rng([self.seed, epoch]), self.recipe.batch
        cases = [self.cases[index] for index in random.permutation(len(self.cases))]
        pools = (
            cases[start : start + size * _POOL] for start in range(0, len(cases), size * _POOL)
        )
        cases = [case for pool in pools for case in sorted(pool, key=lambda case: -case.tokens)]
        return [cases[n * size : (n + 1) * size] for n in random.permutation(self.epoch_steps)]

    def _descend(
        self, batch: Sequence[Other], loss_of: Callable[[Sequence[Other]], Tensor], stream: int = 1
    ) -> float:
        """One update. The batch has its longest case first, and its parts' losses add up.

        A second update within one step needs another `stream`, for its dropout.
        """
        done = (self.step + 1) / self.steps
        rate = min(done / _WARM_UP, 1 - 0.9 * done) * self.recipe.learning_rate
        self.optimizer.param_groups[0]["lr"] = rate
        while True:
            size = max(1, self._tokens // batch[0].tokens)
            parts = [batch[n : n + size] for n in range(0, len(batch), size)]
            try:
                loss = self._gradients(parts, loss_of, stream)
                break
            except (MemoryError, RuntimeError) as error:
                if not is_out_of_memory(error):
                    raise
                if min(size, len(batch)) == 1:
                    raise MemoryError from None
                self._tokens = batch[0].tokens * (min(size, len(batch)) // 2)
                log.warning("Out of memory; each step is now made in smaller parts")
        if not math.isfinite(loss):
            raise GazelensError("The loss is no longer a number. Choose a lower learning rate.")
        torch.nn.utils.clip_grad_norm_(self.weights.values(), self._clip)
        self.optimizer.step()
        return loss

    def _gradients(
        self,
        parts: Sequence[Sequence[Other]],
        loss_of: Callable[[Sequence[Other]], Tensor],
        stream: int,
    ) -> float:
        lots = np.random.default_rng([self.seed, self.step, stream])
        torch.manual_seed(int(lots.integers(2**63)))
        self.network.train()
        self.optimizer.zero_grad()
        total = 0.0
        for part in parts:
            loss = loss_of(part)
            loss.backward()
            total += loss.item()
        return total

    def _record(self, progress: Progress) -> bool:
        def reached(in_each_epoch: int) -> bool:
            return self.step * in_each_epoch % self.epoch_steps < in_each_epoch

        if not reached(self.recipe.checks * _POINTS):
            return False
        score = None
        if reached(self.recipe.checks):
            score = self._check(lambda _: progress(self.step / self.steps))
        epoch, loss = self.step / self.epoch_steps, float(np.mean(self._losses))
        self.curve.append({"step": self.step, "epoch": epoch, "loss": loss, "dev_score": score})
        self._losses = []
        if score is not None and self.best is self.curve[-1]:
            self._best = {n: w.detach().to("cpu", copy=True) for n, w in self.weights.items()}
        return True

    def save(self, path: Path) -> None:
        state = {"step": self.step, "curve": self.curve, "losses": self._losses}
        save_state(path, {"weights": self.weights, "best": self._best}, self.optimizer, state)

    def restore(self, path: Path) -> None:
        groups, state = load_state(path, self.optimizer)
        self.step, self.curve, self._losses = state["step"], state["curve"], state["losses"]
        self._best = groups.get("best", {})
        self.network.load_state_dict(groups["weights"], strict=False)
