"""One resumable loop for scorers, fine-tuning and DPO. Order and dropout depend on the seed and
the step alone, so it goes on after a stop as if there had been none."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from gazelens.attribution.model import Progress
from gazelens.errors import GazelensError
from gazelens.learning.preference.recipes import Schedule
from gazelens.learning.resuming import load_state, save_state

Case = TypeVar("Case")
_WARM_UP = 0.1  # the share of all steps over which the rate rises; it then falls along a cosine
_POOL = 16  # batches that are sorted by length together, to save padding
_POINTS = 20  # of the loss curve


class Loop(Generic[Case]):
    """`loss` is a batch's mean. With `held_out` cases, the weights of their lowest loss stay."""

    def __init__(
        self,
        network: nn.Module,
        loss: Callable[[Sequence[Case]], Tensor],
        length: Callable[[Case], int],
        cases: Sequence[Case],
        held_out: Sequence[Case],
        schedule: Schedule,
        seed: int,
    ) -> None:
        self.network, self.schedule, self.seed = network, schedule, seed
        self._loss, self._length = loss, length
        self._cases, self._held_out = cases, sorted(held_out, key=length)
        self._weights = {n: w for n, w in network.named_parameters() if w.requires_grad}
        self._optimizer = torch.optim.AdamW(self._weights.values(), weight_decay=0, fused=True)
        self._epoch_steps = math.ceil(len(cases) / schedule.batch)
        self.steps, self.step = self._epoch_steps * schedule.epochs, 0
        self.curve: list[dict[str, Any]] = []
        self._losses: list[float] = []  # since the curve's last point
        self._best: dict[str, Tensor] = {}

    @property
    def _checks_since_best(self) -> int:
        losses = [point["dev_score"] for point in self.curve if point["dev_score"] is not None]
        return len(losses) - 1 - int(np.argmin(losses)) if losses else 0

    def run(self, progress: Progress) -> Iterator[bool]:
        """Yields after each step whether the curve grew."""
        patience = self.schedule.patience or math.inf
        while self.step < self.steps and self._checks_since_best < patience:
            epoch, first = divmod(self.step, self._epoch_steps)
            for batch in self._batches(epoch)[first:]:
                self._learn(batch)
                progress(self.step / self.steps)
                yield self._record()
        self.network.load_state_dict(self._best, strict=False)
        self.network.eval().zero_grad()

    def _batches(self, epoch: int) -> list[list[Case]]:
        random, size = np.random.default_rng([self.seed, epoch, 3]), self.schedule.batch
        cases = [self._cases[index] for index in random.permutation(len(self._cases))]
        pools = (cases[n : n + size * _POOL] for n in range(0, len(cases), size * _POOL))
        cases = [case for pool in pools for case in sorted(pool, key=self._length)]
        return [cases[n * size : (n + 1) * size] for n in random.permutation(self._epoch_steps)]

    def _learn(self, batch: Sequence[Case]) -> None:
        done = (self.step + 0.5) / self.steps
        falling = (1 + math.cos(math.pi * max(0, done - _WARM_UP) / (1 - _WARM_UP))) / 2
        rate = min(done / _WARM_UP, falling) * self.schedule.learning_rate
        self._optimizer.param_groups[0]["lr"] = rate
        torch.manual_seed(int(np.random.default_rng([self.seed, self.step, 4]).integers(2**63)))
        self.network.train()
        self._optimizer.zero_grad()
        loss = self._loss(batch)
        if not math.isfinite(value := loss.item()):
            raise GazelensError("The loss is no longer a number. Choose a lower learning rate.")
        loss.backward()
        nn.utils.clip_grad_norm_(self._weights.values(), 1)
        self._optimizer.step()
        self._losses.append(value)
        self.step += 1

    def _record(self) -> bool:
        ends_epoch = self.step % self._epoch_steps == 0
        if not ends_epoch and self.step * _POINTS % self.steps >= _POINTS:
            return False
        checked = self._held_out_loss() if ends_epoch and self._held_out else None
        point = {"step": self.step, "epoch": self.step / self._epoch_steps}
        self.curve.append(point | {"loss": float(np.mean(self._losses)), "dev_score": checked})
        self._losses = []
        if checked is not None and not self._checks_since_best:
            self._best = {n: w.detach().to("cpu", copy=True) for n, w in self._weights.items()}
        return True

    @torch.no_grad()
    def _held_out_loss(self) -> float:
        self.network.eval()
        cases, size = self._held_out, self.schedule.batch
        batches = (cases[n : n + size] for n in range(0, len(cases), size))
        return sum(self._loss(batch).item() * len(batch) for batch in batches) / len(cases)

    def save(self, path: Path) -> None:
        state = {"step": self.step, "curve": self.curve, "losses": self._losses}
        save_state(path, {"weights": self._weights, "best": self._best}, self._optimizer, state)

    def restore(self, path: Path) -> None:
        groups, state = load_state(path, self._optimizer)
        self.step, self.curve, self._losses = state["step"], state["curve"], state["losses"]
        self._best = groups.get("best", {})
        self.network.load_state_dict(groups["weights"], strict=False)
