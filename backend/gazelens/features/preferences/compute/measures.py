"""How well generated texts follow their tags, and how they read."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gazelens.arrays import Ints
from gazelens.stats.systems import Scores

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
_SILENT = re.compile(r"(?<=[^aeiouy])(?:(?<![^aeiouyl]l)e|(?<![td])ed|(?<![cghsxz])es)$")


def macro_f1(tags: Ints, judged: Ints) -> Scores:
    """The mean of both polarities' F1, of (seeds, prompts). Both arrays hold 1 and -1."""
    parts = []
    for sign in (1, -1):
        asked, given = (tags == sign).astype(float), (judged == sign).astype(float)
        parts.append(Scores.of_ratio(2 * asked * given, asked + given))
    return replace(Scores.average(parts), sizes=np.ones(len(tags)))


def syllables(word: str) -> int:
    """Estimated from English spelling: groups of vowels, without a silent ending."""
    word = word.casefold()
    return max(1, len(re.findall(r"[aeiouy]+", _SILENT.sub("", word))))


def reading_ease(text: str) -> float:
    """Flesch (1948). Higher is easier."""
    if not (words := _WORD.findall(text)):
        return np.nan
    sentences = sum(bool(_WORD.search(part)) for part in re.split(r"[.!?]+\W*(?:\s|$)", text))
    return 206.835 - 1.015 * len(words) / sentences - 84.6 * sum(map(syllables, words)) / len(words)


def diversity(text: str) -> float:
    """Distinct words over all words."""
    words = _WORD.findall(text.casefold())
    return len(set(words)) / len(words) if words else np.nan


def mean_of(values: Sequence[float]) -> float:
    known = [value for value in values if not np.isnan(value)]
    return float(np.mean(known)) if known else np.nan
