"""How well generated texts follow their tags, and how easy and varied they are."""

import re
from collections.abc import Iterable

import numpy as np

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
_SENTENCE_END = re.compile(r"[.!?]+\W*(?:\s|$)")
_VOWEL_GROUP = re.compile(r"[aeiouy]+")
# The endings of "late", "moved" and "makes", but not those of "table", "wanted" and "boxes".
_SILENT_ENDING = re.compile(r"(?<=[^aeiouy])(?:(?<![^aeiouyl]l)e|(?<![td])ed|(?<![cghsxz])es)$")


def reading_ease(text: str) -> float:
    """The score of Flesch (1948) for English. Higher is easier; NaN without any word."""
    words = _WORD.findall(text)
    if not words:
        return np.nan
    sentences = sum(1 for part in _SENTENCE_END.split(text) if _WORD.search(part))
    syllables = sum(map(_count_syllables, words))
    return 206.835 - 1.015 * len(words) / sentences - 84.6 * syllables / len(words)


def _count_syllables(word: str) -> int:
    """Estimated from English spelling: groups of vowels, without a silent ending."""
    spoken = _SILENT_ENDING.sub("", word.casefold())
    return max(1, len(_VOWEL_GROUP.findall(spoken)))


def lexical_diversity(text: str) -> float:
    """The type-token ratio: distinct words over all words. NaN without any word."""
    words = _WORD.findall(text.casefold())
    return len(set(words)) / len(words) if words else np.nan


def mean_of_defined(values: Iterable[float]) -> float:
    """The mean of the values that are not NaN; NaN if there is none."""
    defined = [value for value in values if not np.isnan(value)]
    return float(np.mean(defined)) if defined else np.nan
