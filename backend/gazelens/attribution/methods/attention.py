"""The attention that each token receives, averaged over the chosen queries and, unless they are
kept apart, over heads.

Every layer is kept: likeness to gaze depends strongly on the layer, so the views choose one.
For an encoder-decoder that classifies, this is the encoder's self-attention.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from gazelens.arrays import Floats
from gazelens.attribution.explain import Probe, Scored
from gazelens.attribution.models.model import Model, Progress
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Segment
from gazelens.errors import GazelensError

# From a window's queries (tokens,) and its layers (heads, tokens, tokens) to its scores.
Follow = Callable[[Tensor, Sequence[Tensor]], Tensor]


def score(
    model: Model, probes: Sequence[Probe], options: MethodOptions, progress: Progress
) -> list[Scored]:
    def received(queries: Tensor, layers: Iterable[Tensor]) -> Tensor:
        by_head = torch.stack([queries @ layer for layer in layers])
        return by_head if options.method == "attention-heads" else by_head.mean(dim=1)

    return score_weights(model, probes, options, progress, received)


def score_weights(
    model: Model,
    probes: Sequence[Probe],
    options: MethodOptions,
    progress: Progress,
    follow: Follow,
) -> list[Scored]:
    def compute(batch: list[int]) -> list[Floats]:
        chosen = [probes[index] for index in batch]
        windows = [probe.window for probe in chosen]
        with torch.no_grad():
            output = model.forward(windows, output_attentions=True)
        logits = model.unpadded(model.output_logits(output, windows), windows)
        layers = output.get("encoder_attentions") or output.get("attentions") or ()
        _check(model, layers, max(map(len, windows)), options.layer)
        found = []
        for row, probe in enumerate(chosen):
            probe.observe(logits[row])
            (queries,) = model.pad([_queries(model, probe, options.query)])
            own = [layer[row, :, : len(queries), : len(queries)] for layer in layers]
            found.append(np.asarray(follow(queries, own).cpu()))
        return found

    with eager_attention(model):
        found = dict(model.in_batches([probe.window for probe in probes], compute, progress))
    return [Scored(probe.window.scored(found[index])) for index, probe in enumerate(probes)]


@contextmanager
def eager_attention(model: Model) -> Iterator[None]:
    """The fused kernels return no weights, and Transformers only logs that."""
    if model.card.is_reader:
        yield
        return
    usual = model.config._attn_implementation
    model.network.set_attn_implementation("eager")
    try:
        yield
    finally:
        model.network.set_attn_implementation(usual)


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
        chosen = window.segment == Segment.QUESTION
    elif model.card.task == "span":
        chosen = (probe.weights > 0).any(axis=1)
    else:
        starts_with_cls = (
            window.segment[0] == Segment.SPECIAL and window.ids[0] == model.tokenizer.cls_token_id
        )
        decodes = model.card.task == "causal" or getattr(model.config, "is_encoder_decoder", False)
        first = starts_with_cls and not decodes
        chosen = np.arange(len(window)) == (0 if first else len(window) - 1)
    weights: Floats = (chosen / max(1, chosen.sum())).astype(np.float32)
    return weights
