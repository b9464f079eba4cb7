"""Locate numbered, labelled interest areas in a text, for sources that record no offsets.

An area's number alone is not trusted: the screen may have had a word more or less than the
text, which would shift every later value to a neighbour. The labels are the check.
"""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

# A change of numbering needs two matching labels behind it, since one can be chance.
_RENUMBERING_COST = 1.5
# How alike a label and the word in its place must be to count as one word, spelled two ways.
_SAME_WORD = 0.6
_PLAIN_MARKS = str.maketrans('–—−"‘’“”', "---'''''")


@dataclass(frozen=True)
class Placement:
    """Which word each area is."""

    words: dict[int, int]  # area -> word; a word that is absent here has no trustworthy value
    respelled: frozenset[int]  # placed areas whose label is a variant spelling of the word


def spelling(label: str) -> str:
    """Lower-cased letters and digits without accents; the label itself if it has none."""
    plain = unicodedata.normalize("NFKD", label).casefold()
    return "".join(filter(str.isalnum, plain)) or plain.strip().translate(_PLAIN_MARKS)


def place_areas(labels: Mapping[int, str], words: Sequence[str]) -> Placement:
    """Match areas, numbered from 0, to words. Areas that nobody fixated may lack a label.

    Areas whose label equals a word anchor the match. Between two anchors, areas are paired
    with words only if there are as many of one as of the other.
    """
    area_keys = {area: spelling(label) for area, label in labels.items()}
    word_keys = [spelling(word) for word in words]
    anchors = _anchors(area_keys, word_keys)
    if not anchors:
        return Placement({}, frozenset())
    placed = dict(anchors)
    respelled = set()
    for area, word in _implied_pairs(anchors, len(words)):
        if area not in area_keys:
            placed[area] = word
        elif SequenceMatcher(None, area_keys[area], word_keys[word]).ratio() >= _SAME_WORD:
            placed[area] = word
            respelled.add(area)
    # A word that was cut into two areas under one label would keep only part of its gaze.
    for area in area_keys.keys() - placed.keys():
        for neighbour in (area - 1, area + 1):
            if area_keys.get(neighbour) == area_keys[area]:
                placed.pop(neighbour, None)
    return Placement(placed, frozenset(respelled & placed.keys()))


def _anchors(areas: Mapping[int, str], words: Sequence[str]) -> list[tuple[int, int]]:
    """The best increasing chain of (area, word) pairs with equal spelling.

    By dynamic programming: a pair scores 1, and each change of numbering has its cost.
    """
    if all(0 <= area < len(words) and words[area] == key for area, key in areas.items()):
        return [(area, area) for area in sorted(areas)]
    pairs = [
        (area, word)
        for area in sorted(areas)
        for word, key in enumerate(words)
        if key == areas[area]
    ]
    scores: list[float] = []
    previous: list[int | None] = []
    for area, word in pairs:
        best = 0.0 if area == word else -_RENUMBERING_COST
        before = None
        for index, score in enumerate(scores):
            earlier_area, earlier_word = pairs[index]
            if earlier_area < area and earlier_word < word:
                if earlier_area - earlier_word != area - word:
                    score -= _RENUMBERING_COST
                if score > best:
                    best, before = score, index
        scores.append(best + 1)
        previous.append(before)
    if not scores or max(scores) <= 0:
        return []
    chain = []
    last: int | None = scores.index(max(scores))
    while last is not None:
        chain.append(pairs[last])
        last = previous[last]
    return chain[::-1]


def _implied_pairs(anchors: Sequence[tuple[int, int]], length: int) -> list[tuple[int, int]]:
    """The (area, word) pairs that the anchors' numbering implies."""
    (first_area, first_word), (last_area, last_word) = anchors[0], anchors[-1]
    implied = [(first_area - step, first_word - step) for step in range(1, min(anchors[0]) + 1)]
    implied += [(last_area + step, last_word + step) for step in range(1, length - last_word)]
    for (area, word), (next_area, next_word) in pairwise(anchors):
        if next_area - area == next_word - word:
            implied += [(area + step, word + step) for step in range(1, next_area - area)]
    return implied


def usual_labels(seen: Mapping[int, Counter[str]]) -> dict[int, str]:
    """The most common label of each area, over all who looked at it."""
    return {area: labels.most_common(1)[0][0] for area, labels in seen.items()}
