"""Predict a gaze measure for the words of a new text, by ordinary least squares."""

from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints, divide
from gazelens.errors import GazelensError
from gazelens.ragged import Rows
from gazelens.stats.minimum import MIN_UNITS
from gazelens.wording import count

MAX_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Regression:
    """A linear model whose predictions stay within the values that it was fitted to.

    Unbounded, it would give short frequent words a negative duration, or a rate above 1.
    """

    coefficients: Floats  # (1 + predictors,), the intercept first
    lowest: float
    highest: float

    @classmethod
    def fit(cls, predictors: Floats, measure: Floats) -> "Regression":
        """From (words, predictors) and (words,), without NaN."""
        design = np.column_stack([np.ones(len(measure)), predictors])
        coefficients = np.linalg.lstsq(design, measure)[0]
        return cls(coefficients, float(measure.min()), float(measure.max()))

    def predict(self, predictors: Floats) -> Floats:
        """(words,): NaN for a word that lacks a predictor."""
        linear = self.coefficients[0] + predictors @ self.coefficients[1:]
        predicted: Floats = np.clip(linear, self.lowest, self.highest)
        return predicted


@dataclass(frozen=True, eq=False)
class ReadingModel:
    """A regression on a corpus, and its accuracy on texts that were held out."""

    on_all_texts: Regression
    without_fold: list[Regression]
    text_numbers: Ints  # of the texts that have data, ascending; they go to the folds in turn
    words: int
    r_squared: float  # of all held-out predictions together
    spearman: float  # within an item, averaged over the items where it is defined

    def without_text(self, text_number: int) -> Regression:
        """A regression that has not seen this text."""
        (places,) = np.nonzero(self.text_numbers == text_number)
        if len(places) == 0:
            return self.on_all_texts
        return self.without_fold[int(places[0]) % len(self.without_fold)]


def fit_reading(predictors: Floats, measure: Floats, rows: Rows, texts: Ints) -> ReadingModel:
    """Fit and cross-validate, on the words that have the measure and every predictor.

    `predictors` is (words, predictors), `measure` is (words,), and `rows` cuts both into items.
    `texts` is (items,): items with the same number share a text, and so a fold.
    """
    known = ~np.isnan(measure) & ~np.isnan(predictors).any(axis=1)
    predictors, measure, rows = predictors[known], measure[known], rows.keeping(known)
    text_numbers, text_of_word = np.unique(texts[rows.row], return_inverse=True)
    if len(text_numbers) < MIN_UNITS:
        raise GazelensError(
            f"This measure has values on {count(len(text_numbers), 'text')}, and a prediction "
            f"needs {MIN_UNITS} to be tested on. Choose another corpus or measure."
        )
    folds = min(MAX_FOLDS, len(text_numbers))
    without_fold, predicted = [], np.empty(len(measure))
    for fold in range(folds):
        held_out = text_of_word % folds == fold
        without_fold.append(Regression.fit(predictors[~held_out], measure[~held_out]))
        predicted[held_out] = without_fold[-1].predict(predictors[held_out])
    return ReadingModel(
        on_all_texts=Regression.fit(predictors, measure),
        without_fold=without_fold,
        text_numbers=text_numbers,
        words=len(measure),
        r_squared=_r_squared(predicted, measure),
        spearman=_mean_spearman(predicted, measure, rows),
    )


def _r_squared(predicted: Floats, measure: Floats) -> float:
    if np.ptp(measure) == 0:
        return np.nan
    return float(1 - np.mean((measure - predicted) ** 2) / np.var(measure))


def _mean_spearman(predicted: Floats, measure: Floats, rows: Rows) -> float:
    x, y = (rows.centre(rows.rank(values)) for values in (predicted, measure))
    by_item = divide(rows.sum(x * y), np.sqrt(rows.sum(x * x) * rows.sum(y * y)))
    defined = by_item[~np.isnan(by_item)]
    return float(defined.mean()) if len(defined) else np.nan
