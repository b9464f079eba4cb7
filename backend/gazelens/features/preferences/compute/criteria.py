"""The ways to call a text positive or negative, and those of them that need no model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.attribution.models.hub import ModelCard
from gazelens.attribution.models.labels import guess_label_map
from gazelens.errors import GazelensError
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
Need = Literal["judgements", "total_time", "fixation_count", "scanpaths"]
POLARITIES = {1: "positive", -1: "negative"}


@dataclass(frozen=True)
class Criterion:
    title: str
    needs: tuple[Need, ...] = ()  # of people; without any, it can rank a model's own texts
    learns: bool = False  # from the gold labels of other texts
    per_reader: bool = False
    unit: str = ""  # of its score


CRITERIA: dict[CriterionName, Criterion] = {
    "random": Criterion("Random"),
    "ground-truth": Criterion("Ground truth"),
    "reader-judgement": Criterion("Reader’s judgement", ("judgements",), per_reader=True),
    "mean-fixation-duration": Criterion(
        "Mean fixation duration", ("total_time", "fixation_count"), unit="ms"
    ),
    "total-fixation-duration": Criterion("Total fixation duration", ("total_time",), unit="ms"),
    "mean-refixations": Criterion("Mean refixations", ("fixation_count",), unit="per word"),
    "total-refixations": Criterion("Total refixations", ("fixation_count",), unit="refixations"),
    "bert": Criterion("Text only (BERT)", learns=True, unit="logit"),
    "plm-as": Criterion("Text and scanpaths (PLM-AS)", ("scanpaths",), True, unit="logit"),
    "plm-as-reader": Criterion("PLM-AS for each reader", ("scanpaths",), True, True, "logit"),
    "plm-as-shuffled": Criterion("PLM-AS, shuffled scanpaths", ("scanpaths",), True, unit="logit"),
    "plm-as-plain": Criterion("PLM-AS, each word in turn", learns=True, unit="logit"),
    "plm-as-synthetic": Criterion("PLM-AS, synthetic scanpaths", learns=True, unit="logit"),
    "classifier": Criterion("Off-the-shelf classifier", unit="logit"),
}


@dataclass(frozen=True)
class Arm:
    """A criterion, perhaps as one reader alone applies it."""

    criterion: CriterionName
    reader: str | None = None

    @property
    def key(self) -> str:
        return f"{self.criterion}:{self.reader}" if self.reader else self.criterion

    @property
    def title(self) -> str:
        return CRITERIA[self.criterion].title + f", {self.reader}" * bool(self.reader)


@dataclass(frozen=True, eq=False)
class Reading:
    """One reader on one text."""

    judgement: int  # 1, -1, or 0 for none
    measures: Mapping[str, Floats]
    scanpath: Ints  # the fixated words in turn; empty if their order is unknown


@dataclass(frozen=True, eq=False)
class Sample:
    """The texts of a corpus that are to be ranked."""

    texts: Sequence[Text]
    gold: Ints  # 1, -1, or 0 where the corpus has no polarities
    readings: Sequence[Mapping[str, Reading]]  # for each text, by reader

    @property
    def readers(self) -> list[str]:
        return sorted({reader for own in self.readings for reader in own})


@dataclass(frozen=True, eq=False)
class Ranking:
    """A row for each reader who ranks, or one row for all; a column for each text."""

    readers: Sequence[str | None]
    verdicts: Ints  # 1, -1, or 0 for none
    scores: Floats  # what the verdicts rest on

    @classmethod
    def by_sign(cls, scores: Floats, readers: Sequence[str | None] = (None,)) -> "Ranking":
        scores = np.atleast_2d(scores).astype(float)
        return cls(readers, np.sign(np.nan_to_num(scores)).astype(int), scores)

    def of(self, texts: slice) -> "Ranking":
        return Ranking(self.readers, self.verdicts[:, texts], self.scores[:, texts])


def at_random(texts: int, seed: int) -> Ranking:
    return Ranking.by_sign(np.random.default_rng([seed, 0]).uniform(-1, 1, texts))


def by_judgement(sample: Sample, readers: Sequence[str]) -> Ranking:
    rows = [[own[r].judgement if r in own else 0 for own in sample.readings] for r in readers]
    return Ranking.by_sign(np.array(rows), readers)


def by_effort(sample: Sample, criterion: CriterionName) -> Ranking:
    """A text is negative if its mean over readers is above the median of all texts."""
    each = [[_effort(r.measures, criterion) for r in own.values()] for own in sample.readings]
    known = [[value for value in own if not np.isnan(value)] for own in each]
    scores = np.array([np.mean(own) if own else np.nan for own in known])
    median = np.nanmedian(scores) if any(known) else np.nan
    verdicts = np.where(np.isnan(scores), 0, np.where(scores > median, -1, 1))
    return Ranking([None], verdicts[None], scores[None])


def _effort(measures: Mapping[str, Floats], criterion: CriterionName) -> float:
    """A refixation is any fixation on a word after its first."""
    if any(need not in measures for need in CRITERIA[criterion].needs):
        return np.nan
    if criterion.endswith("duration"):
        if not (total := float(np.nansum(measures["total_time"]))):
            return np.nan
        over = np.nansum(measures["fixation_count"]) if criterion.startswith("mean") else 1
        return float(total / over) if over else np.nan
    counts = measures["fixation_count"][~np.isnan(measures["fixation_count"])]
    if not counts.any():
        return np.nan
    again = np.maximum(counts - 1, 0)
    return float(again.mean() if criterion.startswith("mean") else again.sum())


def polarity_labels(card: ModelCard) -> tuple[list[int], list[int]]:
    """Which of a classifier's outputs mean positive, and which negative."""
    meanings = list(guess_label_map(card.labels, list(POLARITIES.values())).values())
    positive, negative = (
        [index for index, meaning in enumerate(meanings) if meaning == name]
        for name in POLARITIES.values()
    )
    if not positive or not negative:
        raise GazelensError(
            f"{card.name} is no classifier with labels for positive and negative. Choose one."
        )
    return positive, negative
