"""Whether simulated readers skip, go back and refixate as people do on the same texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Ints, Mask, divide
from gazelens.gaze.measures import FIXATED, MEASURES, measure_words
from gazelens.gaze.trials import Fixations, Layout
from gazelens.ragged import Rows
from gazelens.saliency.metrics.likeness import Pair
from gazelens.stats.corrections import holm
from gazelens.stats.intervals import Estimate, mean_estimates, paired_difference_tests
from gazelens.tables import Statistic
from gazelens.text.words import Text

Measures = Mapping[str, Floats]  # of one trial, each (words,)
_Group = Literal["simulated", "people"]
RATES = {
    "never_fixated": "Words never fixated",
    "first_pass_skipping": "Words skipped in the first pass",
    "regressions": "Saccades to an earlier word",
    "fixations_per_word": "Fixations per word",
}


class _DifferenceColumns(TypedDict):
    """The simulated readers' value minus the other one, paired by text."""

    difference: Statistic
    difference_low: Statistic
    difference_high: Statistic
    p: Statistic


class _ComparisonColumns(_DifferenceColumns):
    texts: int  # that have both values
    simulated: Statistic
    simulated_low: Statistic
    simulated_high: Statistic


class RateRow(_ComparisonColumns):
    """The mean of a rate over texts, for simulated readers and for people."""

    rate: str  # a key of `RATES`
    people: Statistic
    people_low: Statistic
    people_high: Statistic
    p_holm: Statistic


class LikenessRow(_ComparisonColumns):
    """The mean Spearman correlation with people's fixation counts, of the simulated readers' counts
    and of word length."""

    length: Statistic
    length_low: Statistic
    length_high: Statistic


class RealismTables(TypedDict):
    """What the people's corpus does not measure has no row."""

    rates: list[RateRow]
    likeness: list[LikenessRow]  # at most one


@dataclass(frozen=True, eq=False)
class Readings:
    """One text, with the trials of people and of simulated readers."""

    text: Text
    people: Sequence[Measures]
    simulated: Sequence[Measures]

    def values(self, group: _Group, measure: str) -> Floats:
        """(trials, words). NaN also on every word for which no person has a value."""
        trials = self.people if group == "people" else self.simulated
        missing = np.full(len(self.text), np.nan)
        values = np.array([trial.get(measure, missing) for trial in trials], dtype=float)
        values[:, np.isnan([trial[FIXATED] for trial in self.people]).all(axis=0)] = np.nan
        return values


def fixations_along(path: Ints, text: Text) -> Fixations:
    """A scanpath as fixations. They have an order, and no duration or place within the word."""
    return Fixations(np.full(len(path), np.nan), text.spans[path, 0].astype(np.int32))


def path_measures(path: Ints, text: Text, has_box: Mask | None = None) -> dict[str, Floats]:
    """A scanpath's word measures that need no durations. NaN for a word without a box."""
    layout = Layout(text.spans if has_box is None else text.spans[has_box])
    measures = measure_words(fixations_along(path, text), layout, text.spans)
    return {
        name: values
        for name, values in measures.items()
        if name == FIXATED or MEASURES[name].unit != "ms"
    }


def realism_tables(texts: Sequence[Readings]) -> RealismTables:
    """Means over the texts, with 95% intervals and paired tests."""
    if not texts:
        return {"rates": [], "likeness": []}
    likeness = _likeness_row(texts)
    return {
        "rates": [row for row in _rate_rows(texts) if row["texts"]],
        "likeness": [likeness] if likeness["texts"] else [],
    }


def _mean(values: Floats, axis: int | None = None) -> Floats:
    """`np.nanmean`, without its warning where all are NaN."""
    return divide(np.asarray(np.nansum(values, axis)), np.sum(~np.isnan(values), axis))


def _rates(readings: Readings, group: _Group) -> list[Floats]:
    """One group's rates on one text, in the order of `RATES`."""
    counts = readings.values(group, "fixation_count")
    regressions = readings.values(group, "regressions_in")
    has_order = ~np.isnan(regressions).all(axis=1) & ~np.isnan(counts).all(axis=1)
    saccades = (np.nansum(counts[has_order], axis=1) - 1).sum()
    return [
        1 - _mean(readings.values(group, FIXATED)),
        _mean(readings.values(group, "skipping")),
        divide(np.asarray(np.nansum(regressions[has_order])), saccades),
        _mean(counts),
    ]


def _compare(first: Floats, second: Floats) -> tuple[Estimate, Estimate, _DifferenceColumns]:
    """Of two (texts,): both means and their difference, over the texts that have both."""
    values = np.array([first, second, first - second])
    values[:, np.isnan(values[2])] = np.nan
    first_mean, second_mean, difference = mean_estimates(values)
    columns: _DifferenceColumns = {
        "difference": difference.mean,
        "difference_low": difference.low,
        "difference_high": difference.high,
        "p": paired_difference_tests(values[2:])[0].p,
    }
    return first_mean, second_mean, columns


def _rate_rows(texts: Sequence[Readings]) -> list[RateRow]:
    simulated_rates = np.array([_rates(readings, "simulated") for readings in texts])
    people_rates = np.array([_rates(readings, "people") for readings in texts])
    rows: list[RateRow] = []
    for column, rate in enumerate(RATES):
        simulated, people, difference = _compare(
            simulated_rates[:, column], people_rates[:, column]
        )
        rows.append(
            {
                "rate": rate,
                "texts": simulated.texts,
                "simulated": simulated.mean,
                "simulated_low": simulated.low,
                "simulated_high": simulated.high,
                "people": people.mean,
                "people_low": people.low,
                "people_high": people.high,
                **difference,
                "p_holm": None,
            }
        )
    corrected = holm(np.array([row["p"] for row in rows])).tolist()
    return [{**row, "p_holm": p} for row, p in zip(rows, corrected, strict=True)]


def _likeness_row(texts: Sequence[Readings]) -> LikenessRow:
    def mean_counts(group: _Group) -> Floats:
        by_text = [_mean(readings.values(group, "fixation_count"), axis=0) for readings in texts]
        return np.concatenate(by_text)

    words = Rows(np.array([len(readings.text) for readings in texts]))
    word_lengths = np.concatenate([np.diff(readings.text.spans)[:, 0] for readings in texts])
    people_counts = mean_counts("people")
    simulated, length, difference = _compare(
        Pair(words, mean_counts("simulated"), people_counts).spearman().values,
        Pair(words, word_lengths.astype(float), people_counts).spearman().values,
    )
    return {
        "texts": simulated.texts,
        "simulated": simulated.mean,
        "simulated_low": simulated.low,
        "simulated_high": simulated.high,
        "length": length.mean,
        "length_low": length.low,
        "length_high": length.high,
        **difference,
    }
