"""Integrated gradients (Sundararajan, Taly and Yan 2017).

The path runs from a baseline, in which every token but special ones and a prompt's has one named
embedding, to the input. Standard scores should add up to the change of the target along the
path; how far they miss is the completeness error. The thesis's variant (Ikhwantri 2024, 3.1.2)
integrates the same gradients and leaves out the factor (input - baseline).

Each window gets the points that `Quadrature` wants, or a fixed number of Gauss-Legendre points.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from gazelens.attribution.explain import Probe, Scored
from gazelens.attribution.methods.gradient import logits_and_gradients, reduce
from gazelens.attribution.models.model import Model, Progress
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.quadrature import FIRST_STEPS, Integral, Point, Quadrature
from gazelens.attribution.scores import Segment
from gazelens.attribution.windows import Window

# Tokens whose gradients are held at one time, at every point so far. Fewer would leave the
# batches of the last rounds nearly empty.
_OPEN_TOKENS = 768
# ReLU and max pooling make a gradient jump in many small steps, which a few points can neither
# average nor detect. LSTMs and CNNs are cheap enough to start with many.
_READER_STEPS = 65


def score(
    model: Model, probes: Sequence[Probe], options: MethodOptions, progress: Progress
) -> list[Scored]:
    integrals = (
        _adaptive(model, probes, options, progress)
        if options.steps is None
        else _fixed(model, probes, options, options.steps, progress)
    )
    found = {
        index: Scored(
            probes[index].window.scored(reduce(torch.as_tensor(integral.vectors), options)),
            {
                "completeness_error": integral.total - integral.change,
                "target_change": integral.change,
                "steps": integral.steps,
            },
        )
        for index, integral in integrals
    }
    return [found[index] for index in range(len(probes))]


def _adaptive(
    model: Model, probes: Sequence[Probe], options: MethodOptions, progress: Progress
) -> Iterator[tuple[int, Integral]]:
    """In rounds, so that windows share batches. A finished one makes room for the next."""
    waiting = sorted(range(len(probes)), key=lambda index: len(probes[index].window))
    total, done = sum(len(probe.window) for probe in probes), 0
    unfinished: dict[int, Quadrature] = {}

    def report(_: float) -> None:
        """Only finished windows count, since nobody knows how many points the others need."""
        progress(done / total)

    while waiting or unfinished:
        while waiting and sum(len(probes[index].window) for index in unfinished) < _OPEN_TOKENS:
            unfinished[waiting.pop()] = Quadrature(
                _READER_STEPS if model.card.is_reader else FIRST_STEPS
            )
        wanted: list[tuple[int, float]] = []
        for index in list(unfinished):
            if places := unfinished[index].wanted():
                wanted += [(index, place) for place in places]
            else:
                yield index, unfinished.pop(index).integral()
                done += len(probes[index].window)
        report(0)
        for row, point in _points(model, probes, wanted, options, report):
            index, place = wanted[row]
            unfinished[index].points[place] = point


def _fixed(
    model: Model, probes: Sequence[Probe], options: MethodOptions, steps: int, progress: Progress
) -> Iterator[tuple[int, Integral]]:
    nodes, weights = np.polynomial.legendre.leggauss(steps)
    wanted = [(index, float(node + 1) / 2) for index in range(len(probes)) for node in nodes]
    # A probe's steps are neighbours in the order of length, so one sum is open at a time.
    vectors, total = np.zeros(()), 0.0
    for row, point in _points(model, probes, wanted, options, progress):
        index, step = divmod(row, steps)
        vectors = vectors + weights[step] / 2 * point.vectors
        total += float(weights[step] / 2 * point.slopes.sum())
        if step == steps - 1:
            yield index, Integral(vectors, total, _change(model, probes[index], options), steps)
            vectors, total = np.zeros(()), 0.0


def _points(
    model: Model,
    probes: Sequence[Probe],
    wanted: Sequence[tuple[int, float]],
    options: MethodOptions,
    progress: Progress,
) -> Iterator[tuple[int, Point]]:
    """Each is wanted as a probe's index and a place on its path."""

    def compute(batch: list[int]) -> list[Point]:
        chosen = [probes[wanted[row][0]] for row in batch]
        start, end = path_ends(model, [probe.window for probe in chosen], options.baseline)
        places = end.new_tensor([wanted[row][1] for row in batch])[:, None, None]
        logits, gradients = logits_and_gradients(model, chosen, start + places * (end - start))
        points = []
        for probe, row, gradient, way in zip(chosen, logits, gradients, end - start, strict=True):
            products = gradient * way[: len(gradient)]
            slopes = products.sum(dim=-1)
            if options.times_input:  # a sum can come before the integral, and a norm cannot
                vectors = slopes[:, None] if options.reduction == "sum" else products
            else:
                vectors = gradient.clone()  # a view would hold the whole batch
            points.append(Point(probe.value(row), slopes.cpu().numpy(), vectors.cpu().numpy()))
        return points

    windows = [probes[index].window for index, _ in wanted]
    return model.in_batches(windows, compute, progress, plain=True)


def path_ends(model: Model, windows: Sequence[Window], baseline: str) -> tuple[Tensor, Tensor]:
    """The embeddings at the start and the end of the path."""
    end = model.embed(windows)
    if baseline == "zero":
        blank = end.new_zeros(())
    else:
        blank = model.embedding(torch.tensor([[model.token_id(baseline)]], device=model.device))
    replaced = model.pad([~np.isin(w.segment, (Segment.SPECIAL, Segment.PROMPT)) for w in windows])
    return torch.where(replaced[..., None], blank, end), end


def _change(model: Model, probe: Probe, options: MethodOptions) -> float:
    start, _ = path_ends(model, [probe.window], options.baseline)
    with torch.no_grad():
        at_start = model.output_logits(model.forward([probe.window], start), [probe.window])
    return probe.value(probe.logits) - probe.value(model.unpadded(at_start, [probe.window])[0])
