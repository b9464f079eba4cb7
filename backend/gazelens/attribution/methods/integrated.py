"""Integrated gradients (Sundararajan, Taly and Yan 2017), by Gauss-Legendre quadrature.

The path runs from a baseline, in which every token but special ones and a prompt's has one named
embedding, to the input. Standard scores should add up to the change of the target along the
path; how far they miss is the completeness error. The thesis's variant (Ikhwantri 2024, 3.1.2)
integrates the same gradients and leaves out the factor (input - baseline).
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gazelens.attribution.explain import Probe, Scored
from gazelens.attribution.methods.gradient import gradients, reduce
from gazelens.attribution.model import Model, Progress
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Segment
from gazelens.attribution.windows import Window


def score(
    model: Model, probes: Sequence[Probe], options: MethodOptions, progress: Progress
) -> list[Scored]:
    nodes, weights = np.polynomial.legendre.leggauss(options.steps)
    alphas, weights = (nodes + 1) / 2, weights / 2
    points = [(index, step) for index in range(len(probes)) for step in range(options.steps)]

    def compute(batch: list[int]) -> list[Tensor]:
        chosen = [probes[points[row][0]] for row in batch]
        start, end = _path(model, [probe.window for probe in chosen], options.baseline)
        alpha = end.new_tensor([alphas[points[row][1]] for row in batch])[:, None, None]
        return gradients(model, chosen, start + alpha * (end - start))

    # A probe's steps are neighbours in the order of length, so few sums are open at a time.
    averages: dict[int, Tensor] = {}
    results: dict[int, Scored] = {}
    windows = [probes[index].window for index, _ in points]
    for row, gradient in model.in_batches(windows, compute, progress):
        index, step = points[row]
        averages[index] = averages.get(index, 0) + float(weights[step]) * gradient
        if step == options.steps - 1:
            results[index] = _finish(model, probes[index], averages.pop(index), options)
    return [results[index] for index in range(len(probes))]


def _path(model: Model, windows: Sequence[Window], baseline: str) -> tuple[Tensor, Tensor]:
    """The embeddings at the start and the end of the path."""
    end = model.embed(windows)
    if baseline == "zero":
        blank = end.new_zeros(())
    else:
        blank = model.embedding(torch.tensor([[model.token_id(baseline)]], device=model.device))
    replaced = model.pad([~np.isin(w.segment, (Segment.SPECIAL, Segment.PROMPT)) for w in windows])
    return torch.where(replaced[..., None], blank, end), end


def _finish(model: Model, probe: Probe, average: Tensor, options: MethodOptions) -> Scored:
    start, end = _path(model, [probe.window], options.baseline)
    with torch.no_grad():
        at_start = model.output_logits(model.forward([probe.window], start), [probe.window])
    change = probe.value(probe.logits) - probe.value(model.unpadded(at_start, [probe.window])[0])
    products = average * (end - start)[0]
    return Scored(
        probe.window.scored(reduce(products if options.times_input else average, options)),
        {"completeness_error": float(products.sum()) - change, "target_change": change},
    )
