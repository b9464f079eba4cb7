"""How well flags find rare words. The words of one unit, such as a text, are not independent."""

import math
from dataclasses import dataclass

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Ints
from gazelens.stats.intervals import RATE
from gazelens.stats.systems import Scores
from gazelens.tables import Statistic


class DetectionColumns(TypedDict):
    """Scores for the class of misread words, with the 95% interval of F1."""

    f1: Statistic
    f1_low: Statistic
    f1_high: Statistic
    precision: Statistic
    recall: Statistic
    average_precision: Statistic
    positives: int  # misread words
    words: int


@dataclass(frozen=True, eq=False)
class Detections:
    """A system's scores over all words. A score whose denominator is 0 is NaN."""

    precision: float
    recall: float
    f1: float
    average_precision: float
    positives: int
    words: int
    f1_scores: Scores  # F1 with its jackknife over the units, for intervals and paired tests

    @classmethod
    def of(cls, predictions: Floats, labels: Floats, units: Ints) -> "Detections":
        """From (2, words) of risks and flags, and each word's label and unit.

        Flags and labels are 0 or 1. A word with NaN for either is left out.
        """
        from sklearn import metrics  # slow to import, and pages need this module's types

        known = ~np.isnan(predictions[1]) & ~np.isnan(labels)
        risks, flags = np.nan_to_num(predictions[:, known])
        labels = labels[known]
        precision = recall = f1 = average_precision = math.nan
        if known.any():
            precision, recall, f1, _ = metrics.precision_recall_fscore_support(
                labels, flags, average="binary", zero_division=np.nan
            )
        if labels.any():
            average_precision = metrics.average_precision_score(labels, risks)
        # The jackknife leaves out all units at once from their counts, which scikit-learn cannot.
        hits, flagged, positives = (
            np.bincount(units[known], values, units.max() + 1).astype(float)
            for values in (flags * labels, flags, labels)
        )
        return cls(
            precision=float(precision),
            recall=float(recall),
            f1=float(f1),
            average_precision=float(average_precision),
            positives=int(labels.sum()),
            words=len(labels),
            f1_scores=Scores.of_ratio(2 * hits[None], flagged + positives),
        )

    def columns(self) -> DetectionColumns:
        interval = self.f1_scores.interval(bounds=RATE)
        return {
            "f1": self.f1,
            "f1_low": interval.low,
            "f1_high": interval.high,
            "precision": self.precision,
            "recall": self.recall,
            "average_precision": self.average_precision,
            "positives": self.positives,
            "words": self.words,
        }
