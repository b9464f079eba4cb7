"""What a model writes without parts of its source (Ikhwantri 2024, 4.6.2 and 4.7.2)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from gazelens.arrays import Floats, Ints
from gazelens.attribution.generation.decoding import decode
from gazelens.attribution.generation.generator import TextGenerator
from gazelens.attribution.generation.texts import Input, Output
from gazelens.attribution.models.model import Model, Progress, no_progress
from gazelens.attribution.options import Removal
from gazelens.attribution.scores import Segment
from gazelens.attribution.windows import Window

Words = frozenset[int]
_CANDIDATES = 8  # tokens of each step that the beam search may choose from


def masking(model: Model) -> Removal:
    """GPT-2's unknown token ends the document, so it can stand for no word."""
    tokenizer = model.tokenizer
    if model.special_token("mask") is not None:
        return "mask"
    bounds = (None, tokenizer.eos_token_id, tokenizer.bos_token_id)
    return "delete" if model.special_token("unknown") in bounds else "unknown"


def _without(writer: TextGenerator, source: Input, words: Words, removal: Removal) -> Window:
    window = source.window
    if removal == "delete":
        # The shorter text is tokenised anew, so that the model gets what a page shows. It can have
        # more tokens, since a word that comes first loses its space.
        shorter = replace(source.item, text=source.item.text.without(words))
        return writer.texts.source(shorter, source.output_tokens).window
    hidden = (window.segment == Segment.TEXT) & np.isin(window.word, list(words))
    return window.without(hidden, writer.model.token_id(removal))


def decode_without(
    writer: TextGenerator,
    source: Input,
    removals: Sequence[Words],
    lengths: tuple[int, int],
    beams: int,
    progress: Progress = no_progress,
) -> list[str]:
    """The model's own text for each set of deleted words."""
    distinct = list(dict.fromkeys(removals))
    windows = [_without(writer, source, words, "delete") for words in distinct]
    outputs = decode(writer.forcing, windows, lengths, beams, progress)
    texts = {w: writer.texts.decode(ids).strip() for w, ids in zip(distinct, outputs, strict=True)}
    return [texts[words] for words in removals]


@dataclass(frozen=True)
class Forced:
    content: str  # the tokens that the model prefers at each step
    log_probability: float  # the mean over steps, of the person's own tokens
    is_lost: bool


def force_without(
    writer: TextGenerator,
    source: Input,
    output: Output,
    plans: Sequence[Sequence[Words]],
    removal: Removal,
    beams: int,
    progress: Progress = no_progress,
) -> list[Forced]:
    """A plan says which words the source lacks while each word of the output is predicted.

    Every step is given the person's own text before it, so steps with the same source share a pass.
    """
    forcing, spelling = writer.forcing, np.flatnonzero(output.word >= 0).tolist()
    asked: dict[Words, set[int]] = {}
    for plan in plans:
        for step in spelling:
            asked.setdefault(plan[output.word[step]], set()).add(step)
    removals, steps = list(asked), [np.array(sorted(own)) for own in asked.values()]
    windows = [_without(writer, source, words, removal) for words in removals]
    special = writer.model.tokenizer.all_special_ids

    def compute(batch: list[int]) -> list[Any]:
        chosen, own = [windows[index] for index in batch], [steps[index] for index in batch]
        with torch.no_grad():
            _, found = forcing.read_out(chosen, forcing.states(chosen), output.ids, own)
            true = forcing.gather_tokens(found, output.ids[np.concatenate(own)])
            found[:, special] = -torch.inf
            columns = (*found.topk(min(_CANDIDATES, found.shape[1])), true)
        rows = zip(*(column.cpu().numpy() for column in columns), strict=True)
        return [[next(rows) for _ in each] for each in own]

    sizes = [range(len(w) + own[-1] + 1) for w, own in zip(windows, steps, strict=True)]
    known = {
        (removals[index], step): row
        for index, rows in writer.model.in_batches(sizes, compute, progress)
        for step, row in zip(steps[index].tolist(), rows, strict=True)
    }
    results = []
    for plan in plans:
        rows = (known[plan[output.word[step]], step] for step in spelling)
        scores, tokens, true = map(np.array, zip(*rows, strict=True))
        content = writer.texts.decode(best_path(tokens, scores, beams)).strip()
        results.append(Forced(content, float(true.mean()), writer.is_lost(true)))
    return results


def best_path(tokens: Ints, scores: Floats, beams: int) -> Ints:
    """Beam search with no repeated bigram, through known (steps, candidates)."""
    paths: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
    for offered, own in zip(tokens.tolist(), scores.tolist(), strict=True):
        longer = []
        for total, path in paths:
            taken = {after for before, after in pairwise(path) if before == path[-1]}
            pairs = list(zip(offered, own, strict=True))
            allowed = [pair for pair in pairs if pair[0] not in taken] or pairs[:1]
            longer += [(total + score, (*path, token)) for token, score in allowed[:beams]]
        paths = sorted(longer, key=lambda each: -each[0])[:beams]
    return np.array(paths[0][1], dtype=np.int64)
