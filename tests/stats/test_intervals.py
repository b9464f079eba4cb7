"""Intervals and tests over texts, against SciPy and plain loops."""

import numpy as np
import pytest
from scipy import stats

from gazelens.stats.corrections import holm
from gazelens.stats.intervals import (
    RATE,
    RATE_DIFFERENCE,
    mean_estimates,
    paired_difference_tests,
    ratio_estimates,
)
from gazelens.stats.student import of_ratio


def test_on_many_texts_the_interval_is_scipy_s_bca_on_the_long_side_and_t_on_the_short():
    values = np.random.default_rng(1).exponential(size=300)
    values[::10] = np.nan
    (estimate,), kept = mean_estimates(values[None]), values[~np.isnan(values)]
    assert (estimate.mean, estimate.texts, estimate.units) == (pytest.approx(kept.mean()), 270, 270)
    bca = stats.bootstrap((kept,), np.mean, rng=0).confidence_interval
    assert estimate.high == pytest.approx(bca.high, abs=0.006)
    assert estimate.low == pytest.approx(
        stats.ttest_1samp(kept, 0).confidence_interval().low, abs=2e-3
    )


def test_equal_units_give_the_textbook_error_freedom_and_skewness():
    values = np.random.default_rng(2).gamma(2, size=9)
    result = of_ratio(values, np.ones(9))
    expected = stats.sem(values), 8, stats.skew(values, bias=False) / 6 / np.sqrt(9)
    assert (result.standard_error, result.df, result.skew) == pytest.approx(expected)


def test_unequal_units_give_the_jackknife_s_error_and_bell_and_mccaffrey_s_freedom():
    counts = np.array([1.0, 2, 3, 3, 9, 30])
    totals = np.random.default_rng(3).normal(size=6) * counts
    result = of_ratio(totals, counts)
    left_out = np.array([np.delete(totals, n).sum() / np.delete(counts, n).sum() for n in range(6)])
    assert result.standard_error**2 == pytest.approx(
        5 / 6 * ((left_out - result.estimate) ** 2).sum()
    )
    members = np.repeat(np.eye(6), counts.astype(int), axis=0)
    weights = (np.eye(48) - 1 / 48) @ members / np.sqrt(1 - counts / 48)
    eigenvalues = np.linalg.eigvalsh(weights.T @ weights)
    assert result.df == pytest.approx(eigenvalues.sum() ** 2 / (eigenvalues**2).sum())


def test_items_on_one_text_count_once():
    values = np.random.default_rng(0).normal(size=20)
    values[[3, 19]] = np.nan
    texts = np.array([0, 0, 0, 1, 2, 2, 3, 3, 3, 3, 4, 5, 6, 6, 7, 7, 7, 8, 8, 9])
    known = ~np.isnan(values)
    totals, counts = np.bincount(texts[known], values[known]), np.bincount(texts[known])
    (result,), (summed,) = (
        paired_difference_tests(values[None], texts),
        ratio_estimates(totals[None], counts[None]),
    )
    assert (result.items, result.texts) == (18, 8)
    assert (result.low, result.high) == pytest.approx((summed.low, summed.high))


@pytest.mark.parametrize("bounds", [None, RATE_DIFFERENCE])
@pytest.mark.parametrize("texts", [5, 12, 100])
def test_the_p_value_is_the_level_at_which_the_interval_reaches_zero(texts, bounds):
    rows = np.random.default_rng(texts).beta(1, 3, size=(40, texts)) - 0.2
    for row in [*rows, *-rows]:
        p = paired_difference_tests(row[None], bounds=bounds)[0].p
        if p < 1:
            (result,) = paired_difference_tests(row[None], alpha=p, bounds=bounds)
            assert min(abs(result.low), abs(result.high)) < 1e-6


@pytest.mark.parametrize("texts", [5, 12, 100])
def test_a_sample_that_is_all_right_gets_the_exact_interval_and_the_sign_test(texts):
    exact, right = stats.binomtest(texts, texts), np.ones((1, texts))
    (result,) = mean_estimates(right, bounds=RATE)
    assert (result.low, result.high) == pytest.approx(exact.proportion_ci())
    assert paired_difference_tests(right, bounds=RATE_DIFFERENCE)[0].p == pytest.approx(
        exact.pvalue
    )


def test_thin_or_constant_data_gets_no_interval():
    rows = np.random.default_rng(0).normal(size=(5, 30))
    rows[1, 4:], rows[2], rows[3], rows[4] = np.nan, 0, 0.1, np.nan
    result = paired_difference_tests(rows)
    assert result[0] == paired_difference_tests(rows[:1])[0]
    np.testing.assert_equal([test.p for test in result[1:]], [np.nan, 1, np.nan, np.nan])
    assert np.isnan([test.low for test in result[1:]]).all()
    (on_four,) = mean_estimates(rows[:1], np.arange(30) % 4, bounds=(-9, 9))
    assert on_four.defined and np.isnan(on_four.low)
    assert not mean_estimates(np.empty((1, 0)), np.empty(0, dtype=int))[0].defined


def test_holm_rejects_what_the_step_down_procedure_rejects():
    p = np.random.default_rng(0).random(12) ** 4
    for level in np.linspace(0.001, 0.999, 60):
        rejected = np.zeros(len(p), dtype=bool)
        for done, index in enumerate(np.argsort(p)):
            if p[index] > level / (len(p) - done):
                break
            rejected[index] = True
        np.testing.assert_equal(holm(p) <= level, rejected)
    result = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9]))
    np.testing.assert_allclose(result, [0.09, np.nan, 0.04, 0.09, 0.9])
