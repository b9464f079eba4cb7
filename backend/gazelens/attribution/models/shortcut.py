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
    """The modules of one encoder layer, under the same names for every family."""

    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    attention_output: nn.Linear
    attention_norm: nn.LayerNorm
    intermediate: nn.Linear
    activation: Callable[[Tensor], Tensor]
    output: nn.Linear
    output_norm: nn.LayerNorm

    def after_attention(self, rows: Tensor, attended: Tensor) -> Tensor:
        """The layer's output from its input and the heads' results, all (rows, width)."""
        rows = self.attention_norm(self.attention_output(attended).add_(rows))
        hidden = self.activation(self.intermediate(rows))
        result: Tensor = self.output_norm(self.output(hidden).add_(rows))
        return result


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
    """A faster forward pass for the stack of layers of BERT, RoBERTa, XLM-R or DistilBERT."""

    def __init__(self, stack: Any, layers: Sequence[_Layer], heads: int, task: TaskName) -> None:
        self.stack, self.layers, self.heads, self.task = stack, layers, heads, task

    @classmethod
    def of(cls, network: Any, task: TaskName) -> "Shortcut | None":
        """None for an unknown architecture. The caller must check that the outputs are the same."""
        config = network.config
        family = _FAMILIES.get(getattr(config, "model_type", ""))
        if family is None or task == "causal" or getattr(config, "is_decoder", False):
            return None
        stack_name, modules_of = family
        try:
            stack = getattr(network.base_model, stack_name)
            layers = [_Layer(*modules_of(layer)) for layer in stack.layer]
        except AttributeError:  # a version of Transformers with other names
            return None
        return cls(stack, layers, config.num_attention_heads, task) if layers else None

    @contextmanager
    def installed(self, windows: Sequence[Window]) -> Iterator[None]:
        """Replace the forward pass of the network's stack, for one batch of these windows."""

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
        is_token = torch.as_tensor(np.arange(padded.shape[1]) < np.array(lengths)[:, None])
        is_token = is_token.to(padded.device)
        rows = padded.flatten(0, 1).index_select(0, is_token.flatten().nonzero()[:, 0])
        full_layers = self.layers if self.task == "span" else self.layers[:-1]
        for depth, layer in enumerate(full_layers):
            projections = layer.query, layer.key, layer.value
            if depth == 0 and not rows.requires_grad:  # equal rows have unequal gradients
                unique, inverse = _unique_rows(rows)
                projected = [project(unique).index_select(0, inverse) for project in projections]
            else:
                projected = [project(rows) for project in projections]
            rows = layer.after_attention(rows, self._attend(projected, lengths))
        padded = torch.zeros_like(padded).index_put_((is_token,), rows)
        if self.task == "span":
            return padded
        positions = [
            window.output_position % len(window) if self.task == "masked" else 0
            for window in windows
        ]
        head_rows = rows[
            torch.as_tensor(np.cumsum(lengths) - lengths + positions, device=rows.device)
        ]
        last = self.layers[-1]
        return last.after_attention(
            head_rows, self._attend_one_query(head_rows, padded, is_token, last)
        )[:, None]

    def _attend(self, projected: Sequence[Tensor], lengths: Sequence[int]) -> Tensor:
        """Self-attention on packed queries, keys and values, each (tokens of all windows, width).

        Neighbouring windows of one length are one batch, which needs no mask.
        """
        shapes = [(len(list(group)), length) for length, group in groupby(lengths)]
        sizes = [count * length for count, length in shapes]
        outputs = []
        for shape, *parts in zip(shapes, *(rows.split(sizes) for rows in projected), strict=True):
            query, key, value = (p.view(*shape, self.heads, -1).transpose(1, 2) for p in parts)
            attended = scaled_dot_product_attention(query, key, value)
            outputs.append(attended.transpose(1, 2).reshape_as(parts[0]))
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]

    def _attend_one_query(
        self, head_rows: Tensor, padded: Tensor, is_token: Tensor, layer: _Layer
    ) -> Tensor:
        """With one query, projecting it and its result is cheaper than projecting every token.

        The keys' bias adds the same to every score, and the values' passes through an average.
        """
        query = layer.query(head_rows).view(len(head_rows), self.heads, -1)
        keys, values = (p.weight.unflatten(0, (self.heads, -1)) for p in (layer.key, layer.value))
        query_on_inputs = torch.einsum("bhd,hdw->bhw", query * query.shape[-1] ** -0.5, keys)
        scores = (query_on_inputs @ padded.mT).masked_fill(~is_token[:, None], -torch.inf)
        averages = scores.softmax(dim=-1) @ padded
        return torch.einsum("bhw,hdw->bhd", averages, values).flatten(1) + layer.value.bias


def _unique_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The rows without repeats, and the index that gives all of them back."""
    # Found by a fingerprint, which is far cheaper than sorting whole rows, and then confirmed.
    fingerprints = rows[:, 0].cpu().numpy() + 1j * rows[:, -1].cpu().numpy()
    _, first, inverse = np.unique(fingerprints, return_index=True, return_inverse=True)
    unique, index = rows[torch.as_tensor(first)], torch.as_tensor(inverse, device=rows.device)
    if torch.equal(unique.index_select(0, index), rows):
        return unique, index
    return rows, torch.arange(len(rows), device=rows.device)
