"""Linear mixed models of first-pass time, with the covariates of Barrett (2018)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Ints, Mask
from gazelens.gaze.first_pass import OCULOMOTOR
from gazelens.stats.mixed import Fit, MixedModel, linearly_independent
from gazelens.tables import Statistic
from gazelens.text.lexical import LEXICAL

_MIN_WORDS = 50
_INTERACTIONS = (("length", "frequency"), ("length", "landing_position"))
# The titles of the covariates, and of all terms but the tested predictor, by name.
COVARIATES = {**LEXICAL, "sentence_position": "position in the sentence", **OCULOMOTOR}
TERM_TITLES = COVARIATES | {
    f"{first}:{second}": f"{COVARIATES[first]} × {COVARIATES[second]}"
    for first, second in _INTERACTIONS
}
TESTED = "tested"  # the name of the tested predictor's term


@dataclass(frozen=True, eq=False)
class ReadingTimes:
    """First passes over words. Every array has a value for each, or NaN where it is unknown."""

    time: Floats  # in ms
    reader: Ints
    word: Ints  # a word of a text, whichever item showed it
    is_noun: Mask
    covariates: dict[str, Floats]  # those that the corpus can give
    cost: Floats  # the word's integration cost
    sources: dict[str, Floats]  # other predictors, by title


class EffectColumns(TypedDict):
    """A term's effect on first-pass time. With too few readers there is no interval and no p."""

    effect: Statistic  # in ms per standard deviation, as are the bounds of its 95% interval
    low: Statistic
    high: Statistic
    p: Statistic
    per_unit: Statistic  # in ms per unit of the term, as is its standard error
    standard_error: Statistic


class PredictorTest:
    """The models that test one predictor, on those `included` first passes that have it and every
    covariate. All have random intercepts for words and readers, and one random slope by reader."""

    def __init__(self, times: ReadingTimes, predictor: Floats, included: Mask) -> None:
        complete = included & ~np.isnan([predictor, *times.covariates.values()]).any(axis=0)
        self._time = times.time[complete]
        self._word, self._reader = times.word[complete], times.reader[complete]
        self.n_first_passes = len(self._time)
        self.n_words, self.n_readers = len(np.unique(self._word)), len(np.unique(self._reader))
        # Centred, with TESTED last, and without those that follow from the terms before them.
        self.terms: dict[str, Floats] = {}
        if self.n_words >= _MIN_WORDS and np.ptp(self._time) > 0:
            terms = {name: _centred(values[complete]) for name, values in times.covariates.items()}
            for first, second in _INTERACTIONS:
                if first in terms and second in terms:
                    terms[f"{first}:{second}"] = terms[first] * terms[second]
            terms[TESTED] = _centred(predictor[complete])
            self.terms = {name: terms[name] for name in linearly_independent(terms)}

    @property
    def is_possible(self) -> bool:
        """False with too few words, or if the predictor follows from the covariates."""
        return TESTED in self.terms

    @property
    def covariates(self) -> list[str]:
        """The names of the other terms, interactions included."""
        return [name for name in self.terms if name != TESTED]

    def effects_beyond(self, covariate_sets: Sequence[Sequence[str]]) -> list[EffectColumns]:
        """The predictor's effect in a model with each of these sets of covariates."""
        model = self._model(self.terms[TESTED], slope=TESTED)
        return [
            self._effect(model, model.fit([*covariates, TESTED]), TESTED)
            for covariates in covariate_sets
        ]

    def shuffled_effect(self, seed: int) -> EffectColumns:
        """As a control, its effect beyond all covariates when it is shuffled between words."""
        _, first_rows, word = np.unique(self._word, return_index=True, return_inverse=True)
        by_word = self.terms[TESTED][first_rows]
        shuffled = by_word[np.random.default_rng(seed).permutation(self.n_words)]
        model = self._model(shuffled[word], slope=TESTED)
        return self._effect(model, model.fit(list(self.terms)), TESTED)

    def full_model(self, term: str) -> tuple[Fit, EffectColumns]:
        """The model of all terms in which this one's slope varies by reader, and its effect."""
        model = self._model(self.terms[TESTED], slope=term)
        fit = model.fit(list(self.terms))
        return fit, self._effect(model, fit, term)

    def _model(self, predictor: Floats, slope: str) -> MixedModel:
        terms = self.terms | {TESTED: predictor}
        return MixedModel(self._time, terms, self._word, self._reader, slope)

    def _effect(self, model: MixedModel, fit: Fit, slope: str) -> EffectColumns:
        """That of the term which has the model's random slope."""
        sd = float(self.terms[slope].std())
        per_unit, low, high, p = model.effect(fit)
        return {
            "effect": per_unit * sd,
            "low": low * sd,
            "high": high * sd,
            "p": p,
            "per_unit": per_unit,
            "standard_error": fit.standard_errors[slope],
        }


def _centred(values: Floats) -> Floats:
    return np.asarray(values - values.mean())
