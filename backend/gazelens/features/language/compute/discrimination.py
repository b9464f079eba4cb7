"""Telling two classes of words apart by logistic regression.

`features` is (tokens, features), with NaN where unknown, and `is_first` says which tokens are of
the first class.
"""

import math

import numpy as np
from sklearn import config_context
from sklearn.linear_model import LogisticRegression

from gazelens.arrays import Floats, Ints, Mask
from gazelens.gaze.token_table import standardised

_SUBSAMPLES = 20
_WEAKNESS = 0.5  # what half of the features are multiplied by, anew in each subsample


def correct_when_held_out(features: Floats, is_first: Mask, folds: Ints) -> Mask:
    """(tokens,): whether a model of the other folds classifies each token correctly.

    Without features, or with one class to train on, the model is the majority class.
    """
    predicted = np.empty(len(is_first), dtype=bool)
    for fold in np.unique(folds):
        train, test = folds != fold, folds == fold
        share_of_first = is_first[train].mean() if train.any() else 0.0
        if not features.shape[1] or share_of_first in (0, 1):
            predicted[test] = share_of_first > 0.5
            continue
        scaled = standardised(features, train)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            model = LogisticRegression(solver="newton-cholesky").fit(scaled[train], is_first[train])
            predicted[test] = model.predict(scaled[test])
    return np.asarray(predicted == is_first)


def selection_rates(features: Floats, is_first: Mask, seed: int) -> Floats:
    """(features,): the share of subsamples in which the randomised lasso keeps each feature.

    This is the stability selection of Meinshausen and Bühlmann (2010).
    """
    rng, scaled = np.random.default_rng(seed), standardised(features)
    n_features = features.shape[1]
    classes = [np.flatnonzero(is_first), np.flatnonzero(~is_first)]
    times_selected = np.zeros(n_features)
    for _ in range(_SUBSAMPLES):
        halves = [rng.permutation(tokens)[: (len(tokens) + 1) // 2] for tokens in classes]
        sample = np.concatenate(halves)
        # The penalty that the largest of this many useless features would just about reach.
        penalty = is_first[sample].std() * math.sqrt(2 * math.log(2 * n_features) * len(sample))
        lasso = LogisticRegression(
            l1_ratio=1,
            C=1 / penalty,
            solver="liblinear",
            intercept_scaling=100,
            tol=1e-3,
            random_state=seed,
        )
        weakened = scaled[sample] * rng.choice([_WEAKNESS, 1], n_features)
        times_selected += lasso.fit(weakened, is_first[sample]).coef_[0] != 0
    return times_selected / _SUBSAMPLES
