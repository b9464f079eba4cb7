"""Telling two classes of words apart by logistic regression."""

import math

import numpy as np
from sklearn import config_context
from sklearn.linear_model import LogisticRegression

from gazelens.arrays import Floats, Ints, Mask
from gazelens.gaze.token_table import standardised

_SUBSAMPLES = 20
_WEAKNESS = 0.5  # what half of the features are multiplied by, anew in each subsample


def cross_validated(features: Floats, is_first: Mask, folds: Ints) -> Mask:
    """Whether each token is classified rightly by a model of the other folds."""
    found = np.empty(len(is_first), dtype=bool)
    for fold in np.unique(folds):
        train, test = folds != fold, folds == fold
        share = is_first[train].mean() if train.any() else 0.0
        if not features.shape[1] or share in (0, 1):
            found[test] = share > 0.5
            continue
        scaled = standardised(features, train)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            model = LogisticRegression(solver="newton-cholesky").fit(scaled[train], is_first[train])
            found[test] = model.predict(scaled[test])
    return np.asarray(found == is_first)


def selection_rates(features: Floats, is_first: Mask, seed: int) -> Floats:
    """How often the randomised lasso keeps each feature (Meinshausen and Bühlmann 2010)."""
    random, scaled = np.random.default_rng(seed), standardised(features)
    classes = [np.flatnonzero(is_first), np.flatnonzero(~is_first)]
    kept = np.zeros(features.shape[1])
    for _ in range(_SUBSAMPLES):
        half = np.concatenate([random.permutation(own)[: (len(own) + 1) // 2] for own in classes])
        # The penalty that the largest of this many useless features would just about reach.
        penalty = is_first[half].std() * math.sqrt(2 * math.log(2 * len(kept)) * len(half))
        lasso = LogisticRegression(
            l1_ratio=1, C=1 / penalty, solver="liblinear", intercept_scaling=100, random_state=seed
        )
        weakened = scaled[half] * random.choice([_WEAKNESS, 1], len(kept))
        kept += lasso.set_params(tol=1e-3).fit(weakened, is_first[half]).coef_[0] != 0
    return kept / _SUBSAMPLES
