"""The layers of a BERT-like encoder, with less arithmetic for the same outputs.

- Tokens are packed into one matrix, so padding costs nothing.
- The last layer computes only the row that the head reads, and needs no keys or values for it.
- The first layer projects a token once, however many perturbed copies have it in the same place.

The model's own embeddings and head run as usual. Weights are read from its modules at every call,
so training cannot leave a stale copy here.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers.modeling_outputs import BaseModelOutputWithPastAndCrossAttentions

from gazelens.attribution.models.hub import TaskName
from gazelens.attribution.windows import Window


@dataclass(frozen=True)
class _Layer:
    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    mix: nn.Linear
    mix_norm: nn.LayerNorm
    widen: nn.Linear
    activation: Callable[[Tensor], Tensor]
    narrow: nn.Linear
    narrow_norm: nn.LayerNorm

    def after_attention(self, rows: Tensor, attended: Tensor) -> Tensor:
        rows = self.mix_norm(self.mix(attended).add_(rows))
        output: Tensor = self.narrow_norm(self.narrow(self.activation(self.widen(rows))).add_(rows))
        return output


# Where a family keeps its stack of layers, and each part of a `_Layer`.
_BERT = (
    "encoder",
    attrgetter(
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
        "attention.output.dense",
        "attention.output.LayerNorm",
        "intermediate.dense",
        "intermediate.intermediate_act_fn",
        "output.dense",
        "output.LayerNorm",
    ),
)
_DISTILBERT = (
    "transformer",
    attrgetter(
        "attention.q_lin",
        "attention.k_lin",
        "attention.v_lin",
        "attention.out_lin",
        "sa_layer_norm",
        "ffn.lin1",
        "ffn.activation",
        "ffn.lin2",
        "output_layer_norm",
    ),
)
_FAMILIES = {"bert": _BERT, "roberta": _BERT, "xlm-roberta": _BERT, "distilbert": _DISTILBERT}


class Shortcut:
    def __init__(self, stack: Any, layers: Sequence[_Layer], heads: int, task: TaskName) -> None:
        self.stack, self.layers, self.heads, self.task = stack, layers, heads, task

    @classmethod
    def of(cls, network: Any, task: TaskName) -> "Shortcut | None":
        """None for an architecture that is not known here. The caller must verify the rest."""
        config = network.config
        family = _FAMILIES.get(getattr(config, "model_type", ""))
        if family is None or task == "causal" or getattr(config, "is_decoder", False):
            return None
        name, parts = family
        try:
            stack = getattr(network.base_model, name)
            layers = [_Layer(*parts(layer)) for layer in stack.layer]
        except AttributeError:  # a version of Transformers with other names
            return None
        return cls(stack, layers, config.num_attention_heads, task) if layers else None

    @contextmanager
    def taken(self, windows: Sequence[Window]) -> Iterator[None]:
        """Meanwhile the network's stack of layers is this one, for a batch of these windows."""

        def forward(hidden_states: Tensor, *_: Any, **__: Any) -> Any:
            states: Any = self._encode(hidden_states, windows)
            return BaseModelOutputWithPastAndCrossAttentions(last_hidden_state=states)

        self.stack.forward = forward
        try:
            yield
        finally:
            del self.stack.forward

    def _encode(self, padded: Tensor, windows: Sequence[Window]) -> Tensor:
        """(batch, 1, width) for the row that the head reads; all rows for a span's head."""
        lengths = [len(window) for window in windows]
        real = torch.as_tensor(np.arange(padded.shape[1]) < np.array(lengths)[:, None])
        real = real.to(padded.device)
        rows = padded.flatten(0, 1).index_select(0, real.flatten().nonzero()[:, 0])
        whole = self.layers if self.task == "span" else self.layers[:-1]
        for depth, layer in enumerate(whole):
            projections = layer.query, layer.key, layer.value
            if depth == 0 and not rows.requires_grad:  # equal rows have unequal gradients
                kept, places = _distinct(rows)
                projected = [project(kept).index_select(0, places) for project in projections]
            else:
                projected = [project(rows) for project in projections]
            rows = layer.after_attention(rows, self._attend(projected, lengths))
        padded = torch.zeros_like(padded).index_put_((real,), rows)
        if self.task == "span":
            return padded
        at = [window.at % len(window) if self.task == "masked" else 0 for window in windows]
        read = rows[torch.as_tensor(np.cumsum(lengths) - lengths + at, device=rows.device)]
        last = self.layers[-1]
        return last.after_attention(read, self._attend_from(read, padded, real, last))[:, None]

    def _attend(self, projected: Sequence[Tensor], lengths: Sequence[int]) -> Tensor:
        """Neighbours of one length go together, and need no mask."""
        runs = [(len(list(run)), length) for length, run in groupby(lengths)]
        sizes, found = [count * length for count, length in runs], []
        for shape, *parts in zip(runs, *(rows.split(sizes) for rows in projected), strict=True):
            query, key, value = (p.view(*shape, self.heads, -1).transpose(1, 2) for p in parts)
            attended = scaled_dot_product_attention(query, key, value)
            found.append(attended.transpose(1, 2).reshape_as(parts[0]))
        return torch.cat(found) if len(found) > 1 else found[0]

    def _attend_from(self, read: Tensor, padded: Tensor, real: Tensor, layer: _Layer) -> Tensor:
        """With one query, projecting it and its result is cheaper than projecting every token.

        The keys' bias adds the same to every score, and the values' passes through an average.
        """
        query = layer.query(read).view(len(read), self.heads, -1)
        keys, values = (p.weight.unflatten(0, (self.heads, -1)) for p in (layer.key, layer.value))
        sought = torch.einsum("bhd,hdw->bhw", query * query.shape[-1] ** -0.5, keys)
        scores = (sought @ padded.mT).masked_fill(~real[:, None], -torch.inf)
        averages = scores.softmax(dim=-1) @ padded
        return torch.einsum("bhw,hdw->bhd", averages, values).flatten(1) + layer.value.bias


def _distinct(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Rows without repeats, and where each of the given ones is among them."""
    # Found by a fingerprint, which is far cheaper than sorting whole rows, and then confirmed.
    prints = rows[:, 0].cpu().numpy() + 1j * rows[:, -1].cpu().numpy()
    _, first, again = np.unique(prints, return_index=True, return_inverse=True)
    kept, places = rows[torch.as_tensor(first)], torch.as_tensor(again, device=rows.device)
    if torch.equal(kept.index_select(0, places), rows):
        return kept, places
    return rows, torch.arange(len(rows), device=rows.device)
