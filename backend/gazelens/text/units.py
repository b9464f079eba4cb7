"""Stretches of words: sentences and elementary discourse units (EDUs).

A segmentation is the number of each word's unit, counting up from 0.
"""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from gazelens.arrays import Ints, Mask
from gazelens.text.locating import visible
from gazelens.text.words import Text

Unit = Literal["word", "edu", "sentence"]
UNIT_TITLES: dict[Unit, str] = {"word": "word", "edu": "discourse unit", "sentence": "sentence"}

_CLOSING = "\"'”’»)]"
_STOP = re.compile(r"[.!?…。！？؟।]$")  # noqa: RUF001
_INITIALS = re.compile(r"([^\W\d_]\.)+")
_ABBREVIATIONS = re.compile(
    r"(mrs?|ms|dr|prof|st|mt|gen|gov|sen|rep|lt|col|sgt|capt|rev|hon|vs|cf|fig|bzw|ca|nr|sra?)\."
)


def numbered(starts: Mask) -> Ints:
    """From the words that start a unit, as the first always does."""
    return np.cumsum(np.append(False, starts[1:]))[: len(starts)]


def starts_of(units: Ints) -> Mask:
    starts: Mask = np.diff(units, prepend=-1) != 0
    return starts


def _ends_sentence(word: str, following: str) -> bool:
    core, first = word.rstrip(_CLOSING).lstrip("\"'“‘(["), following.lstrip("\"'“‘([")[:1]
    if not _STOP.search(core) or first.islower() or not following.strip(_CLOSING):
        return False
    numbering = core.lower() == "no." and first.isdigit()
    return not (_INITIALS.fullmatch(core) or _ABBREVIATIONS.fullmatch(core.lower()) or numbering)


def sentences(text: Text) -> Ints:
    """A line break also ends one, as after a headline, unless lines break inside sentences."""
    words, bounds = text.words, text.spans.ravel()[1:-1].reshape(-1, 2).tolist()
    gaps = [text.content[start:end].replace("\r\n", "\n") for start, end in bounds]
    breaks = [gap.count("\n") + gap.count("\r") for gap in gaps]
    wrapped = any(n == 1 and word[0].islower() for n, word in zip(breaks, words[1:], strict=True))
    starts = np.ones(len(text), dtype=bool)
    starts[1:] = [
        lines > wrapped or _ends_sentence(words[index], words[index + 1])
        for index, lines in enumerate(breaks)
    ]
    return numbered(starts)


def at_punctuation(text: Text, sentence: Ints) -> Ints:
    """Sentences, cut again after a comma, colon, semicolon or dash, and around brackets."""
    after = [bool(re.search(r"[,:;)—–][\"'”’]*$|^-+$", word)) for word in text.words]
    before = np.array([word.startswith("(") for word in text.words], dtype=bool)
    return numbered(starts_of(sentence) | before | np.array([False, *after])[:-1])


def units_from(pieces: Sequence[str], text: Text) -> Ints:
    """The pieces must spell the text, but for white space. A word goes with its first letter."""
    words = [visible(word) for word in text.words]
    starts = np.cumsum([0, *map(len, words)])[:-1]
    letters = [next((n for n, each in enumerate(word) if each.isalnum()), 0) for word in words]
    ends = np.cumsum([len(visible(piece)) for piece in pieces])
    return numbered(starts_of(np.searchsorted(ends, starts + letters, side="right")))
