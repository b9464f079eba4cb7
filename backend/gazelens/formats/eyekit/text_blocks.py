"""Where the words of an eyekit text block were on the screen, worked out from its font."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field

from gazelens.formats.contents import Areas
from gazelens.text.words import split_words

Side = Literal["left", "center", "right"]
Pixels = Annotated[float, Field(gt=-1e7, lt=1e7)]
Size = Annotated[float, Field(gt=0, lt=1e5)]
# The width of every character, and the height of an x, as fractions of the font's size.
_MONOSPACE = {
    "courier new": (0.6, 0.423),
    "courier": (0.6, 0.426),
    "liberation mono": (0.6, 0.528),
    "cousine": (0.6, 0.528),
    "dejavu sans mono": (0.602, 0.547),
    "menlo": (0.602, 0.547),
    "monaco": (0.6, 0.545),
    "consolas": (0.55, 0.49),
    "lucida console": (0.6025, 0.53),
}
_ALIGNMENT_FRACTION = {"left": 0.0, "center": 0.5, "right": 1.0}
_MARKUP = re.compile(r"\[([^\[\]]+)\]\{[^{}]+\}")


class TextBlock(BaseModel):
    """`position` is on the first baseline, at the block's side that `anchor` names."""

    text: list[str] | str
    position: tuple[Pixels, Pixels] | None = None
    font_face: str | None = None
    font_size: Size | None = None
    line_height: Size | None = None
    align: Side | None = None
    anchor: Side | None = None
    right_to_left: bool | None = None

    def lines(self) -> list[str]:
        """Without eyekit's markup of interest areas, [text]{id}."""
        lines = [self.text] if isinstance(self.text, str) else self.text
        return [_MARKUP.sub(r"\1", line) for line in lines]


@dataclass(frozen=True)
class BlockLayout:
    """A block's text, with its word boxes if they can be worked out."""

    content: str
    areas: Areas | None = None
    warning: str | None = None


def lay_out(block: TextBlock) -> BlockLayout:
    """Word boxes in pixels, for a known fixed-width font; otherwise the text and a warning.

    Neighbouring boxes meet in the middle of the space, and are centred on the line's x-height.
    """
    lines = block.lines()
    content = "\n".join(lines)
    if not (block.position and block.font_face and block.font_size):
        return _without_boxes(content, "its position, font or size is not given")
    font_words = block.font_face.lower().split()
    font = " ".join(word for word in font_words if word not in ("bold", "italic"))
    if font not in _MONOSPACE:
        return _without_boxes(content, f"{block.font_face} is not a known fixed-width font")
    if any(map(_has_other_width, set("".join(lines)))):
        return _without_boxes(content, "it has tabs, line breaks or full-width characters")
    character_width, x_height = (round(block.font_size * share, 3) for share in _MONOSPACE[font])
    line_height = block.line_height or block.font_size
    x, baseline = block.position
    first_midline = baseline - round(x_height / 2)
    boxes = [
        (
            x + start * character_width,
            first_midline + (row - 0.5) * line_height,
            x + end * character_width,
            first_midline + (row + 0.5) * line_height,
        )
        for row, start, end in _word_columns(block, lines)
    ]
    spans = split_words(content)
    labels = [content[start:end] for start, end in spans.tolist()]
    areas = Areas(np.arange(1, len(spans) + 1), labels, np.array(boxes).reshape(-1, 4), spans=spans)
    opposite_direction = not block.right_to_left
    if any(_is_right_to_left(word) == opposite_direction for word in labels):
        warning = "Boxes may be a character off where the direction of writing changes"
        return BlockLayout(content, areas, warning)
    return BlockLayout(content, areas)


def _without_boxes(content: str, reason: str) -> BlockLayout:
    return BlockLayout(content, None, f"Add a table of word boxes for a text where {reason}")


def _has_other_width(character: str) -> bool:
    wide = unicodedata.east_asian_width(character) in ("W", "F")
    return wide or unicodedata.category(character) == "Cc"


def _width(text: str) -> int:
    """In characters, of which combining marks and format characters take no space."""
    return sum(unicodedata.category(character) not in ("Mn", "Me", "Cf") for character in text)


def _word_columns(block: TextBlock, lines: list[str]) -> list[tuple[int, float, float]]:
    """Each word's line, and its two sides in characters to the right of the position."""
    align = block.align or ("right" if block.right_to_left else "left")
    widths = [_width(line) for line in lines]
    widest = max(widths, default=0)
    columns = []
    for row, (line, width) in enumerate(zip(lines, widths, strict=True)):
        left = (widest - width) * _ALIGNMENT_FRACTION[align] - widest * _ALIGNMENT_FRACTION[
            block.anchor or align
        ]
        for start, end in _pad_to_neighbours(_extents(line, bool(block.right_to_left))):
            sides = (width - end, width - start) if block.right_to_left else (start, end)
            columns.append((row, left + sides[0], left + sides[1]))
    return columns


def _extents(line: str, right_to_left: bool) -> list[tuple[int, int]]:
    """Each word's start and end, in characters from the side where the line begins.

    A run of words in the other direction is mirrored.
    """
    edges = [0, *accumulate(map(_width, line))]
    words = list(re.finditer(r"\S+", line))
    directions = _directions([word[0] for word in words], right_to_left)
    extents = []
    for direction, group in groupby(zip(directions, words, strict=True), lambda pair: pair[0]):
        run = [(edges[word.start()], edges[word.end()]) for _, word in group]
        if direction != right_to_left:
            mirror = run[0][0] + run[-1][1]
            run = [(mirror - end, mirror - start) for start, end in run]
        extents += run
    return extents


def _is_right_to_left(word: str) -> bool | None:
    """Whether its first letter is written from right to left; None if it has no letter."""
    kinds = (unicodedata.bidirectional(character) for character in word)
    return next((kind != "L" for kind in kinds if kind in ("L", "R", "AL")), None)


def _directions(words: list[str], base: bool) -> list[bool]:
    """Whether each word runs from right to left, in a line whose direction is `base`.

    A number follows the word before it; punctuation, its neighbours if the two agree.
    """
    directions: list[bool] = []
    previous, pending_punctuation = base, 0
    for word in words:
        direction = _is_right_to_left(word)
        if direction is None:
            if not any(map(str.isdigit, word)):
                pending_punctuation += 1
                continue
            direction = previous
        between = direction if direction == previous else base
        directions += [between] * pending_punctuation + [direction]
        previous, pending_punctuation = direction, 0
    return directions + [base] * pending_punctuation


def _pad_to_neighbours(extents: list[tuple[int, int]]) -> list[tuple[float, float]]:
    """Widen each extent to the middle of the gaps beside it, or by half a character at the ends."""
    if not extents:
        return []
    order = sorted(extents)
    borders = [(before[1] + after[0]) / 2 for before, after in pairwise(order)]
    padded = pairwise([order[0][0] - 0.5, *borders, order[-1][1] + 0.5])
    by_extent = dict(zip(order, padded, strict=True))
    return [by_extent[extent] for extent in extents]
