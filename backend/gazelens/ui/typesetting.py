"""The words of one screen as labelled boxes: as they were shown, or on generated lines."""

import unicodedata
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from gazelens.gaze.drift.page import Page
from gazelens.text.align import owners
from gazelens.text.words import Text

_LETTER_ADVANCE = 0.6  # the advance of a monospaced letter, in font sizes
# The generated layout, in pixels.
_FONT_SIZE, _LINE_WIDTH, _LINE_HEIGHT = 20.0, 1000.0, 72.0


@dataclass(frozen=True)
class Label:
    """A word, or its part on one line, and its box in pixels."""

    text: str
    word: int  # its index in the text
    left: float
    top: float
    width: float
    height: float
    squeezed: bool = False  # the letters would overflow the box


@dataclass(frozen=True)
class Typeset:
    """The labels of one screen."""

    labels: list[Label]
    size: float  # of the font
    right_to_left: bool = False


def _advance(letters: str) -> float:
    """The width in a monospaced font of size 1."""
    return sum(
        1.0 if unicodedata.east_asian_width(letter) in "WF" else _LETTER_ADVANCE
        for letter in letters
        if not unicodedata.combining(letter)
    )


def as_shown(page: Page, text: Text) -> Typeset:
    """The words in their boxes on the display.

    Areas that are parts of one word on one line, such as characters, share a box.
    """
    shown = "".join(text.content[start:end] for start, end in page.spans.tolist())
    per_letter = _advance(shown) / len(shown) if _advance(shown) else _LETTER_ADVANCE
    size = min(page.character / per_letter, 0.9 * page.spacing)
    words = owners(page.spans, text.spans)
    next_spans = np.vstack([page.spans[1:], [-1, -1]])
    labels = []
    for (word, _), run in groupby(range(len(words)), lambda area: (words[area], page.line[area])):
        areas = list(run)
        letters = text.content[page.spans[areas, 0].min() : page.spans[areas, 1].max()].strip()
        left, top = page.boxes[areas, :2].min(axis=0).tolist()
        right, bottom = page.boxes[areas, 2:].max(axis=0).tolist()
        # The space that ends a line may be given to the first letter of the next.
        repeated = np.array_equal(page.spans[areas[0]], next_spans[areas[-1]])
        if letters and not repeated:
            squeezed = _advance(letters) * size > 1.02 * (right - left)
            labels.append(
                Label(letters, int(word), left, top, right - left, bottom - top, squeezed)
            )
    return Typeset(labels, size, page.direction < 0)


def on_generated_lines(text: Text, words: list[int]) -> Typeset:
    """The words with these indices, in lines that run the way their script does."""
    letters = "".join(text.words[word] for word in words)
    directions = np.array([unicodedata.bidirectional(letter) for letter in letters], dtype=str)
    right_to_left = bool(np.isin(directions, ("R", "AL")).sum() > (directions == "L").sum())
    labels, used, line = [], 0.0, 0
    for word in words:
        natural_width = (_advance(text.words[word]) + _LETTER_ADVANCE) * _FONT_SIZE
        width = min(natural_width, _LINE_WIDTH)
        if used + width > _LINE_WIDTH:
            used, line = 0.0, line + 1
        left = _LINE_WIDTH - used - width if right_to_left else used
        box = (left, line * _LINE_HEIGHT, width, 0.8 * _LINE_HEIGHT)
        labels.append(Label(text.words[word], word, *box, squeezed=natural_width > width))
        used += width
    return Typeset(labels, _FONT_SIZE, right_to_left)
