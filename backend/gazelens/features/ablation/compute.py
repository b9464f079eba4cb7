"""Remove a text's top words and see what is left of the model's answer."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.attribution.models.model import Model, Progress, no_progress
from gazelens.attribution.options import Removal
from gazelens.attribution.scores import Segment
from gazelens.attribution.tasks import ForwardPass, Task
from gazelens.attribution.windows import Window
from gazelens.text.words import Item


@dataclass(frozen=True, eq=False)
class Curves:
    """The arrays are (rankings, shares)."""

    probability: Floats  # of the answer that the model gave on the whole text
    correct: Floats  # 1, 0, or NaN where the item has no answer that the model could give
    kept_alone: Floats | None = None  # the probability with only the top words; NaN at share 0


def rank_words(values: Floats, item: Item, seed: int) -> Ints:
    """Highest first, missing last. Ties fall at random: by position they would favour openings."""
    lots = np.random.default_rng([seed, 1, zlib.crc32(item.text.content.encode())])
    return np.lexsort((lots.random(len(values)), -values))


def removed_count(share: float, words: int) -> int:
    """Rounded to the nearest word, and at least one word for any share above 0."""
    return max(int(share > 0), int(share * words + 0.5 + 1e-9))


def ablate(
    model: Model,
    task: Task,
    item: Item,
    rankings: Sequence[Ints],
    shares: Sequence[float],
    removal: Removal,
    progress: Progress = no_progress,
    sufficiency: bool = False,
) -> Curves:
    """Only words of the text are removed; a question stays whole."""
    windows, replacement = task.windows(item), model.replacement(removal)
    grid = [
        [frozenset(ranking[: removed_count(share, len(ranking))].tolist()) for share in shares]
        for ranking in rankings
    ]
    every_word = frozenset(range(len(item.text)))
    rests = [[every_word - top if top else top for top in row] for row in grid] * sufficiency
    removals: list[frozenset[int]] = [frozenset(), *chain(*grid, *rests)]
    owners = [np.where(window.segment == Segment.TEXT, window.word, -1) for window in windows]
    if replacement is None:
        owners = list(map(Window.with_spaces, windows, owners))
    variants = {
        words: [
            window.without(np.isin(owner, list(words)), replacement)
            for window, owner in zip(windows, owners, strict=True)
        ]
        for words in dict.fromkeys(removals)
    }
    logits = iter(model.logits([w for variant in variants.values() for w in variant], progress))
    readings = {
        words: ForwardPass(item, variant, [next(logits) for _ in variant])
        for words, variant in variants.items()
    }
    original = task.predict(readings[frozenset()])
    outcomes = {
        words: (task.probability_of(reading, original), task.predict(reading).correct)
        for words, reading in readings.items()
    }
    values = np.array([[outcomes[words] for words in row] for row in grid], dtype=float)
    alone = None
    if sufficiency:
        alone = np.array([[outcomes[words][0] for words in row] for row in rests])
        alone[:, np.equal(shares, 0)] = np.nan
    return Curves(values[..., 0], values[..., 1], alone)
