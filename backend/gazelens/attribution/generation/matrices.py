"""What each step of an output owes to each token of the source (Ikhwantri 2024, 4.4).

The target of a step is the log-probability of its token, given the output before it.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gazelens.arrays import Floats, Ints
from gazelens.attribution.generation.forcing import Forcing
from gazelens.attribution.generation.gradients import StepGradients
from gazelens.attribution.generation.texts import Output
from gazelens.attribution.methods.attention import eager_attention
from gazelens.attribution.methods.gradient import reduce
from gazelens.attribution.methods.integrated import path_ends
from gazelens.attribution.models.model import Progress, no_progress
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import NOT_CONVERGED, StepScores, misses_change
from gazelens.attribution.tasks.base import NoScores
from gazelens.attribution.windows import Window, WordFeatures
from gazelens.errors import GazelensError

IG_STEPS = (24, 48, 96, 192)
_HELD = 2**25  # numbers of gradients that are held before they are reduced


@dataclass(eq=False)
class _Case:
    forcing: Forcing
    window: Window
    output: Ints
    options: MethodOptions
    progress: Progress
    diagnostics: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.model = self.forcing.model
        self.columns: Window | WordFeatures = self.window

    @cached_property
    def target(self) -> Floats:
        return np.asarray(self.targets([self.window], no_progress)[0])

    def targets(self, windows: list[Window], progress: Progress) -> Floats:
        """(windows, steps)."""

        def compute(batch: list[int]) -> Any:
            chosen = [windows[index] for index in batch]
            return self.forcing.log_probabilities(chosen, self.output).cpu().numpy()

        # The encoder's states take little memory beside a row of the vocabulary for each step.
        sizes = [range(len(window) + len(self.output)) for window in windows]
        found = dict(self.model.in_batches(sizes, compute, progress))
        return np.array([found[index] for index in range(len(windows))])

    def groups(self, embeddings: Tensor, passes: int) -> Iterator[tuple[Ints, list[Progress]]]:
        """Steps whose gradients are held together, the last first, with each pass's progress."""
        steps = np.arange(len(self.output))
        groups = np.array_split(steps, -(-len(steps) // max(1, _HELD // embeddings.numel())))

        def progress(done: int) -> Progress:
            return lambda share: self.progress((done + share) / (passes * len(groups)))

        for number, group in enumerate(reversed(groups)):
            yield group, [progress(number * passes + done) for done in range(passes)]


def _gradient(case: _Case) -> Floats:
    gradients = StepGradients(case.forcing, case.window, case.output)
    embeddings = case.model.embed([case.window])
    values = np.empty((len(case.output), len(case.window)))
    for steps, (progress,) in case.groups(embeddings, 1):
        vectors = gradients.at(embeddings, steps, progress)
        if case.options.times_input:
            vectors *= embeddings
        values[steps] = reduce(vectors, case.options)
    case.target = gradients.targets  # which saves a pass
    return values


def _integrated(case: _Case) -> Floats:
    """Steps differ in where their gradients change, so all of the path gets more points."""
    if case.options.steps:
        return _integral(case, case.options.steps)
    progress = case.progress
    for points in IG_STEPS:
        values = _integral(case, points)
        if not misses_change(case.diagnostics):
            return values
        case.progress = lambda _: progress(1)
    raise NoScores(NOT_CONVERGED)


def _integral(case: _Case, points: int) -> Floats:
    gradients, options = StepGradients(case.forcing, case.window, case.output), case.options
    start, end = path_ends(case.model, [case.window], options.baseline)
    nodes, weights = np.polynomial.legendre.leggauss(points)
    values, totals = np.empty((len(case.output), len(case.window))), np.empty(len(case.output))
    for steps, passes in case.groups(end, len(nodes)):
        vectors = end.new_zeros((len(steps), *end.shape[1:]))
        for node, weight, progress in zip(nodes.tolist(), weights.tolist(), passes, strict=True):
            point = start + (node + 1) / 2 * (end - start)
            vectors.add_(gradients.at(point, steps, progress), alpha=weight / 2)
        products = vectors * (end - start)
        totals[steps] = products.sum(dim=(1, 2)).cpu().numpy()
        values[steps] = reduce(products if options.times_input else vectors, options)
    at_start = case.forcing.log_probabilities([case.window], case.output, start)[0].cpu().numpy()
    change = case.target - at_start
    # In absolute values, so that one step's error cannot make up for another's.
    case.diagnostics |= {
        "completeness_error": float(np.abs(totals - change).sum()),
        "target_change": float(np.abs(change).sum()),
        "steps": len(nodes),
    }
    return values


def _occlusion(case: _Case) -> Floats:
    """One pass without a word gives its effect on every step."""
    case.columns = words = WordFeatures.of(case.window)
    replacement = case.model.replacement(case.options.removal)
    windows = [words.keeping(kept, replacement) for kept in ~np.eye(len(words), dtype=bool)]
    effects: Floats = (case.target - case.targets(windows, case.progress)).T
    return effects


def _attention(case: _Case) -> Floats:
    """Cross-attention, or what a causal model's output pays to its prompt; the mean of the heads.

    Asking the network for its attention would hold every head of every layer at once.
    """
    forcing, window, steps = case.forcing, case.window, np.arange(len(case.output))
    first, layers = forcing.first_position(window), list[Tensor]()
    with torch.no_grad():
        states = forcing.states([window])
    shape = (first + len(steps), len(window) if forcing.has_encoder else first + len(steps))

    def keep(module: Any, given: tuple[Any, ...], named: dict[str, Any], result: Any) -> None:
        if forcing.has_encoder and not any(each is states for each in (*given, *named.values())):
            return
        for each in result[:0:-1] if isinstance(result, tuple) else ():
            if isinstance(each, Tensor) and each.ndim == 4 and each.shape[2:] == shape:
                layers.append(each[0, :, first:, : len(window)].mean(dim=0))
                return

    def attends(module: Any) -> bool:
        return type(module).__name__.endswith("Attention")

    with eager_attention(case.model), torch.no_grad(), ExitStack() as hooks:
        for module in case.model.network.modules():
            if attends(module) and sum(map(attends, module.modules())) == 1:
                hooks.enter_context(module.register_forward_hook(keep, with_kwargs=True))
        forcing.read_out([window], states, case.output, [steps[-1:]])
    name, wanted = case.model.card.name, case.options.layer
    if not layers or any(((layer < 0).any() or layer.sum(dim=1).max() > 1.01) for layer in layers):
        raise GazelensError(f"{name} gives no attention weights. Choose another method.")
    if abs(wanted) > len(layers):
        raise GazelensError(
            f"{name} has {len(layers)} layers. Choose a layer from 1 to {len(layers)}."
        )
    return np.asarray(layers[wanted - (wanted > 0)].cpu())


_METHODS: dict[str, Callable[[_Case], Floats]] = {
    "gradient": _gradient,
    "gradient-x-input": _gradient,
    "integrated-gradients": _integrated,
    "occlusion": _occlusion,
    "attention": _attention,
}


def score_steps(
    forcing: Forcing,
    window: Window,
    output: Output,
    options: MethodOptions,
    progress: Progress = no_progress,
) -> tuple[StepScores, dict[str, float]]:
    """With the method's diagnostics."""
    case = _Case(forcing, window, output.ids, options, progress)
    values = _METHODS[options.method](case).astype(np.float32)
    if not np.isfinite(case.target).all():
        raise GazelensError(
            f"The output of {case.model.card.name} is not a number. Its weights are probably "
            "damaged; choose another model."
        )
    columns, words = case.columns, output.word.astype(np.int32)
    return StepScores(columns.segment, columns.spans, values, words, case.target), case.diagnostics
