"""Attention rollout (Abnar and Zuidema 2020): attention traced back through the layers below.

A layer's weights are averaged over heads and mixed half and half with the identity, which stands
for the residual connection. The product up to each layer is kept.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from gazelens.attribution.explain import Probe, Scored
from gazelens.attribution.methods.attention import score_weights
from gazelens.attribution.models.model import Model, Progress
from gazelens.attribution.options import MethodOptions


def score(
    model: Model, probes: Sequence[Probe], options: MethodOptions, progress: Progress
) -> list[Scored]:
    return score_weights(model, probes, options, progress, _rolled_out)


def _rolled_out(queries: Tensor, layers: Sequence[Tensor]) -> Tensor:
    means, rows = [layer.mean(dim=0) for layer in layers], []
    for top in range(len(layers)):
        reached = queries  # a row times matrices is far cheaper than their product
        for layer in reversed(means[: top + 1]):
            reached = (reached @ layer + reached) / 2
        rows.append(reached)
    return torch.stack(rows)
