"""Which training items hold a text of a gaze corpus.

Sources tokenise, quote and cut the same sentence differently, so only letters and digits count.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from gazelens.arrays import Mask
from gazelens.text.words import Item

# In letters and digits. A shorter text turns up in others by chance, so it must equal one.
MIN_CONTAINED = 20


@dataclass(frozen=True)
class Overlap:
    """What must be left out of the training data."""

    removed: Mask  # over the training items
    found: int  # distinct gaze texts that the training data holds, whole or in part


def overlapping(training: Sequence[Item], gaze: Sequence[Item]) -> Overlap:
    """Items whose text contains a gaze text or lies in one, and the rest of a gaze item's article.

    Only a gaze item that names its `article` takes a whole article with it.
    """
    contents = {item.text.content for item in training}
    letters = {content: letters_of(content) for content in contents}
    keys = [letters[item.text.content] for item in training]
    gaze_keys = [letters_of(item.text.content) for item in gaze]
    matches = _matches(_Concatenation(keys), _Concatenation(gaze_keys))
    matched_keys = set().union(*matches.values())

    # Titles differ between sources, so an article is also known by a text that both have.
    gaze_articles: set[str] = set()
    keys_in_gaze_articles: set[str] = set()
    for key, item in zip(gaze_keys, gaze, strict=True):
        if article := _article(item):
            keys_in_gaze_articles.update(matches.get(key, ()))
            if not article.isdigit():  # each source has its own numbers
                gaze_articles.add(article)
    keys_and_articles = list(zip(keys, map(_article, training), strict=True))
    for key, article in keys_and_articles:
        if article and key in keys_in_gaze_articles:
            gaze_articles.add(article)

    removed = [key in matched_keys or name in gaze_articles for key, name in keys_and_articles]
    return Overlap(np.array(removed, dtype=bool), len(matches))


def letters_of(content: str) -> str:
    """Only the letters and digits, normalised (NFKC) and case-folded."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", content).casefold()))


def _article(item: Item) -> str:
    name = item.variables.get("article")
    return "" if name is None else letters_of(str(name))


class _Concatenation:
    """Texts end to end, so that a sentence is found even where it was cut into several."""

    def __init__(self, keys: Iterable[str]) -> None:
        self.keys = list(dict.fromkeys(filter(None, keys)))
        self.joined = "".join(self.keys)
        self.bounds = [0, *accumulate(map(len, self.keys))]
        self.bound_set = set(self.bounds)

    def containing(self, key: str) -> Iterator[str]:
        """The texts that any occurrence of the key touches."""
        start = self.joined.find(key)
        while start >= 0:
            end = start + len(key)
            if len(key) >= MIN_CONTAINED or {start, end} <= self.bound_set:
                first, last = bisect_right(self.bounds, start) - 1, bisect_left(self.bounds, end)
                yield from self.keys[first:last]
            start = self.joined.find(key, start + 1)

    def nearly_containing(self, key: str) -> set[str]:
        """The texts with three of the key's quarters, as a misprint or a footnote mark leaves."""
        size = len(key) // 4
        if size < MIN_CONTAINED:
            return set()
        quarters = [key[size * n : size * (n + 1)] for n in range(4)]
        candidates = {text for quarter in quarters[:2] for text in self.containing(quarter)}
        return {text for text in candidates if sum(quarter in text for quarter in quarters) >= 3}


def _matches(training: _Concatenation, gaze: _Concatenation) -> dict[str, set[str]]:
    """The training texts of each gaze text that has any."""
    matches: dict[str, set[str]] = {}
    for gaze_key in gaze.keys:
        if training_keys := set(training.containing(gaze_key)):
            matches[gaze_key] = training_keys
    for training_key in training.keys:
        for gaze_key in gaze.containing(training_key):
            matches.setdefault(gaze_key, set()).add(training_key)
    for gaze_key in gaze.keys:
        if gaze_key not in matches and (training_keys := training.nearly_containing(gaze_key)):
            matches[gaze_key] = training_keys
    return matches
