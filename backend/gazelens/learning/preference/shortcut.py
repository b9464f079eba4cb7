"""What makes DPO affordable on a CPU, when only the top layers learn.

The layers below read each sequence once, and the output layer keeps only the tokens that occur.
The first changes no number. The second makes a token's probability one among those tokens.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from gazelens.attribution.model import Progress
from gazelens.learning.preference.policy import Policy

Tokens = tuple[int, ...]
_AT_ONCE = 32


class Shortcut:
    def __init__(
        self, policy: Policy, top_layers: int, sequences: Sequence[Tokens], progress: Progress
    ) -> None:
        self._policy, self._states = policy, dict[Tokens, Tensor]()
        first = max(0, len(policy.layers) - top_layers)
        self._below, self._above = list(policy.layers)[:first], list(policy.layers)[first:]
        self._read(sorted(set(sequences), key=lambda own: (len(own), own)), progress)
        head = policy.network.get_output_embeddings()
        tokens = sorted({policy.end}.union(*sequences))
        self._head = nn.Linear(head.in_features, len(tokens), head.bias is not None)
        self._head.load_state_dict({name: own[tokens] for name, own in head.state_dict().items()})
        self._head.requires_grad_(False).to(policy.device)
        self._numbers = torch.zeros(head.out_features, dtype=torch.long, device=policy.device)
        self._numbers[tokens] = torch.arange(len(tokens), device=policy.device)

    @torch.no_grad()
    def _read(self, sequences: Sequence[Tokens], progress: Progress) -> None:
        policy, seen = self._policy, list[Tensor]()
        policy.network.eval()
        noting = self._above[0].register_forward_pre_hook(lambda _, given: seen.append(given[0]))
        with noting, _skipped(self._above):
            for start in range(0, len(sequences), _AT_ONCE):
                batch = sequences[start : start + _AT_ONCE]
                ids = pad_sequence([torch.tensor(own) for own in batch], True, policy.end)
                policy.network.base_model(ids.to(policy.device), use_cache=False)
                for own, states in zip(batch, seen.pop(), strict=True):
                    self._states[own] = states[: len(own)].to("cpu", copy=True)
                progress(start / len(sequences))

    @contextmanager
    def taken(self, ids: Tensor, mask: Tensor) -> Iterator[Tensor]:
        """For one pass over these rows, padded on the right. Gives the ids to use in it."""
        network = self._policy.network
        rows = zip(ids.tolist(), mask.sum(dim=1).tolist(), strict=True)
        states = pad_sequence([self._states[tuple(row[:length])] for row, length in rows], True)
        handing = self._above[0].register_forward_pre_hook(
            lambda _, given: (states.to(ids.device), *given[1:])
        )
        head = network.get_output_embeddings()
        network.set_output_embeddings(self._head)
        try:
            with handing, _skipped(self._below):
                yield self._numbers[ids]
        finally:
            network.set_output_embeddings(head)


@contextmanager
def _skipped(layers: Sequence[nn.Module]) -> Iterator[None]:
    def unchanged(states: Tensor, *_: Any, **__: Any) -> Tensor:
        return states

    for layer in layers:
        vars(layer)["forward"] = unchanged
    try:
        yield
    finally:
        for layer in layers:
            del vars(layer)["forward"]
