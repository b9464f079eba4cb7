"""The ways to call a text positive or negative, and those of them that need no model.

A polarity is 1 for positive and -1 for negative. A verdict or a gold label may also be 0, for none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.features.preferences.compute.measures import mean_of_defined
from gazelens.text.words import Text

CriterionName = Literal[
    "random",
    "ground-truth",
    "reader-judgement",
    "mean-fixation-duration",
    "total-fixation-duration",
    "mean-refixations",
    "total-refixations",
    "bert",
    "plm-as",
    "plm-as-reader",
    "plm-as-shuffled",
    "plm-as-plain",
    "plm-as-synthetic",
    "classifier",
]
ReaderData = Literal["judgements", "total_time", "fixation_count", "scanpaths"]
POLARITIES = {1: "positive", -1: "negative"}


@dataclass(frozen=True)
class Criterion:
    """One way to call a text positive or negative."""

    title: str
    needs: tuple[ReaderData, ...] = ()  # without any, it can rank texts that nobody has read
    learns: bool = False  # whether it trains a scorer on the gold labels of other texts
    per_reader: bool = False  # whether each reader gives a verdict
    unit: str = ""  # of its score


CRITERIA: dict[CriterionName, Criterion] = {
    "random": Criterion("Random"),
    "ground-truth": Criterion("Ground truth"),
    "reader-judgement": Criterion("Reader’s judgement", needs=("judgements",), per_reader=True),
    "mean-fixation-duration": Criterion(
        "Mean fixation duration", needs=("total_time", "fixation_count"), unit="ms"
    ),
    "total-fixation-duration": Criterion(
        "Total fixation duration", needs=("total_time",), unit="ms"
    ),
    "mean-refixations": Criterion("Mean refixations", needs=("fixation_count",), unit="per word"),
    "total-refixations": Criterion(
        "Total refixations", needs=("fixation_count",), unit="refixations"
    ),
    "bert": Criterion("Text only (BERT)", learns=True, unit="logit"),
    "plm-as": Criterion(
        "Text and scanpaths (PLM-AS)", needs=("scanpaths",), learns=True, unit="logit"
    ),
    "plm-as-reader": Criterion(
        "PLM-AS for each reader", needs=("scanpaths",), learns=True, per_reader=True, unit="logit"
    ),
    "plm-as-shuffled": Criterion(
        "PLM-AS, shuffled scanpaths", needs=("scanpaths",), learns=True, unit="logit"
    ),
    "plm-as-plain": Criterion("PLM-AS, each word in turn", learns=True, unit="logit"),
    "plm-as-synthetic": Criterion("PLM-AS, synthetic scanpaths", learns=True, unit="logit"),
    "classifier": Criterion("Off-the-shelf classifier", unit="logit"),
}


@dataclass(frozen=True)
class Arm:
    """One arm of the experiment: a criterion, perhaps as one reader alone applies it."""

    criterion: CriterionName
    reader: str | None = None

    @property
    def key(self) -> str:
        """Its name in the column `ranking` of a result: CRITERION or CRITERION:READER."""
        return f"{self.criterion}:{self.reader}" if self.reader else self.criterion

    @property
    def title(self) -> str:
        title = CRITERIA[self.criterion].title
        return f"{title}, {self.reader}" if self.reader else title


@dataclass(frozen=True, eq=False)
class Reading:
    """One reader on one text."""

    judgement: int  # the polarity that they answered, or 0
    measures: Mapping[str, Floats]  # each (words,)
    scanpath: Ints  # the fixated words in order; empty if the order is unknown


@dataclass(frozen=True, eq=False)
class Sample:
    """The texts of a corpus that are to be ranked."""

    texts: Sequence[Text]
    gold: Ints  # (texts,): their polarities, or all 0 where the corpus has none
    readings: Sequence[Mapping[str, Reading]]  # for each text, by reader

    @property
    def readers(self) -> list[str]:
        return sorted({reader for by_reader in self.readings for reader in by_reader})


@dataclass(frozen=True, eq=False)
class Ranking:
    """A criterion's verdicts. There is a row for each reader who ranks, or one row for all."""

    readers: Sequence[str | None]  # of the rows; None for the one row of all
    verdicts: Ints  # (rows, texts)
    scores: Floats  # (rows, texts): what the verdicts rest on; NaN where there is nothing

    @classmethod
    def by_sign(cls, scores: Floats, readers: Sequence[str | None] = (None,)) -> "Ranking":
        """Each verdict is the sign of its score. `scores` is (readers, texts) or (texts,)."""
        scores = np.atleast_2d(scores).astype(float)
        return cls(readers, np.sign(np.nan_to_num(scores)).astype(int), scores)

    def of_texts(self, texts: slice) -> "Ranking":
        return Ranking(self.readers, self.verdicts[:, texts], self.scores[:, texts])


Rankings = Mapping[tuple[Arm, int], Ranking]  # by arm and seed


def rank_at_random(text_count: int, seed: int) -> Ranking:
    """The control: either verdict with equal chance."""
    return Ranking.by_sign(np.random.default_rng([seed, 0]).uniform(-1, 1, text_count))


def rank_by_judgement(sample: Sample, readers: Sequence[str]) -> Ranking:
    """A row for each of these readers, with the polarities that they answered."""
    judgements = np.zeros((len(readers), len(sample.texts)))
    for row, reader in enumerate(readers):
        for text, by_reader in enumerate(sample.readings):
            if reader in by_reader:
                judgements[row, text] = by_reader[reader].judgement
    return Ranking.by_sign(judgements, readers)


def rank_by_effort(sample: Sample, criterion: CriterionName) -> Ranking:
    """By fixation durations or refixations: a text is negative if its mean over readers is above
    the median of all texts. A text without gaze gets no verdict."""
    scores = np.array(
        [
            mean_of_defined(_effort(reading.measures, criterion) for reading in by_reader.values())
            for by_reader in sample.readings
        ]
    )
    has_gaze = ~np.isnan(scores)
    median = np.nanmedian(scores) if has_gaze.any() else np.nan
    verdicts = np.where(has_gaze, np.where(scores > median, -1, 1), 0)
    return Ranking([None], verdicts[None], scores[None])


def _effort(measures: Mapping[str, Floats], criterion: CriterionName) -> float:
    """One reading's score, in the criterion's unit. NaN if it has no fixation."""
    if any(name not in measures for name in CRITERIA[criterion].needs):
        return np.nan
    if criterion in ("total-fixation-duration", "mean-fixation-duration"):
        duration = float(np.nansum(measures["total_time"]))
        if not duration:
            return np.nan
        if criterion == "total-fixation-duration":
            return duration
        fixations = np.nansum(measures["fixation_count"])
        return float(duration / fixations) if fixations else np.nan
    counts = measures["fixation_count"][~np.isnan(measures["fixation_count"])]
    if not counts.any():
        return np.nan
    refixations = np.maximum(counts - 1, 0)  # any fixation on a word after its first
    return float(refixations.mean() if criterion == "mean-refixations" else refixations.sum())
