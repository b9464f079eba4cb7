"""SmoothGrad (Smilkov et al. 2017): the gradient, averaged over noisy copies of the embeddings.

The noise is Gaussian; its standard deviation is `noise` times the range of the input's embedding
values. Vectors are averaged before they are reduced to one number for each token.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gazelens.arrays import Floats
from gazelens.attribution.explain import Probe, Scored
from gazelens.attribution.methods.gradient import gradients, reduce
from gazelens.attribution.models.model import Model, Progress
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.windows import Window


def score(
    model: Model, probes: Sequence[Probe], options: MethodOptions, progress: Progress
) -> list[Scored]:
    points = [(index, draw) for index in range(len(probes)) for draw in range(options.draws)]

    def compute(batch: list[int]) -> list[Tensor]:
        chosen = [probes[points[row][0]] for row in batch]
        embeddings = model.embed([probe.window for probe in chosen])
        for own, probe, row in zip(embeddings, chosen, batch, strict=True):
            tokens = own[: len(probe.window)]
            noise = draw_noise(probe.window, tokens.shape[1], options.seed, points[row][1])
            spread = options.noise * (tokens.max() - tokens.min())
            tokens += spread * torch.as_tensor(noise).to(tokens)
        return gradients(model, chosen, embeddings)

    # A probe's draws are neighbours in the order of length, so few sums are open at a time.
    sums: dict[int, Tensor] = {}
    found: dict[int, Floats] = {}
    windows = [probes[index].window for index, _ in points]
    for row, gradient in model.in_batches(windows, compute, progress, plain=True):
        index, draw = points[row]
        sums[index] = sums.get(index, 0) + gradient
        if draw == options.draws - 1:
            found[index] = reduce(sums.pop(index) / options.draws, options)
    return [Scored(probe.window.scored(found[index])) for index, probe in enumerate(probes)]


def draw_noise(window: Window, dimensions: int, seed: int, draw: int) -> Floats:
    return window.random(seed, draw).standard_normal((len(window), dimensions), dtype=np.float32)
