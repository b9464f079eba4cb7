"""The gradient of the target with respect to each token's embedding (Li et al. 2016).

Gradient × input multiplies it by the embedding, element by element.
One forward and one backward pass per batch. Rows of a batch do not interact, so the gradient of
their summed targets is each row's own gradient.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gazelens.arrays import Floats
from gazelens.attribution.explain import Probe, Scored
from gazelens.attribution.models.model import Model, Progress
from gazelens.attribution.options import MethodOptions
from gazelens.errors import GazelensError


def score(
    model: Model, probes: Sequence[Probe], options: MethodOptions, progress: Progress
) -> list[Scored]:
    def compute(batch: list[int]) -> list[Floats]:
        chosen = [probes[index] for index in batch]
        embeddings = model.embed([probe.window for probe in chosen])
        vectors = gradients(model, chosen, embeddings)
        if options.times_input:
            vectors = [row * own[: len(row)] for row, own in zip(vectors, embeddings, strict=True)]
        return [reduce(row, options) for row in vectors]

    found = dict(
        model.in_batches([probe.window for probe in probes], compute, progress, plain=True)
    )
    return [Scored(probe.window.scored(found[index])) for index, probe in enumerate(probes)]


def gradients(model: Model, probes: Sequence[Probe], embeddings: Tensor) -> list[Tensor]:
    """For each probe, (tokens, dimensions): the gradient at the given embeddings."""
    return logits_and_gradients(model, probes, embeddings)[1]


def logits_and_gradients(
    model: Model, probes: Sequence[Probe], embeddings: Tensor
) -> tuple[list[Floats], list[Tensor]]:
    windows = [probe.window for probe in probes]
    with torch.enable_grad():
        embeddings = embeddings.detach().requires_grad_()
        logits = model.output_logits(model.forward(windows, embeddings), windows)
        rows = model.unpadded(logits, windows)
        for probe, row in zip(probes, rows, strict=True):
            probe.observe(row)
        weights = model.pad([probe.weights.astype(np.float32) for probe in probes])
        (gradient,) = torch.autograd.grad((logits * weights).sum(), embeddings)
    return rows, [row[: len(window)] for row, window in zip(gradient, windows, strict=True)]


def reduce(vectors: Tensor, options: MethodOptions) -> Floats:
    """One number per token."""
    if options.reduction == "norm":
        return np.asarray(vectors.norm(dim=-1).cpu())
    sums = vectors.sum(dim=-1)
    if not options.times_input and sums.norm() < 1e-3 * vectors.norm():
        raise GazelensError(
            "For this model the signed sum of a gradient is zero on every token, because it "
            "normalises its embeddings; the scores would be rounding noise. Use the norm, or "
            "gradient × input or standard integrated gradients for signed scores."
        )
    return np.asarray(sums.cpu())
