"""Relative importance (Hollenstein and Beinborn 2021), for a language model with no task.

The model predicts each token in turn. A row is the norm of that prediction's gradient with respect
to the one-hot input at every position, divided by its largest value; `explain` sums the rows.
With E the embedding table and g the gradient at an embedding, that norm is the root of g EᵀE gᵀ,
so no one-hot vector is made.
"""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from gazelens.arrays import Floats
from gazelens.attribution.explain import Probe, Scored
from gazelens.attribution.methods.gradient import gradients
from gazelens.attribution.models.model import Model, Progress
from gazelens.attribution.options import MethodOptions

_grams: WeakKeyDictionary[Model, Tensor] = WeakKeyDictionary()


def score(
    model: Model, probes: Sequence[Probe], options: MethodOptions, progress: Progress
) -> list[Scored]:
    if model not in _grams:
        table = model.embedding(torch.arange(len(model.embedding.weight), device=model.device))
        _grams[model] = table.T @ table

    def row(gradient: Tensor) -> Floats:
        norms = ((gradient @ _grams[model]) * gradient).sum(dim=-1).clamp(min=0).sqrt()
        return np.asarray((norms / norms.max().clamp(min=1e-30)).cpu())

    def compute(batch: list[int]) -> list[Floats]:
        chosen = [probes[index] for index in batch]
        embeddings = model.embed([probe.window for probe in chosen])
        return [row(gradient) for gradient in gradients(model, chosen, embeddings)]

    found = dict(model.in_batches([probe.window for probe in probes], compute, progress))
    return [Scored(probe.window.scored(found[index])) for index, probe in enumerate(probes)]
