"""Tests between groups, of ranks, and over seeds, against SciPy and plain loops."""

import numpy as np
import pytest
from scipy import stats

from gazelens.features.ablation.view.curves import ablation_tables
from gazelens.stats.intervals import mean_estimates
from gazelens.stats.relations import group_difference_test, rank_correlation_test
from gazelens.stats.systems import Scores
from tests.stats.oracles import widened_t_interval, widened_t_p


def test_large_independent_groups_get_nearly_welch_s_test():
    values = np.random.default_rng(0).normal(0, np.repeat([2, 1], [400, 900]))
    in_first = np.arange(1300) < 400
    result = group_difference_test(values, in_first, np.arange(1300))
    expected = stats.ttest_ind(values[in_first], values[~in_first], equal_var=False)
    assert (result.low, result.high) == pytest.approx(expected.confidence_interval(), abs=0.003)
    assert result.p == pytest.approx(expected.pvalue, abs=0.01)


def test_groups_that_share_every_text_get_the_paired_test():
    values = np.random.default_rng(1).gamma(2, size=(9, 2))
    result = group_difference_test(values.ravel(), np.arange(18) % 2 == 0, np.arange(18) // 2)
    assert result.p == pytest.approx(widened_t_p(values[:, 0] - values[:, 1]))


def test_four_wrong_answers_or_many_on_four_texts_are_not_tested():
    values = np.random.default_rng(2).normal(size=100)
    for wrong, texts in ((4, np.arange(100)), (20, np.arange(100) // 5)):
        result = group_difference_test(values, np.arange(100) >= wrong, texts)
        assert result.texts == 4 and np.isnan([result.low, result.p]).all()


def test_the_rank_correlation_is_scipy_s_and_a_repeated_item_adds_no_evidence():
    x, noise = np.random.default_rng(2).normal(size=(2, 400))
    y, texts = np.round(0.1 * x + noise, 1), np.arange(400)
    expected, result = stats.spearmanr(x, y), rank_correlation_test(x, y, texts)
    assert result == (pytest.approx(expected[0]), pytest.approx(expected[1], abs=0.02))
    assert rank_correlation_test(
        *(np.tile(column, 3) for column in (x, y, texts))
    ) == pytest.approx(result)


def test_seeds_and_texts_each_add_their_own_interval():
    texts, seeds = np.random.default_rng(3).gamma(2, size=12), np.array([-0.2, -0.1, 0.3])
    of_texts = widened_t_interval(texts) - texts.mean()
    assert Scores.of(np.append(texts, np.nan)[None], np.arange(13)).interval()[
        1:3
    ] == pytest.approx(texts.mean() + of_texts)
    of_seeds = stats.ttest_1samp(seeds, 0).confidence_interval().high
    expected = texts.mean() + np.sign(of_texts) * np.hypot(of_texts, of_seeds)
    values = np.add.outer(seeds, texts)
    assert Scores.of(values, np.arange(12)).interval()[1:3] == pytest.approx(expected)
    (by_writers,) = mean_estimates(values.reshape(1, -1), np.array(np.divmod(np.arange(36), 12)))
    assert (by_writers.low, by_writers.high) == pytest.approx(expected)


def test_an_ablation_counts_a_text_once_and_corrects_for_its_sources():
    sources = [{"source": name} for name in ("run:a", "run:b", "run:c", "baseline:random")]
    probability = np.random.default_rng(4).random((4, 2, 12))
    probability[0] /= 3
    once, thrice = (
        ablation_tables(sources, [0, 0.5], values, values.round(), np.arange(12 * n) % 12)["areas"]
        for n in (1, 3)
        for values in [np.tile(probability, n)]
    )
    p = widened_t_p((probability[0] - probability[3]).mean(axis=0))
    assert (once[0]["p"], once[0]["p_holm"]) == pytest.approx((p, 3 * p))
    for column in ("p_holm", "probability_area_low", "accuracy_area_high", "against_random_low"):
        assert thrice[0][column] == pytest.approx(once[0][column])
