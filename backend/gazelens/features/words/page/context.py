"""Selected words among their neighbours, as small heatmaps of both maps."""

import math
from dataclasses import dataclass

from gazelens.arrays import Floats, Ints
from gazelens.features.words.view.scatter import Scatter
from gazelens.features.words.view.selection import WordRow, word_rows
from gazelens.text.words import Text

_NEIGHBOURS = 5  # on each side
_FULL_RESIDUAL = 50  # percentile points that get the fullest colour


@dataclass(frozen=True)
class Cell:
    """One word of a small heatmap."""

    word: str
    after: str  # a space, or nothing in a script without spaces
    hue: str  # a class of heatmap.css
    strength: float  # 0 to 1
    is_selected: bool


@dataclass(frozen=True)
class InContext:
    """One selected word."""

    row: WordRow
    word: str  # as it stands in the text
    reference: list[Cell]
    subject: list[Cell]
    is_cut_before: bool
    is_cut_after: bool


def in_context(scatter: Scatter, places: Ints) -> list[InContext]:
    """For these places among the corpus's words. The colours are those of the plot's axes."""
    rows = list(word_rows(scatter, places))
    keys = list(dict.fromkeys(row["item_id"] for row in rows))
    texts = {item.key: item.text for item in scatter.maps.only(keys).items}
    contexts = []
    for place, row in zip(places.tolist(), rows, strict=True):
        text, index = texts[row["item_id"]], row["word_index"]
        of_item = slice(place - index, place - index + len(text))
        reference = _cells(scatter, text, index, scatter.points.x[of_item], "people")
        subject = _cells(scatter, text, index, scatter.points.y[of_item], "model")
        is_cut = index > _NEIGHBOURS, index + _NEIGHBOURS + 1 < len(text)
        contexts.append(InContext(row, text.words[index], reference, subject, *is_cut))
    return contexts


def _cells(scatter: Scatter, text: Text, selected: int, values: Floats, hue: str) -> list[Cell]:
    fullest = _FULL_RESIDUAL if scatter.controls else 100
    cells = []
    for index in range(max(0, selected - _NEIGHBOURS), min(len(text), selected + _NEIGHBOURS + 1)):
        value = float(values[index])
        if math.isnan(value):
            cell_hue, strength = "missing", 0.0
        else:
            cell_hue, strength = "negative" if value < 0 else hue, min(1, abs(value) / fullest)
        has_gap = index + 1 < len(text) and text.spans[index + 1, 0] > text.spans[index, 1]
        after = " " if has_gap else ""
        cells.append(
            Cell(text.words[index], after, cell_hue, round(strength, 2), index == selected)
        )
    return cells
