"""Whether simulated readers skip, go back and refixate as people do on the same texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gazelens.arrays import Floats, Ints, Mask, divide
from gazelens.gaze.measures import FIXATED, MEASURES, measure_words
from gazelens.gaze.trials import Fixations, Layout
from gazelens.ragged import Rows
from gazelens.saliency.metrics.likeness import Pair
from gazelens.stats.corrections import holm
from gazelens.stats.intervals import mean_estimates, paired_difference_tests
from gazelens.text.words import Text

Measures = Mapping[str, Floats]  # of one trial
RATES = {
    "never_fixated": "Words never fixated",
    "first_pass_skipping": "Words skipped in the first pass",
    "regressions": "Saccades to an earlier word",
    "fixations_per_word": "Fixations per word",
}


def fixations_along(path: Ints, text: Text) -> Fixations:
    """They have an order, and no duration or place within the word."""
    return Fixations(np.full(len(path), np.nan), text.spans[path, 0].astype(np.int32))


def path_measures(path: Ints, text: Text, known: Mask | None = None) -> dict[str, Floats]:
    """Those that need no durations."""
    layout = Layout(text.spans if known is None else text.spans[known])
    found = measure_words(fixations_along(path, text), layout, text.spans)
    return {n: values for n, values in found.items() if n == FIXATED or MEASURES[n].unit != "ms"}


@dataclass(frozen=True, eq=False)
class Readings:
    """One text, as both read it."""

    text: Text
    people: Sequence[Measures]
    simulated: Sequence[Measures]

    def of(self, who: str, name: str) -> Floats:
        """(trials, words), on the words of which something is known for a person."""
        unknown = np.full(len(self.text), np.nan)
        table = np.array([trial.get(name, unknown) for trial in getattr(self, who)], dtype=float)
        table[:, np.isnan([trial[FIXATED] for trial in self.people]).all(axis=0)] = np.nan
        return table


def _mean(table: Floats, axis: int | None = None) -> Floats:
    return divide(np.asarray(np.nansum(table, axis)), np.sum(~np.isnan(table), axis))


def _rates(readings: Readings, who: str) -> list[Floats]:
    counts, back = readings.of(who, "fixation_count"), readings.of(who, "regressions_in")
    has_order = ~np.isnan(back).all(axis=1) & ~np.isnan(counts).all(axis=1)
    saccades = (np.nansum(counts[has_order], axis=1) - 1).sum()
    return [
        1 - _mean(readings.of(who, FIXATED)),
        _mean(readings.of(who, "skipping")),
        divide(np.asarray(np.nansum(back[has_order])), saccades),
        _mean(counts),
    ]


def _row(names: Sequence[str], first: Floats, second: Floats) -> dict[str, Any]:
    """Both means and their difference, over the texts that have both."""
    values = np.array([first, second, first - second])
    values[:, np.isnan(values[2])] = np.nan
    estimates = mean_estimates(values)
    row: dict[str, Any] = {"texts": estimates[0].texts}
    for name, each in zip((*names, "difference"), estimates, strict=True):
        row |= {name: each.mean, f"{name}_low": each.low, f"{name}_high": each.high}
    return row | {"p": paired_difference_tests(values[2:])[0].p}


def realism_tables(texts: Sequence[Readings]) -> dict[str, list[dict[str, Any]]]:
    """Means over texts. What the people's corpus does not measure has no row."""
    if not texts:
        return {"rates": [], "likeness": []}
    both = ("simulated", "people")
    simulated, people = (np.array([_rates(each, who) for each in texts]).T for who in both)
    rates = [
        {"rate": name, **_row(both, *pair)}
        for name, *pair in zip(RATES, simulated, people, strict=True)
    ]
    corrected = holm(np.array([row["p"] for row in rates])).tolist()
    rates = [row | {"p_holm": p} for row, p in zip(rates, corrected, strict=True)]
    rows = Rows(np.array([len(each.text) for each in texts]))
    own, theirs = (
        np.concatenate([_mean(each.of(who, "fixation_count"), axis=0) for each in texts])
        for who in both
    )
    length = np.concatenate([np.diff(each.text.spans)[:, 0] for each in texts]).astype(float)
    alike = (Pair(rows, first, theirs).spearman().values for first in (own, length))
    likeness = _row(("simulated", "length"), *alike)
    return {
        "rates": [row for row in rates if row["texts"]],
        "likeness": [likeness] if likeness["texts"] else [],
    }
