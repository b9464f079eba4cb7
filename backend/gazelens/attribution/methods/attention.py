"""The attention that each token receives, averaged over heads and the chosen queries.

Every layer is kept: likeness to gaze depends strongly on the layer, so the views choose one.
For an encoder-decoder this is the encoder's self-attention.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from gazelens.arrays import Floats
from gazelens.attribution.explain import Probe, Scored
from gazelens.attribution.model import Model, Progress
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Segment
from gazelens.errors import GazelensError


def score(
    model: Model, probes: Sequence[Probe], options: MethodOptions, progress: Progress
) -> list[Scored]:
    def received(queries: Tensor, layers: Sequence[Tensor]) -> list[Tensor]:
        return [torch.einsum("bq,bqk->bk", queries, layer) for layer in layers]

    return score_weights(model, probes, options, progress, received)


def score_weights(
    model: Model,
    probes: Sequence[Probe],
    options: MethodOptions,
    progress: Progress,
    follow: Callable[[Tensor, Sequence[Tensor]], Iterable[Tensor]],
) -> list[Scored]:
    """`follow` takes the queries' weights and each layer's mean over heads to a row a layer."""

    def compute(batch: list[int]) -> list[Floats]:
        chosen = [probes[index] for index in batch]
        windows = [probe.window for probe in chosen]
        with torch.no_grad():
            output = model.forward(windows, output_attentions=True)
        logits = model.unpadded(model.output_logits(output), windows)
        for probe, row in zip(chosen, logits, strict=True):
            probe.observe(row)
        queries = model.pad([_queries(model, probe, options.query) for probe in chosen])
        layers = output.get("encoder_attentions") or output.get("attentions") or ()
        _check(model, layers, queries.shape[1], options.layer)
        received = follow(queries, [layer.mean(dim=1) for layer in layers])
        rows = torch.stack(list(received), dim=1).cpu().numpy()
        return [row[:, : len(window)] for row, window in zip(rows, windows, strict=True)]

    # The fused kernels return no weights, and Transformers only logs that.
    usual = model.config._attn_implementation
    model.network.set_attn_implementation("eager")
    try:
        found = dict(model.in_batches([probe.window for probe in probes], compute, progress))
    finally:
        model.network.set_attn_implementation(usual)
    return [Scored(probe.window.scored(found[index])) for index, probe in enumerate(probes)]


def _check(model: Model, layers: Sequence[Tensor], length: int, wanted: int) -> None:
    full = all(layer is not None and layer.shape[2:] == (length, length) for layer in layers)
    if not layers or not full:
        raise GazelensError(
            f"{model.card.name} gives no attention weights between all pairs of tokens. "
            "Choose another method."
        )
    if abs(wanted) > len(layers):
        raise GazelensError(
            f"{model.card.name} has {len(layers)} layers. Choose a layer from 1 to {len(layers)}."
        )


def _queries(model: Model, probe: Probe, query: str) -> Floats:
    """The weight of each token as a query; they sum to 1."""
    window = probe.window
    if query == "all":
        chosen = window.segment != Segment.SPECIAL
    elif query == "question":
        if model.card.task != "span":
            raise GazelensError("A classifier reads no question. Choose another attention query.")
        chosen = window.segment == Segment.QUESTION
    elif model.card.task == "span":
        chosen = (probe.weights > 0).any(axis=1)
    else:
        starts_with_cls = (
            window.segment[0] == Segment.SPECIAL and window.ids[0] == model.tokenizer.cls_token_id
        )
        first = starts_with_cls and not getattr(model.config, "is_encoder_decoder", False)
        chosen = np.arange(len(window)) == (0 if first else len(window) - 1)
    weights: Floats = (chosen / max(1, chosen.sum())).astype(np.float32)
    return weights
