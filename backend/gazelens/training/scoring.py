"""A model's score on held-out items, beside that of a guess which reads nothing."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats
from gazelens.attribution.scores import Prediction
from gazelens.stats.intervals import RATE, RATE_DIFFERENCE, mean_estimates
from gazelens.text.words import Item
from gazelens.training.examples import Examples
from gazelens.training.recipes import LearnedTask

METRIC_NAMES = {"classification": "accuracy", "span": "F1", "choice": "accuracy"}
_BASELINE_NAMES = {
    "classification": "majority label",
    "span": "random span",
    "choice": "random option",
}
_RANDOM_SPANS = 20
_PUNCTUATION = str.maketrans("", "", string.punctuation)


@dataclass(frozen=True)
class HeldOut:
    metric: str
    items: int
    score: float
    score_low: float
    score_high: float
    exact_match: float | None  # of spans
    baseline_name: str
    baseline: float
    beats_baseline: bool  # the 95% interval of the paired difference lies above 0


def _answer_words(answer: str) -> list[str]:
    """As SQuAD compares answers: lower case, with no punctuation and no English articles."""
    return re.sub(r"\b(a|an|the)\b", " ", answer.lower().translate(_PUNCTUATION)).split()


def _marked(item: Item) -> list[list[str]]:
    return [_answer_words(item.text.content[start:end]) for start, end in item.answer_spans]


def span_f1(answer: str, item: Item) -> float:
    own = _answer_words(answer)
    return max(
        2 * (Counter(own) & Counter(right)).total() / (len(own) + len(right)) if own else not right
        for right in _marked(item)
    )


def item_scores(
    task: LearnedTask, items: Sequence[Item], predictions: Sequence[Prediction | None]
) -> Floats:
    """An item that the model cannot read, or whose label it never learned, scores 0."""
    return np.array(
        [
            (span_f1(found.answer, item) if task == "span" else bool(found.correct)) if found else 0
            for item, found in zip(items, predictions, strict=True)
        ],
        dtype=float,
    )


def baseline_scores(examples: Examples, split: str) -> Floats:
    train, items = examples.splits["train"], examples.splits[split]
    if examples.task == "choice":
        return np.array([1 / len(item.choices) for item in items])
    if examples.task == "classification":
        ((majority, _),) = Counter(label for item in train for label in item.labels).most_common(1)
        return np.array([majority in item.labels for item in items], dtype=float)
    lengths = [len(item.text.content[slice(*item.answer_spans[0])].split()) for item in train]
    random = np.random.default_rng(0)

    def guess(item: Item, length: int) -> float:
        start = random.integers(max(1, len(item.text) - length + 1))
        return span_f1(" ".join(item.text.words[start : start + length]), item)

    drawn = random.choice(lengths, (len(items), _RANDOM_SPANS))
    return np.array(
        [np.mean([guess(i, n) for n in row]) for i, row in zip(items, drawn, strict=True)]
    )


def held_out(examples: Examples, predictions: Sequence[Prediction | None]) -> HeldOut:
    """On the test split. Intervals are over texts."""
    task, items = examples.task, examples.splits["test"]
    scores, guesses = item_scores(task, items, predictions), baseline_scores(examples, "test")
    texts = np.unique([item.text.content for item in items], return_inverse=True)[1]
    (own,) = mean_estimates(scores[None], texts, bounds=RATE)
    (gain,) = mean_estimates((scores - guesses)[None], texts, bounds=RATE_DIFFERENCE)
    exact = [
        found is not None and _answer_words(found.answer) in _marked(item)
        for item, found in zip(items, predictions, strict=True)
    ]
    return HeldOut(
        METRIC_NAMES[task],
        len(items),
        own.mean,
        own.low,
        own.high,
        float(np.mean(exact)) if task == "span" else None,
        _BASELINE_NAMES[task],
        float(guesses.mean()),
        gain.low > 0,
    )
