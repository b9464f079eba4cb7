"""A layer of values as coloured words."""

import math
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats
from gazelens.text.align import covered
from gazelens.text.words import Item, Text
from gazelens.views.text import Layer

# The colour of high values, and of negative ones.
_HUES = {
    "gaze": ("people", "negative"),
    "run": ("model", "negative"),
    "baseline": ("baseline", "negative"),
    "difference": ("model", "people"),
}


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


def heatmap(layer: Layer, item: Item, top: float | None = None) -> Heatmap:
    """Without a `top`, each map has its own scale. It starts at 0, or at a negative value."""
    everything = np.concatenate([layer.values, [] if layer.question is None else layer.question])
    known = everything[~np.isnan(everything)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    if top is not None or layer.signed:
        high = max(-low, high) if top is None else top
    origin = 0.0 if layer.signed else min(low, 0.0)
    hues = _HUES[layer.kind]

    def cells(text: Text, values: Floats, *span_sets: list[tuple[int, int]]) -> list[Cell]:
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
            for index, (word, value) in enumerate(zip(text.words, values.tolist(), strict=True))
        ]

    prediction = layer.explanation.prediction if layer.explanation else None
    predicted = [prediction.span] if prediction and prediction.span else []
    asked = Text.split("", item.question or "")
    return Heatmap(
        layer,
        cells(item.text, layer.values, list(item.answer_spans), predicted),
        [] if layer.question is None else cells(asked, layer.question),
        hues[0],
        hues[1] if layer.signed else None,
        _written(-high if layer.signed else origin),
        _written(high),
        int(np.isnan(layer.values).sum()),
    )
