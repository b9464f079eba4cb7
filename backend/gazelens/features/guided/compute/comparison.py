"""Scores under each guidance and their differences, over seeds and texts."""

from collections.abc import Mapping, Sequence

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Ints
from gazelens.attribution.scores import Prediction
from gazelens.saliency.findings.significance import PValueColumns, with_holm
from gazelens.stats.intervals import RATE, RATE_DIFFERENCE
from gazelens.stats.systems import Scores
from gazelens.tables import Statistic
from gazelens.text.words import Item

# The first source minus the second, for each measure that has both.
_CONTRASTS = (
    ("gaze", "none"),
    ("gaze", "frequency"),
    ("frequency", "none"),
    ("gaze", "majority"),
    ("gaze", "length"),
)


class MeanRow(TypedDict):
    """A mean over seeds and items, with its 95% interval."""

    measure: str  # "accuracy" on the task, or "spearman" or "partial" with held-out gaze
    source: str  # a guidance, the untrained models, or a baseline
    mean: Statistic
    low: Statistic
    high: Statistic
    texts: int


class DifferenceRow(MeanRow, PValueColumns):
    """The mean of `source` minus that of `against`."""

    against: str


def macro_f1(items: Sequence[Item], predictions: Sequence[Prediction | None]) -> float:
    """The mean F1 over the items' true labels. An item without a prediction counts as wrong.

    Of an item's several labels, the true one is the predicted one, or else the first.
    """
    from sklearn.metrics import f1_score  # slow to import, and pages need this module's types

    predicted = [prediction.answer if prediction else "" for prediction in predictions]
    true = [
        label if label in item.labels else item.labels[0]
        for label, item in zip(predicted, items, strict=True)
    ]
    return float(f1_score(true, predicted, labels=sorted(set(true)), average="macro"))


def compare(
    measure: str, item_scores: Mapping[str, Floats], texts: Ints
) -> tuple[list[MeanRow], list[DifferenceRow]]:
    """One measure's means and differences, from (seeds, items) by source; (1, items) if a baseline.

    `texts` numbers each item's text. All sources are scored on the items that all have, and
    differences are paired by seed and item. They are one family for Holm's correction.
    """
    scores = _on_common_items(item_scores, texts)
    is_rate = measure == "accuracy"
    means: list[MeanRow] = []
    for source, score in scores.items():
        interval = score.interval(bounds=RATE if is_rate else None)
        low, high = np.clip([interval.low, interval.high], -1, 1).tolist()
        means.append(
            {
                "measure": measure,
                "source": source,
                "mean": interval.mean,
                "low": low,
                "high": high,
                "texts": score.units,
            }
        )
    differences: list[DifferenceRow] = []
    for source, against in _CONTRASTS:
        if source not in scores or against not in scores:
            continue
        difference = scores[source] - scores[against]
        interval = difference.interval(bounds=RATE_DIFFERENCE if is_rate else None)
        differences.append(
            {
                "measure": measure,
                "source": source,
                "against": against,
                "mean": interval.mean,
                "low": interval.low,
                "high": interval.high,
                "p": interval.p,
                "texts": difference.units,
            }
        )
    return means, with_holm(differences)


def _on_common_items(item_scores: Mapping[str, Floats], texts: Ints) -> dict[str, Scores]:
    """A source without any score is left out, so that it does not leave the others no item."""
    scored = {name: values for name, values in item_scores.items() if not np.isnan(values).all()}
    is_missing = np.any([np.isnan(values).any(axis=0) for values in scored.values()], axis=0)
    return {
        name: Scores.of(np.where(is_missing, np.nan, values), texts)
        for name, values in scored.items()
    }
