"""An ensemble's multilayer perceptrons, trained side by side as one batch of matrices.

Each member has its own initial weights, batches and early stopping, which is why this is no
`training.loop.Loop`. Its last layer has a head for each task. The weights are each layer's matrix
(members, inputs, outputs) and then its bias (members, 1, outputs), saved under their position.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gazelens.arrays import Floats, Ints
from gazelens.features.misreadings.compute.forests import Arrays
from gazelens.features.misreadings.compute.presets import Sizes

_BATCH, _DROPOUT, _CHECK_STEPS = 64, 0.2, 25
# Called at each check with the epoch, and the members' mean training and development loss.
OnCheck = Callable[[float, float, float], None]


class Cases(NamedTuple):
    """Labelled words."""

    x: Floats  # (rows, features)
    y: Floats  # 1 if misread, else 0
    task: Ints  # the row's head; -1 if it has none, and gets the mean of all heads


def train(
    cases: Cases, dev: Cases, layers: Sequence[int], sizes: Sizes, seed: int, on_check: OnCheck
) -> Arrays:
    """Each member's weights at its lowest loss on `dev`. `layers` has the hidden layers' sizes.

    In each step, each member draws one of the tasks, and a batch of that task's cases.
    """
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    task_sizes = np.bincount(cases.task)
    task_starts = np.cumsum(task_sizes) - task_sizes
    rows_by_task = np.argsort(cases.task, kind="stable")
    weights = _initial_weights(sizes.members, [cases.x.shape[1], *layers, len(task_sizes)])
    optimizer = torch.optim.Adam(weights, sizes.learning_rate, fused=True)
    train_tensors, dev_tensors = _tensors(cases), _tensors(dev)
    stopping = _EarlyStopping(weights, sizes.members, sizes.patience)
    train_loss = 0.0  # the mean since the last check
    for step in range(1, sizes.steps + 1):
        task = rng.integers(len(task_sizes), size=(sizes.members, 1))
        drawn = rng.integers(task_sizes[task], size=(sizes.members, _BATCH))
        rows = torch.from_numpy(rows_by_task[task_starts[task] + drawn])
        losses = _losses(weights, [tensor[rows] for tensor in train_tensors], _DROPOUT)
        optimizer.zero_grad()
        losses.sum().backward()
        optimizer.step()
        train_loss += losses.mean().item() / _CHECK_STEPS
        if step % _CHECK_STEPS:
            continue
        with torch.no_grad():
            dev_losses = _losses(weights, dev_tensors)
            stopping.check(weights, dev_losses)
        on_check(step * _BATCH / len(cases.y), train_loss, dev_losses.mean().item())
        train_loss = 0.0
        if stopping.all_stopped:
            break
    return {str(position): tensor.numpy() for position, tensor in enumerate(stopping.best_weights)}


def probabilities(perceptrons: Arrays, x: Floats, task: Ints) -> Floats:
    """(members, rows): each member's probability of the label 1, by each row's head."""
    weights = [torch.tensor(perceptrons[str(position)]) for position in range(len(perceptrons))]
    logits = _logits(weights, torch.from_numpy(x).float(), torch.from_numpy(task).long())
    by_member: Floats = logits.sigmoid().double().numpy()
    return by_member


class _EarlyStopping:
    """Keeps each member's best weights, until `patience` checks in a row bring it no better."""

    def __init__(self, weights: Sequence[Tensor], members: int, patience: int) -> None:
        self.best_weights = [tensor.detach().clone() for tensor in weights]
        self._lowest_losses = torch.full([members], np.inf)
        self._checks_since_best = torch.zeros(members)
        self._patience = patience

    def check(self, weights: Sequence[Tensor], losses: Tensor) -> None:
        improved = (losses < self._lowest_losses) & (self._checks_since_best < self._patience)
        for best, current in zip(self.best_weights, weights, strict=True):
            best[improved] = current[improved]
        self._lowest_losses = torch.where(improved, losses, self._lowest_losses)
        self._checks_since_best = torch.where(improved, 0, self._checks_since_best + 1)

    @property
    def all_stopped(self) -> bool:
        return bool((self._checks_since_best >= self._patience).all())


def _initial_weights(members: int, widths: Sequence[int]) -> list[Tensor]:
    """Uniform within ±1/sqrt(inputs), as in `torch.nn.Linear`."""
    weights = []
    for inputs, outputs in pairwise(widths):
        for shape in ((members, inputs, outputs), (members, 1, outputs)):
            weights.append(((2 * torch.rand(shape) - 1) / inputs**0.5).requires_grad_())
    return weights


def _tensors(cases: Cases) -> list[Tensor]:
    x, y, task = map(torch.from_numpy, cases)
    return [x.float(), y.float(), task.long()]


def _logits(weights: Sequence[Tensor], x: Tensor, task: Tensor, dropout: float = 0) -> Tensor:
    """(members, rows), from (rows, features) for all members or (members, rows, features)."""
    for layer, (matrix, bias) in enumerate(zip(weights[::2], weights[1::2], strict=True)):
        if layer > 0:
            x = functional.dropout(x.relu(), dropout, training=dropout > 0)
        x = x @ matrix + bias
    by_head = x.gather(2, task.clamp(min=0).expand(x.shape[:2])[..., None])[..., 0]
    return torch.where(task >= 0, by_head, x.mean(dim=2))


def _losses(weights: Sequence[Tensor], cases: Sequence[Tensor], dropout: float = 0) -> Tensor:
    """(members,): the mean cross-entropy, in nats."""
    x, y, task = cases
    logits = _logits(weights, x, task, dropout)
    by_row = functional.binary_cross_entropy_with_logits(
        logits, y.expand_as(logits), reduction="none"
    )
    return by_row.mean(dim=1)
