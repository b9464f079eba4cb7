"""A word's surprisal in bits: the negative log-probability of its tokens after those before.

Tokens carry the space before them, so their product never says that the word has ended. The
correction (Oh and Schuler 2024) moves the surprisal of each space to the word that it follows.
A text that is too long is read in windows that overlap by half.
"""

import math
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from gazelens.arrays import Floats, Mask
from gazelens.attribution.explain import Probe, Scored
from gazelens.attribution.models.model import Model, Progress
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Segment, TokenScores
from gazelens.attribution.windows import Window
from gazelens.errors import GazelensError
from gazelens.text.align import owners, pool

_spaced: WeakKeyDictionary[Model, Mask] = WeakKeyDictionary()


def score(
    model: Model, probes: Sequence[Probe], options: MethodOptions, progress: Progress
) -> list[Scored]:
    spaced = _spaced_tokens(model)
    if options.spacing == "corrected" and not spaced.any():
        raise GazelensError(
            f"No token of {model.card.name} begins with a space, so there is nothing to correct. "
            "Use plain surprisal."
        )
    spaced_ids = torch.as_tensor(np.flatnonzero(spaced), device=model.device)
    parts = [
        (index, start, probe.window.take(keep))
        for index, probe in enumerate(probes)
        for start, keep in _sliding(len(probe.window), model.limit)
    ]

    def bits(logits: Tensor, window: Window) -> Floats:
        """After each token: the surprisal of the next one, and of any that begins with a space."""
        total = logits.logsumexp(dim=-1)
        following = torch.as_tensor(np.roll(window.ids, -1), device=model.device)
        own = logits.gather(1, following[:, None])[:, 0]
        nats = total - torch.stack([own, logits[:, spaced_ids].logsumexp(dim=-1)])
        return np.asarray(nats.cpu().double() / math.log(2))

    def compute(batch: list[int]) -> list[Floats]:
        windows = [parts[index][2] for index in batch]
        with torch.no_grad():
            logits = model.network(**model.inputs(windows), use_cache=False).logits
        return [bits(row[: len(w)], w) for row, w in zip(logits, windows, strict=True)]

    found = dict(model.in_batches([window for *_, window in parts], compute, progress))
    after = [np.full((2, len(probe.window)), np.nan) for probe in probes]
    counts = np.bincount([index for index, *_ in parts], minlength=len(probes)).tolist()
    for number, (index, start, window) in reversed(list(enumerate(parts))):
        # The earlier window has the longer context, except that its last token has no next.
        end = len(window) - (start + len(window) < len(probes[index].window))
        after[index][:, start : start + end] = found[number][:, :end]
    return [
        Scored(_on_words(probe, own, spaced, options.spacing == "corrected"), {"windows": windows})
        for probe, own, windows in zip(probes, after, counts, strict=True)
    ]


def _spaced_tokens(model: Model) -> Mask:
    if model not in _spaced:
        tokens = model.tokenizer.convert_ids_to_tokens(list(range(len(model.tokenizer))))
        _spaced[model] = np.array([(token or "").startswith(("Ġ", "▁", " ")) for token in tokens])
    return _spaced[model]


def _sliding(length: int, limit: int) -> Iterator[tuple[int, Mask]]:
    places = np.arange(length)
    for start in range(0, max(1, length - limit + limit // 2), limit // 2):
        yield start, (places >= start) & (places < start + limit)


def _on_words(probe: Probe, after: Floats, spaced: Mask, corrected: bool) -> TokenScores:
    """Whole words, so that no view pools their pieces otherwise than by the sum."""
    window, words = probe.window, probe.case.item.text.spans
    in_words = np.flatnonzero(window.word >= 0)
    tokens = np.flatnonzero(window.segment[: in_words[-1] + 1] == Segment.TEXT)
    values = np.append(np.nan, after[0])[tokens]  # NaN for a first token with nothing before it
    if corrected:
        space = np.where(spaced[window.ids[tokens[1:]]], after[1, tokens[:-1]], 0)
        values += np.append(space, after[1, tokens[-1]]) - np.append(0, space)
    # A token of white space alone belongs to the word that it leads to.
    spans = window.spans[in_words[np.searchsorted(in_words, tokens)]]
    pooled = pool(values, spans, words)
    pooled[owners(spans[np.isnan(values)], words)] = np.nan
    known = ~np.isnan(pooled) | (np.isnan(after[0, 0]))  # a broken model must not pass unseen
    segment = np.full(known.sum(), Segment.TEXT, dtype=np.int8)
    return TokenScores(segment, words[known], pooled[known].astype(np.float32))
