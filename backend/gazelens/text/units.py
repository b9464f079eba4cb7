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

_OPENING, _CLOSING = "\"'“‘([", "\"'”’»)]"
_STOP = re.compile(r"[.!?…。！？؟।]$")  # noqa: RUF001
_INITIALS = re.compile(r"([^\W\d_]\.)+")
_ABBREVIATIONS = re.compile(
    r"(mrs?|ms|dr|prof|st|mt|gen|gov|sen|rep|lt|col|sgt|capt|rev|hon|vs|cf|fig|bzw|ca|nr|sra?)\."
)


def numbered(starts: Mask) -> Ints:
    """The segmentation in which these words start a unit. The first word always does."""
    return np.cumsum(np.append(False, starts[1:]))[: len(starts)]


def starts_of(units: Ints) -> Mask:
    """The words that start a unit of a segmentation."""
    starts: Mask = np.diff(units, prepend=-1) != 0
    return starts


def _ends_sentence(word: str, following: str) -> bool:
    core, next_character = word.rstrip(_CLOSING).lstrip(_OPENING), following.lstrip(_OPENING)[:1]
    if not _STOP.search(core) or next_character.islower() or not following.strip(_CLOSING):
        return False
    numbering = core.lower() == "no." and next_character.isdigit()
    return not (_INITIALS.fullmatch(core) or _ABBREVIATIONS.fullmatch(core.lower()) or numbering)


def sentences(text: Text) -> Ints:
    """The segmentation into sentences, by punctuation and line breaks.

    A line break ends one, as after a headline. Where lines break inside sentences, it takes a
    blank line.
    """
    words, gap_spans = text.words, text.spans.ravel()[1:-1].reshape(-1, 2).tolist()
    gaps = [text.content[start:end].replace("\r\n", "\n") for start, end in gap_spans]
    breaks = [gap.count("\n") + gap.count("\r") for gap in gaps]
    wrapped = any(n == 1 and word[0].islower() for n, word in zip(breaks, words[1:], strict=True))
    min_breaks = 2 if wrapped else 1
    starts = np.ones(len(text), dtype=bool)
    starts[1:] = [
        n_breaks >= min_breaks or _ends_sentence(words[index], words[index + 1])
        for index, n_breaks in enumerate(breaks)
    ]
    return numbered(starts)


def at_punctuation(text: Text, sentence: Ints) -> Ints:
    """Sentences, cut again after a comma, colon, semicolon or dash, and around brackets."""
    after = [bool(re.search(r"[,:;)—–][\"'”’]*$|^-+$", word)) for word in text.words]
    before = np.array([word.startswith("(") for word in text.words], dtype=bool)
    return numbered(starts_of(sentence) | before | np.array([False, *after])[:-1])


def units_from(pieces: Sequence[str], text: Text) -> Ints:
    """The segmentation into pieces that spell the text, but for white space.

    A word goes with its first letter or digit.
    """
    words = [visible(word) for word in text.words]
    word_starts = np.cumsum([0, *map(len, words)])[:-1]
    first_letters = word_starts + [_first_letter(word) for word in words]
    piece_ends = np.cumsum([len(visible(piece)) for piece in pieces])
    return numbered(starts_of(np.searchsorted(piece_ends, first_letters, side="right")))


def _first_letter(word: str) -> int:
    return next((index for index, character in enumerate(word) if character.isalnum()), 0)
