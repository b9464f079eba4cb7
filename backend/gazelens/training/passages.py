"""Cut a long text into pieces of a length that a model has learned to read."""

import math

import numpy as np

from gazelens.text.units import sentences, starts_of
from gazelens.text.words import Text


def passages(text: Text, most: int) -> list[tuple[int, Text]]:
    """Each with the number of its first word. They end with a sentence where one is in reach."""
    if len(text) <= most:
        return [(0, text)] if len(text) else []
    ends = np.append(np.flatnonzero(starts_of(sentences(text)))[1:], len(text))
    found, first = [], 0
    while left := len(text) - first:
        even = first + math.ceil(left / math.ceil(left / most))
        near = ends[(ends > first) & (ends <= first + most)]
        end = int(near[np.abs(near - even).argmin()]) if len(near) else even
        spans = text.spans[first:end]
        start, stop = int(spans[0, 0]), int(spans[-1, 1])
        found.append((first, Text(text.key, text.content[start:stop], spans - start)))
        first = end
    return found
