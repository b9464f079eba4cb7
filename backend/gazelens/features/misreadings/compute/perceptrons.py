"""An ensemble's perceptrons, trained side by side as one batch of matrices.

Each has its own start, batches and early stopping. Its last layer has a head for each task.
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
# Gets the epoch, and the mean training and development loss.
Watcher = Callable[[float, float, float], None]


class Cases(NamedTuple):
    x: Floats
    y: Floats
    task: Ints  # -1 for one that has no head, and gets the mean of all


def _logits(weights: Sequence[Tensor], x: Tensor, task: Tensor, dropout: float = 0) -> Tensor:
    """(members, rows), from rows that are the same for all members or their own."""
    for number in range(0, len(weights), 2):
        x = functional.dropout(x.relu(), dropout, dropout > 0) if number else x
        x = x @ weights[number] + weights[number + 1]
    own = x.gather(2, task.clamp(min=0).expand(x.shape[:2])[..., None])[..., 0]
    return torch.where(task >= 0, own, x.mean(dim=2))


def _losses(weights: Sequence[Tensor], cases: Sequence[Tensor], dropout: float = 0) -> Tensor:
    x, y, task = cases
    logits = _logits(weights, x, task, dropout)
    each = functional.binary_cross_entropy_with_logits(
        logits, y.expand_as(logits), reduction="none"
    )
    return each.mean(dim=1)


def _tensors(cases: Cases) -> list[Tensor]:
    x, y, task = map(torch.from_numpy, cases)
    return [x.float(), y.float(), task.long()]


def train(
    cases: Cases, dev: Cases, layers: Sequence[int], sizes: Sizes, seed: int, watch: Watcher
) -> Arrays:
    """In each step, each member draws one of the tasks, and a batch of that task's cases."""
    torch.manual_seed(seed)
    random, counts = np.random.default_rng(seed), np.bincount(cases.task)
    weights = [
        ((2 * torch.rand(sizes.members, rows, after) - 1) / before**0.5).requires_grad_()
        for before, after in pairwise([cases.x.shape[1], *layers, len(counts)])
        for rows in (before, 1)
    ]
    optimizer = torch.optim.Adam(weights, sizes.learning_rate, fused=True)
    data, held_out = _tensors(cases), _tensors(dev)
    by_task, starts = np.argsort(cases.task, kind="stable"), np.cumsum(counts) - counts
    best, lowest = [each.detach().clone() for each in weights], torch.full([sizes.members], np.inf)
    waited, recent = torch.zeros(sizes.members), 0.0
    for step in range(1, sizes.steps + 1):
        task = random.integers(len(counts), size=(sizes.members, 1))
        rows = by_task[starts[task] + random.integers(counts[task], size=(sizes.members, _BATCH))]
        loss = _losses(weights, [each[torch.from_numpy(rows)] for each in data], _DROPOUT)
        optimizer.zero_grad()
        loss.sum().backward()
        optimizer.step()
        recent += loss.mean().item() / _CHECK_STEPS
        if step % _CHECK_STEPS:
            continue
        with torch.no_grad():
            loss = _losses(weights, held_out)
            better = (loss < lowest) & (waited < sizes.patience)
            for kept, own in zip(best, weights, strict=True):
                kept[better] = own[better]
        lowest, waited = torch.where(better, loss, lowest), torch.where(better, 0, waited + 1)
        watch(step * _BATCH / len(cases.y), recent, loss.mean().item())
        recent = 0.0
        if (waited >= sizes.patience).all():
            break
    return {str(number): each.numpy() for number, each in enumerate(best)}


def probabilities(perceptrons: Arrays, x: Floats, task: Ints) -> Floats:
    """(members, rows)."""
    weights = [torch.tensor(perceptrons[str(number)]) for number in range(len(perceptrons))]
    logits = _logits(weights, torch.from_numpy(x).float(), torch.from_numpy(task).long())
    found: Floats = logits.sigmoid().double().numpy()
    return found
