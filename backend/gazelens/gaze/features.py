"""The 22 gaze features of Barrett (2018, Table 7.2), for each word of a trial.

A skipped word counts as 0. NaN means unknown: the word was not recorded, it has no such neighbour,
or the source lacks the measure or the order of the fixations.
"""

from typing import NamedTuple

import numpy as np

from gazelens.arrays import Floats, Ints, Mask, Spans
from gazelens.gaze.measures import FIXATED, fixated_words, with_skipped
from gazelens.gaze.trials import Fixations, Trial

_LONG_REGRESSION = 2  # a regression is long if it goes further back than this many words


class Feature(NamedTuple):
    """A feature's name in words, and its group in Barrett's table."""

    title: str
    group: str


FEATURES = {
    "first_fixation_duration": Feature("first fixation duration", "early"),
    "previous_fixation_probability": Feature("previous word's fixation probability", "early"),
    "previous_total_time": Feature("previous word's total time", "early"),
    "first_pass_time": Feature("first-pass time", "early"),
    "regression_in_time": Feature("duration of regressions to the word", "late"),
    "long_regressions_in": Feature("long regressions to the word", "late"),
    "refixations": Feature("refixations", "late"),
    "rereading_probability": Feature("rereading probability", "late"),
    "regressions_in": Feature("regressions to the word", "late"),
    "total_time": Feature("total reading time", "basic"),
    "mean_fixation_duration": Feature("mean fixation duration", "basic"),
    "fixation_count": Feature("fixation count", "basic"),
    "fixation_probability": Feature("fixation probability", "basic"),
    "regressions_from": Feature("regressions from the word", "regressions"),
    "long_regressions_from": Feature("long regressions from the word", "regressions"),
    "regression_from_time": Feature("duration of regressions from the word", "regressions"),
    "next_fixation_probability": Feature("next word's fixation probability", "context"),
    "next_total_time": Feature("next word's total time", "context"),
    "second_next_fixation_probability": Feature("fixation probability two words on", "context"),
    "second_next_total_time": Feature("total time two words on", "context"),
    "second_previous_fixation_probability": Feature(
        "fixation probability two words back", "context"
    ),
    "second_previous_total_time": Feature("total time two words back", "context"),
}
_NEIGHBOURS = {"second_previous": -2, "previous": -1, "next": 1, "second_next": 2}


def shifted(values: Floats, by: int) -> Floats:
    """For each word, the value of the word `by` places on; NaN beyond the text's ends."""
    edge = np.full(abs(by), np.nan)
    return np.concatenate([edge, values, edge])[abs(by) + by :][: len(values)]


def first_pass_name(trial: Trial) -> str:
    """The measure that serves as this trial's first-pass time.

    Barrett (2018) counts a word's first visit whenever it happens. Some sources lack that.
    """
    return "first_run_time" if "first_run_time" in trial.measures else "gaze_duration"


def trial_features(trial: Trial, words: Spans) -> Floats:
    """(words, FEATURES) of one trial. Times are in ms, and probabilities 0 or 1."""
    fixated, unknown = trial.measures[FIXATED], np.full(len(words), np.nan)

    def measure(name: str) -> Floats:
        values = trial.measures.get(name)
        return unknown if values is None else with_skipped(name, values, fixated, "zero")

    count, total = measure("fixation_count"), measure("total_time")
    reread = measure("rereading_time")
    reread = np.where(np.isnan(reread), total - measure("first_run_time"), reread)
    mean = measure("mean_fixation_duration")
    columns = {
        "first_fixation_duration": measure("first_fixation_duration"),
        "first_pass_time": measure(first_pass_name(trial)),
        "refixations": np.maximum(count - 1, 0),
        "rereading_probability": np.where(np.isnan(reread), np.nan, reread > 1e-6),
        "regressions_in": measure("regressions_in"),
        "total_time": total,
        "mean_fixation_duration": np.where(np.isnan(mean), total / np.maximum(count, 1), mean),
        "fixation_count": count,
        "fixation_probability": fixated,
    }
    for name, by in _NEIGHBOURS.items():
        columns[f"{name}_fixation_probability"] = shifted(fixated, by)
        columns[f"{name}_total_time"] = shifted(total, by)
    if fixations := trial.cleaned:
        columns |= _regressions(fixations, words)
    table = np.column_stack([columns.get(name, unknown) for name in FEATURES])
    return np.where(np.isnan(fixated)[:, None], np.nan, table)


def _regressions(fixations: Fixations, words: Spans) -> dict[str, Floats]:
    word = fixated_words(fixations, words)
    word, duration = word[word >= 0], fixations.duration[word >= 0]
    back = np.flatnonzero(np.diff(word) < 0)
    origin, target = word[back], word[back + 1]
    is_long = origin - target > _LONG_REGRESSION

    def per_word(words_of_regressions: Ints, values: Floats | Mask | None = None) -> Floats:
        return np.bincount(words_of_regressions, values, len(words)).astype(float)

    def time_away(start: int) -> float:
        """A regression lasts until the eyes are back on the word that it left, or beyond."""
        is_back = np.append(word[start + 1 :] >= word[start], True)  # or until the trial ends
        return float(duration[start + 1 :][: np.argmax(is_back)].sum())

    times_away = np.array([time_away(start) for start in back.tolist()])
    return {
        "regressions_in": per_word(target),
        "long_regressions_in": per_word(target, is_long),
        "regression_in_time": per_word(target, duration[back + 1]),
        "regressions_from": per_word(origin),
        "long_regressions_from": per_word(origin, is_long),
        "regression_from_time": per_word(origin, times_away),
    }
