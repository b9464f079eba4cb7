"""Encoders and pooling.

Inputs are (batch, tokens, features), padded on the right, with a mask of (batch, tokens) that is
False for padding. No output depends on the padding. Submodules' names are keys of saved weights.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from gazelens.attribution.networks.base import SegmentBatch

MASKED_LOGIT = -1e4  # a logit that softmax turns to 0
_HEADS = 4
_INVERSE_TEMPERATURE = 30  # of the soft maximum in `best_match`


class BiLstm(nn.Module):
    """A bidirectional LSTM, whose two directions each give half of `outputs`.

    It is two plain LSTMs, since on a CPU packed sequences take several times as long.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(inputs, outputs // 2, batch_first=True)
        self.back = nn.LSTM(inputs, outputs // 2, batch_first=True)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        steps = torch.arange(x.shape[1], device=x.device)
        flipped = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - steps, steps)[..., None]
        backward_states = self.back(x.take_along_dim(flipped, dim=1))[0]
        return torch.cat([self.ahead(x)[0], backward_states.take_along_dim(flipped, dim=1)], dim=-1)


class Convolutions(nn.Module):
    """A convolution for each kernel width, side by side, and a ReLU."""

    def __init__(self, inputs: int, outputs_per_width: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.each = nn.ModuleList(  # the name is a key of saved weights
            nn.Conv1d(inputs, outputs_per_width, width, padding=width // 2) for width in widths
        )

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        channels = (x * mask[..., None]).transpose(1, 2)
        return torch.cat([conv(channels) for conv in self.each], dim=1).transpose(1, 2).relu()


class QaNetBlock(nn.Module):
    """QANet's encoder block (Yu et al. 2018).

    Separable convolutions, self-attention with positional encoding, and a feed-forward layer, all
    residual.
    """

    def __init__(self, size: int, convolutions: int, attention: bool, dropout: float) -> None:
        super().__init__()
        self.depthwise = nn.ModuleList(
            nn.Conv1d(size, size, 7, padding=3, groups=size) for _ in range(convolutions)
        )
        self.pointwise = nn.ModuleList(nn.Linear(size, size) for _ in range(convolutions))
        self.attend = nn.MultiheadAttention(size, _HEADS, batch_first=True) if attention else None
        self.feed = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, size))
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in range(convolutions + 3))
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        norms = iter(self.norms)
        for depthwise, pointwise in zip(self.depthwise, self.pointwise, strict=True):
            mixed = depthwise((next(norms)(x) * mask[..., None]).transpose(1, 2)).transpose(1, 2)
            x = x + self.dropout(pointwise(mixed).relu())
        if self.attend is not None:
            normed = next(norms)(x)
            with_positions = normed + _positional_encoding(x)
            x = (
                x
                + self.attend(with_positions, with_positions, normed, ~mask, need_weights=False)[0]
            )
        result: Tensor = self.norms[-1](x + self.dropout(self.feed(next(norms)(x))))
        return result


def _positional_encoding(like: Tensor) -> Tensor:
    """Sinusoids, (tokens, features), for a batch of this shape."""
    _, tokens, size = like.shape
    rates = torch.exp(torch.arange(size // 2).to(like) * (-2 * math.log(10_000) / size))
    angles = torch.arange(tokens).to(like)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """A softmax over the last axis, among the positions that `mask` marks."""
    return scores.masked_fill(~mask, MASKED_LOGIT).softmax(dim=-1)


def max_pool(x: Tensor, mask: Tensor) -> Tensor:
    """(batch, features): the maximum over the tokens."""
    return x.masked_fill(~mask[..., None], MASKED_LOGIT).amax(dim=1)


def weighted_sum(weights: Tensor, x: Tensor) -> Tensor:
    """(batch, features): the sum over the tokens, with `weights` of (batch, tokens)."""
    return (weights[..., None] * x).sum(dim=1)


def best_match(text: SegmentBatch, other: SegmentBatch) -> Tensor:
    """(batch, tokens, 1): each token's highest cosine with a token of the other segment.

    Small training sets do not teach a network to spot a repeated word. Unlike a flag for equal ids,
    this runs through the embeddings, so gradients see it. The maximum is soft, or rounding would
    decide which of two equal words gets the gradient.
    """
    queries = functional.normalize(text.vectors, dim=-1, eps=1.0)
    keys = functional.normalize(other.vectors, dim=-1, eps=1.0)
    cosines = (queries @ keys.transpose(1, 2)).masked_fill(~other.mask[:, None], -2)
    return (cosines * (_INVERSE_TEMPERATURE * cosines).softmax(dim=-1)).sum(dim=-1, keepdim=True)
