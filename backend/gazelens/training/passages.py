"""Cut a long text into passages of a length that a model was trained on."""

import math

import numpy as np

from gazelens.text.units import sentences, starts_of
from gazelens.text.words import Text


def passages(text: Text, max_words: int) -> list[tuple[int, Text]]:
    """Passages of about equal length, each with the number of its first word in the text.

    A passage ends with a sentence, if one ends within `max_words`.
    """
    if len(text) <= max_words:
        return [(0, text)] if len(text) else []
    sentence_ends = np.append(np.flatnonzero(starts_of(sentences(text)))[1:], len(text))
    parts, first = [], 0
    while first < len(text):
        remaining = len(text) - first
        end = first + math.ceil(remaining / math.ceil(remaining / max_words))  # an even share
        candidates = sentence_ends[(sentence_ends > first) & (sentence_ends <= first + max_words)]
        if len(candidates):
            end = int(candidates[np.abs(candidates - end).argmin()])
        spans = text.spans[first:end]
        start, stop = int(spans[0, 0]), int(spans[-1, 1])
        parts.append((first, Text(text.key, text.content[start:stop], spans - start)))
        first = end
    return parts
