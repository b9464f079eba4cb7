import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from gazelens.features.sdpc import compute as sdpc
from gazelens.stats.permutation import random_band


def test_the_curve_of_an_ideal_model_falls_out_of_the_band():
    distances = np.random.default_rng(0).permutation(100).astype(float)
    accuracy = sdpc.mean_of((distances < 55).astype(float))
    curve, sizes = sdpc.curve(distances, accuracy), sdpc.cutoff_sizes(100)
    band = random_band(lambda order: accuracy(order, sizes), np.arange(100))
    np.testing.assert_allclose(curve, np.minimum(1, 55 / np.arange(10, 101, 10)))
    assert (curve[:-1] > band.high[:-1]).all()
    # A band for nine cutoffs at once lies between that for one and Bonferroni's.
    one, nine = (stats.hypergeom(100, 55, 50).interval(1 - 0.05 / n) for n in (1, 9))
    least, most = np.ceil(50 * band.low[4]), np.floor(50 * band.high[4])
    assert nine[0] <= least < one[0] and one[1] < most <= nine[1]


def test_f1_at_each_cutoff_equals_scikit_learn_s():
    rng = np.random.default_rng(3)
    gold, predicted, distances = rng.integers(0, 3, 45), rng.integers(-1, 3, 45), rng.random(45)
    order, sizes = np.argsort(distances), sdpc.cutoff_sizes(45)
    assert list(sizes) == [5, 9, 14, 18, 23, 27, 32, 36, 41, 45]
    curve = sdpc.curve(distances, sdpc.macro_f1(gold, predicted))
    for size, f1 in zip(sizes, curve, strict=True):
        closest = order[:size]
        labels = list({*gold[closest], *predicted[closest]} - {-1})
        expected = f1_score(gold[closest], predicted[closest], average="macro", labels=labels)
        assert f1 == pytest.approx(expected)
