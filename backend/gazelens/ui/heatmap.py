"""A layer of values as coloured words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats
from gazelens.saliency.layers import Layer
from gazelens.text.align import covered
from gazelens.text.words import Item, Text

# The colour of high values, and of negative ones.
_HUES = {
    "gaze": ("people", "negative"),
    "run": ("model", "negative"),
    "baseline": ("baseline", "negative"),
    "difference": ("model", "people"),
}
_MAPS_PER_PAGE, _CELLS_PER_PAGE = 100, 9000  # which stay under 2 MB of HTML


@dataclass(frozen=True)
class Cell:
    """One word of a heatmap."""

    word: str
    after: str  # what stands between this word and the next
    value: str
    hue: str  # "missing" if there is no value
    strength: float  # 0 to 1
    marked: bool = False  # in the item's answer span
    predicted: bool = False  # in the model's


@dataclass(frozen=True)
class Heatmap:
    """One layer on one item, as ui/parts/heatmap.html draws it."""

    layer: Layer
    cells: list[Cell]
    question: list[Cell]
    hue: str
    negative_hue: str | None
    low: str  # the ends of its legend
    high: str
    missing: int  # how many of the shown words have no value


def format_value(value: float) -> str:
    """A word's value as a page shows it: three significant digits, or a whole number."""
    if math.isnan(value):
        return "no value"
    return (f"{value:z,.0f}" if abs(value) >= 100 else f"{value:z.3g}").replace("-", "−")


@dataclass(frozen=True)
class _Scale:
    origin: float  # the value that has no colour
    high: float  # the value that has the fullest
    hue: str
    negative_hue: str

    def hue_of(self, value: float) -> str:
        if math.isnan(value):
            return "missing"
        return self.negative_hue if value < self.origin else self.hue

    def strength_of(self, value: float) -> float:
        if math.isnan(value) or self.high <= self.origin:
            return 0
        return round(abs(value - self.origin) / (self.high - self.origin), 3)


def _scale_of(layer: Layer, top: float | None) -> _Scale:
    values = np.concatenate([layer.values, [] if layer.question is None else layer.question])
    known = values[~np.isnan(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    if top is not None:
        high = top
    elif layer.signed:
        high = max(-low, high)
    origin = 0.0 if layer.signed else min(low, 0.0)
    return _Scale(origin, high, *_HUES[layer.kind])


def _cells(
    text: Text,
    values: Floats,
    scale: _Scale,
    shown: slice = slice(None),
    answer_spans: Sequence[tuple[int, int]] = (),
    predicted_spans: Sequence[tuple[int, int]] = (),
) -> list[Cell]:
    is_marked, is_predicted = (
        covered(np.array(spans, dtype=int).reshape(-1, 2), text.spans)
        for spans in (answer_spans, predicted_spans)
    )
    next_starts = [*text.spans[1:, 0].tolist(), len(text.content)]
    indices = range(len(text))[shown]
    return [
        Cell(
            word=word,
            after=text.content[text.spans[index, 1] : next_starts[index]],
            value=format_value(value),
            hue=scale.hue_of(value),
            strength=scale.strength_of(value),
            marked=bool(is_marked[index]),
            predicted=bool(is_predicted[index]),
        )
        for index, word, value in zip(
            indices, text.words[shown], values[shown].tolist(), strict=True
        )
    ]


def heatmap(
    layer: Layer, item: Item, top: float | None = None, shown: slice = slice(None)
) -> Heatmap:
    """The `shown` words of an item, and its question, coloured by a layer's values.

    The scale is that of all words. It starts at 0, or at a negative value, and ends at `top`, or
    else at the layer's largest value.
    """
    scale = _scale_of(layer, top)
    prediction = layer.explanation.prediction if layer.explanation else None
    predicted_spans = [prediction.span] if prediction and prediction.span else []
    question = []
    if layer.question is not None:
        question = _cells(Text.split("", item.question or ""), layer.question, scale)
    return Heatmap(
        layer=layer,
        cells=_cells(item.text, layer.values, scale, shown, item.answer_spans, predicted_spans),
        question=question,
        hue=scale.hue,
        negative_hue=scale.negative_hue if layer.signed else None,
        low=format_value(-scale.high if layer.signed else scale.origin),
        high=format_value(scale.high),
        missing=int(np.isnan(layer.values[shown]).sum()),
    )


class HeatmapsPage(TypedDict):
    """One page of an item's heatmaps."""

    stack: Sequence[Layer]  # of all pages
    heatmaps: list[Heatmap]
    maps_before: int  # how many are on earlier pages
    words_before: int
    page: int  # from 1
    pages: int


def heatmaps_page(
    layers: Sequence[Layer], item: Item, page: int, word: int | None = None
) -> HeatmapsPage:
    """That page, or else the last. Very many maps, or a very long text, take several.

    Given the index of a `word`, it is the page that has the same maps and that word.
    """
    words_per_page = _CELLS_PER_PAGE // max(1, min(len(layers), _MAPS_PER_PAGE))
    page_starts = [
        (first_map, first_word)
        for first_map in range(0, len(layers), _MAPS_PER_PAGE)
        for first_word in range(0, len(item.text), words_per_page)
    ] or [(0, 0)]
    page = min(page, len(page_starts))
    first_map, first_word = page_starts[page - 1]
    if word is not None and layers:
        first_word = word - word % words_per_page
        page = page_starts.index((first_map, first_word)) + 1
    maps = slice(first_map, first_map + _MAPS_PER_PAGE)
    words = slice(first_word, first_word + words_per_page)
    return {
        "stack": layers,
        "heatmaps": [heatmap(layer, item, shown=words) for layer in layers[maps]],
        "maps_before": first_map,
        "words_before": first_word,
        "page": page,
        "pages": len(page_starts),
    }
