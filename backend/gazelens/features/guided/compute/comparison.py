"""Scores under each guidance and their differences, over seeds and texts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.attribution.scores import Prediction
from gazelens.stats.corrections import holm
from gazelens.stats.intervals import RATE, RATE_DIFFERENCE
from gazelens.stats.systems import Scores
from gazelens.text.words import Item

_DIFFERENCES = (
    ("gaze", "none"),
    ("gaze", "frequency"),
    ("frequency", "none"),
    ("gaze", "majority"),
    ("gaze", "length"),
)


def macro_f1(items: Sequence[Item], predictions: Sequence[Prediction | None]) -> float:
    """Over the items' labels. Of an item's several labels, the predicted or the first counts."""
    said = np.array([found.answer if found else "" for found in predictions])
    right = np.array(
        [s if s in i.labels else i.labels[0] for s, i in zip(said, items, strict=True)]
    )
    pairs = ((said == label, right == label) for label in sorted(set(right.tolist())))
    return float(np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs]))


def compare(
    measure: str, scores: Mapping[str, Floats], texts: Ints
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Rows of means and of differences. A source has (seeds, items), or a baseline (1, items).

    All are scored on the items that all have, and differences are paired by seed and item. A
    measure's differences are one family for Holm's correction.
    """
    scores = {name: own for name, own in scores.items() if not np.isnan(own).all()}
    lacking = np.any([np.isnan(own).any(axis=0) for own in scores.values()], axis=0)

    found = {name: Scores.of(np.where(lacking, np.nan, own), texts) for name, own in scores.items()}
    is_rate = measure == "accuracy"
    means, differences = [], []
    for name, own in found.items():
        mean, low, high, _ = own.interval(bounds=RATE if is_rate else None)
        row = {"measure": measure, "source": name, "mean": mean}
        low, high = np.clip([low, high], -1, 1).tolist()
        means.append(row | {"low": low, "high": high, "texts": own.units})
    for a, b in _DIFFERENCES:
        if a in found and b in found:
            difference = found[a] - found[b]
            interval = difference.interval(bounds=RATE_DIFFERENCE if is_rate else None)
            row = {"measure": measure, "source": a, "against": b, **interval._asdict()}
            differences.append(row | {"texts": difference.units})
    corrected = holm(np.array([row["p"] for row in differences], dtype=float)).tolist()
    return means, [row | {"p_holm": p} for row, p in zip(differences, corrected, strict=True)]
