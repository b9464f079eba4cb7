"""How well flags find rare words. The words of one unit, such as a text, are not independent."""

import math
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.stats.intervals import RATE
from gazelens.stats.systems import Scores


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


@dataclass(frozen=True, eq=False)
class Detections:
    """Counts for each unit."""

    hits: Floats
    flagged: Floats
    positives: Floats
    words: Floats
    average_precision: float

    @classmethod
    def of(cls, found: Floats, labels: Floats, units: Ints) -> "Detections":
        """`found` has a row of scores and one of flags. A word needs a flag and a label."""
        from sklearn.metrics import average_precision_score  # slow to import

        known = ~np.isnan(found[1]) & ~np.isnan(labels)
        (scores, flags), labels = np.nan_to_num(found[:, known]), labels[known]
        hits, flagged, positives, words = (
            np.bincount(units[known], values, units.max() + 1).astype(float)
            for values in (flags * labels, flags, labels, np.ones(len(labels)))
        )
        precision = float(average_precision_score(labels, scores)) if labels.any() else math.nan
        return cls(hits, flagged, positives, words, precision)

    @property
    def f1(self) -> float:
        return _ratio(2 * self.hits.sum(), self.flagged.sum() + self.positives.sum())

    @property
    def f1_scores(self) -> Scores:
        return Scores.of_ratio(2 * self.hits[None], self.flagged + self.positives)

    def columns(self) -> dict[str, float]:
        _, low, high, _ = self.f1_scores.interval(bounds=RATE)
        return {
            "f1": self.f1,
            "f1_low": low,
            "f1_high": high,
            "precision": _ratio(self.hits.sum(), self.flagged.sum()),
            "recall": _ratio(self.hits.sum(), self.positives.sum()),
            "average_precision": self.average_precision,
            "positives": int(self.positives.sum()),
            "words": int(self.words.sum()),
        }
