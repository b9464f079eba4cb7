"""A layer of values as coloured words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats
from gazelens.saliency.layers import Layer
from gazelens.tables import Json
from gazelens.text.align import covered
from gazelens.text.words import Item, Text

# The colour of high values, and of negative ones.
_HUES = {
    "gaze": ("people", "negative"),
    "run": ("model", "negative"),
    "baseline": ("baseline", "negative"),
    "difference": ("model", "people"),
}
_MAPS_A_PAGE, _CELLS_A_PAGE = 100, 9000  # which stay under 2 MB of HTML


@dataclass(frozen=True)
class Cell:
    word: str
    after: str  # what stands between this word and the next
    value: str
    hue: str  # "missing" if there is no value
    strength: float  # 0 to 1
    marked: bool = False
    predicted: bool = False


@dataclass(frozen=True)
class Heatmap:
    layer: Layer
    cells: list[Cell]
    question: list[Cell]
    hue: str
    negative_hue: str | None
    low: str
    high: str
    missing: int


def _written(value: float) -> str:
    if math.isnan(value):
        return "no value"
    return (f"{value:z,.0f}" if abs(value) >= 100 else f"{value:z.3g}").replace("-", "−")


def heatmap(
    layer: Layer, item: Item, top: float | None = None, shown: slice = slice(None)
) -> Heatmap:
    """Without a `top`, each map has its own scale. It starts at 0, or at a negative value.

    The scale is that of all words, whichever are `shown`.
    """
    everything = np.concatenate([layer.values, [] if layer.question is None else layer.question])
    known = everything[~np.isnan(everything)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    if top is not None or layer.signed:
        high = max(-low, high) if top is None else top
    origin = 0.0 if layer.signed else min(low, 0.0)
    hues = _HUES[layer.kind]

    def cells(
        text: Text, values: Floats, wanted: slice, *span_sets: list[tuple[int, int]]
    ) -> list[Cell]:
        flags = [
            covered(np.array(spans, dtype=int).reshape(-1, 2), text.spans) for spans in span_sets
        ]
        starts = [*text.spans[1:, 0].tolist(), len(text.content)]
        return [
            Cell(
                word,
                text.content[text.spans[index, 1] : starts[index]],
                _written(value),
                "missing" if math.isnan(value) else hues[value < origin],
                round(abs(value - origin) / (high - origin), 3)
                if high > origin and value == value
                else 0,
                *(bool(flag[index]) for flag in flags),
            )
            for index, word, value in zip(
                range(len(text))[wanted], text.words[wanted], values[wanted].tolist(), strict=True
            )
        ]

    prediction = layer.explanation.prediction if layer.explanation else None
    predicted = [prediction.span] if prediction and prediction.span else []
    asked = Text.split("", item.question or "")
    return Heatmap(
        layer,
        cells(item.text, layer.values, shown, list(item.answer_spans), predicted),
        [] if layer.question is None else cells(asked, layer.question, slice(None)),
        hues[0],
        hues[1] if layer.signed else None,
        _written(-high if layer.signed else origin),
        _written(high),
        int(np.isnan(layer.values[shown]).sum()),
    )


def heatmaps_page(layers: Sequence[Layer], item: Item, page: int) -> Json:
    """Very many maps, or a very long text, take several pages."""
    step = _CELLS_A_PAGE // max(1, min(len(layers), _MAPS_A_PAGE))
    places = [
        (first_map, first_word)
        for first_map in range(0, len(layers), _MAPS_A_PAGE)
        for first_word in range(0, len(item.text), step)
    ] or [(0, 0)]
    page = min(page, len(places))
    first_map, first_word = places[page - 1]
    maps, words = slice(first_map, first_map + _MAPS_A_PAGE), slice(first_word, first_word + step)
    return {
        "stack": layers,
        "heatmaps": [heatmap(layer, item, shown=words) for layer in layers[maps]],
        "maps_before": first_map,
        "words_before": first_word,
        "page": page,
        "pages": len(places),
    }
