"""Attention flow (Abnar and Zuidema 2020): the maximum flow from a layer down to each token.

Capacities are those of rollout: the mean over heads, mixed half and half with the identity.
Several queries are one source, and the flow is divided by their number. The paper takes one query
at a time, which for all of them would cost a flow for every pair of tokens.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import block_array, csr_array
from scipy.sparse.csgraph import maximum_flow
from torch import Tensor

from gazelens.attribution.explain import Probe, Scored
from gazelens.attribution.methods.attention import score_weights
from gazelens.attribution.models.model import Model, Progress
from gazelens.attribution.options import MethodOptions


def score(
    model: Model, probes: Sequence[Probe], options: MethodOptions, progress: Progress
) -> list[Scored]:
    done = 0.0

    def advance(share: float) -> None:
        nonlocal done
        progress(done := share)

    def flows(queries: Tensor, layers: Sequence[Tensor]) -> Tensor:
        below = layers[: options.layer % (len(layers) + 1)]
        tokens, sources = len(queries), np.asarray(queries.cpu()) > 0
        unit = 2**30 // tokens  # SciPy's capacities are 32-bit integers
        capacities = [
            (np.asarray(layer.mean(dim=0).cpu(), dtype=float) + np.eye(tokens)) / 2
            for layer in reversed(below)
        ]
        capacities[0] = capacities[0][sources].sum(axis=0, keepdims=True)
        graph = _layered([csr_array(np.rint(unit * c).astype(np.int32)) for c in capacities])
        found = []
        for sink in range(graph.shape[0] - tokens, graph.shape[0]):
            progress(done)  # a long text takes minutes, and must stay cancellable
            found.append(maximum_flow(graph, 0, sink).flow_value)
        return torch.tensor(found, dtype=torch.float64) / (unit * max(1, sources.sum()))

    return score_weights(model, probes, options, advance, flows)


def _layered(steps: Sequence[csr_array]) -> csr_array:
    """The graph in which each step leads from one level of nodes to the next."""
    tokens = steps[-1].shape[1]
    blocks = [[None] * (len(steps) + 1) for _ in range(len(steps) + 1)]
    for level, step in enumerate(steps):
        blocks[level][level + 1] = step
    blocks[-1][0] = csr_array((tokens, 1), dtype=np.int32)  # only to give both their sizes
    return block_array(blocks, format="csr")
