"""Each step's gradient at the source's embeddings, without a forward pass for each.

The encoder runs once. Step t needs only the decoder's first t positions, so the decoder runs once
for each block of steps, as far as that block reaches. A block's backward passes are one batch.
"""

import logging
import warnings
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from gazelens.arrays import Ints
from gazelens.attribution.generation.forcing import Forcing
from gazelens.attribution.generation.sparse import active_neurons_only
from gazelens.attribution.models.model import Progress, is_out_of_memory
from gazelens.attribution.windows import Window

log = logging.getLogger(__name__)
_BLOCK = 8  # steps, at the least: each block costs another pass over the source's keys and values


class StepGradients:
    def __init__(self, forcing: Forcing, window: Window, output: Ints) -> None:
        self.forcing, self.window, self.output = forcing, window, output
        self.batches = True
        self.targets = np.empty(len(output), np.float32)  # at the embeddings last asked about

    def at(self, embeddings: Tensor, steps: Ints, progress: Progress) -> Tensor:
        """(steps, tokens, dimensions), of the steps' log-probabilities."""
        forcing, model, window = self.forcing, self.forcing.model, self.window
        embeddings = embeddings.detach().requires_grad_()
        found = embeddings.new_empty((len(steps), *embeddings.shape[1:]))

        # Both run inside a batch, where running out of memory is handled.
        @cache
        def states() -> Tensor | None:
            with active_neurons_only(model):
                return forcing.states([window], embeddings)

        def forward(block: Ints) -> tuple[Tensor, Tensor]:
            last, distributions = forcing.read_out([window], states(), self.output, [block])
            target = forcing.of_tokens(distributions, self.output[block])
            self.targets[block] = target.detach().cpu().numpy()
            # A step's target depends on its own last state alone, so one pass serves them all.
            return last, torch.autograd.grad(target.sum(), last)[0]

        def report(done: int, share: float) -> None:
            progress((done + share) / len(blocks))

        size = max(_BLOCK, model.batch_tokens // len(window))
        blocks = np.array_split(np.arange(len(steps)), -(-len(steps) // size))
        for done, places in enumerate(reversed(blocks)):  # the largest need for memory comes first
            backward = partial(self._backward, cache(partial(forward, steps[places])), embeddings)
            cost = len(window) + int(steps[places].max()) * (not forcing.has_encoder)
            sizes = [range(cost)] * len(places)
            with torch.enable_grad():
                for row, gradient in model.in_batches(sizes, backward, partial(report, done)):
                    found[places[row]] = gradient
        return found

    def _backward(
        self, forward: Callable[[], tuple[Tensor, Tensor]], embeddings: Tensor, rows: list[int]
    ) -> list[Tensor]:
        last, slopes = forward()

        def pull(seed: Tensor) -> Tensor:
            return torch.autograd.grad(last, embeddings, seed, retain_graph=True)[0][0]

        seeds = torch.eye(len(slopes), device=slopes.device)[rows, :, None] * slopes
        if self.batches and len(rows) > 1:
            try:
                with warnings.catch_warnings(action="ignore"):  # of kernels that it loops over
                    return list(torch.vmap(pull)(seeds))
            except RuntimeError as error:
                if is_out_of_memory(error):
                    raise
                log.info("Backward passes run one by one: %s", error)
                self.batches = False
        return [pull(seed) for seed in seeds]
