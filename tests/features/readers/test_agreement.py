"""Kendall's tau, its sums, split halves and the tests of groups, against SciPy."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from gazelens.features.readers.compute import agreement, kendall, reliability
from gazelens.ragged import Rows
from gazelens.saliency.metrics.reader_maps import ReaderMaps
from gazelens.stats.permutation import group_agreement_test, sparse_group_agreement_test


def scipy_tau(a, b):
    both = ~np.isnan(a + b)
    return stats.kendalltau(a[both], b[both]).statistic if both.sum() > 1 else np.nan


def maps_with_gaps(rng, readers, words):
    values = rng.poisson(1.5, (readers, words)) / 10
    return np.where(rng.random(values.shape) < 0.25, np.nan, values)


def reader_maps(texts):
    """From each item's readers and their maps."""
    return ReaderMaps.of_trials(
        Rows(np.array([maps.shape[1] for _, maps in texts])),
        np.repeat(np.arange(len(texts)), [len(item_readers) for item_readers, _ in texts]),
        np.concatenate([item_readers for item_readers, _ in texts]),
        np.concatenate([maps.ravel() for _, maps in texts]),
    )


# 500 words take several blocks, and 900 are sorted.
@pytest.mark.parametrize("words", [0, 1, 2, 5, 40, 500, 900])
def test_tau_is_scipy_s_with_ties_gaps_and_constant_readers(words):
    maps = maps_with_gaps(np.random.default_rng(words), 5, words)
    maps[3] = 2
    expected = [[scipy_tau(a, b) for b in maps] for a in maps]
    np.testing.assert_allclose(kendall.kendall_matrix(maps), expected, atol=1e-12)
    by_row = kendall.kendall_by_row(maps, maps[[1, 2, 0, 4, 4]])
    np.testing.assert_allclose(by_row, np.array(expected)[range(5), [1, 2, 0, 4, 4]], atol=1e-12)


def test_pairs_and_leave_one_out_are_those_of_a_plain_loop():
    rng = np.random.default_rng(1)
    designs = [([0, 1, 2, 3], 12), ([1, 3], 0), ([2], 9), ([0, 2, 3], 20), ([1, 3], 15)]
    texts = [
        (item_readers, maps_with_gaps(rng, len(item_readers), words))
        for item_readers, words in designs
    ]
    pairs, leave_one_out = np.full((len(texts), 5, 5), np.nan), np.full((len(texts), 5), np.nan)
    for item, (item_readers, maps) in enumerate(texts):
        for a, b in combinations(range(len(item_readers)), 2):
            pairs[item, [item_readers[a], item_readers[b]], [item_readers[b], item_readers[a]]] = (
                scipy_tau(maps[a], maps[b])
            )
        for a in range(len(item_readers) if len(item_readers) > 1 and maps.size else 0):
            others = np.ma.masked_invalid(np.delete(maps, a, 0)).mean(0).filled(np.nan)
            leave_one_out[item, item_readers[a]] = scipy_tau(maps[a], others.round(9))
    result = agreement.kendall_agreement(reader_maps(texts), 5)
    for tally, taus, axis in [
        (result.pairs.matrix(5), pairs, 0),
        (result.pairs_by_reader, pairs, (0, 2)),
        (result.pairs_by_item, pairs, (1, 2)),
        (result.leave_one_out_by_reader, leave_one_out, 0),
        (result.leave_one_out_by_item, leave_one_out, 1),
    ]:
        expected = np.ma.masked_invalid(taus).mean(axis).filled(np.nan)
        np.testing.assert_allclose(tally.mean, expected, atol=1e-12)


def crowd(seed, readers=600):
    """Readers who differ widely in how they follow the text, in two camps, with gaps.

    An item with few readers and high agreement would count too much if panels had no weights.
    """
    rng = np.random.default_rng(seed)
    attentiveness, camp = 2 * rng.random((readers, 1)), np.arange(readers) % 2
    texts = []
    for count, noise in ((readers, 1), (readers, 1), (readers // 2 + 1, 1), (150, 0.1)):
        item_readers = np.sort(rng.choice(readers, count, replace=False))
        signal = rng.normal(size=20) + rng.normal(size=(2, 20))[camp[item_readers]]
        values = np.round(
            attentiveness[item_readers] * signal + noise * rng.normal(size=(count, 20))
        )
        texts.append((item_readers, np.where(rng.random(values.shape) < 0.2, np.nan, values)))
    return reader_maps(texts)


@pytest.mark.parametrize("seed", range(3))
def test_panels_come_close_to_all_pairs(monkeypatch, seed):
    maps = crowd(seed)
    sampled = agreement.kendall_agreement(maps, 600)
    by_item = agreement.pairwise_by_item(maps, 600)
    monkeypatch.setattr(agreement, "ALL_PAIRS_LIMIT", 600)
    exact = agreement.kendall_agreement(maps, 600)

    def overall(result):
        return result.pairs_by_item.total.sum() / result.pairs_by_item.count.sum()

    assert sampled.comparisons < exact.comparisons / 4
    assert overall(sampled) == pytest.approx(overall(exact), abs=0.003)
    assert sampled.pairs_by_item.mean[3] == exact.pairs_by_item.mean[3]
    errors = sampled.pairs_by_reader.mean - exact.pairs_by_reader.mean
    assert np.sqrt(np.mean(errors**2)) < 0.02
    np.testing.assert_array_equal(by_item.total, sampled.pairs_by_item.total)
    np.testing.assert_array_equal(
        sampled.leave_one_out_by_reader.total, exact.leave_one_out_by_reader.total
    )


@pytest.mark.parametrize("readers", [2, 7, 12])
def test_split_half_recovers_a_known_reliability(readers):
    rng = np.random.default_rng(2)
    maps = rng.normal(size=20_000) + 2 * rng.normal(size=(readers, 20_000))
    halves = reliability.split_half([reader_maps([(range(readers), maps)])], np.arange(readers))
    assert reliability.spearman_brown(halves) == pytest.approx(1 / (1 + 4 / readers), abs=0.02)


def test_reliability_is_undefined_for_one_reader_or_opposed_ones():
    alone = reader_maps([([0], np.arange(5.0)[None])])
    assert np.isnan(reliability.split_half([alone], np.arange(1)))
    two = reader_maps([([0, 1], np.array([[1.0, 2, 3], [3, 2, 1]]))])
    opposed = reliability.split_half([two], np.arange(2))
    assert opposed == pytest.approx(-1)
    assert np.isnan(reliability.spearman_brown(opposed))


@pytest.mark.parametrize(("sizes", "tolerance"), [((5, 6), 1e-12), ((8, 9), 0.03)])
def test_the_group_test_is_scipy_s_permutation_of_readers(sizes, tolerance):
    readers = np.arange(sum(sizes))
    taus = np.random.default_rng(3).random((len(readers), len(readers)))
    taus += taus.T
    taus[readers, readers] = taus[0, 1] = taus[1, 0] = np.nan

    def within_minus_between(a, b):
        within = np.concatenate([taus[np.ix_(group, group)].ravel() for group in (a, b)])
        return np.nanmean(within) - np.nanmean(taus[np.ix_(a, b)])

    expected = stats.permutation_test(
        np.split(readers, sizes[:1]), within_minus_between, alternative="greater", rng=0
    )
    within, between, p = group_agreement_test(taus, readers < sizes[0])
    assert within - between == pytest.approx(expected.statistic)
    assert p == pytest.approx(expected.pvalue, abs=tolerance)
    listed = np.nonzero(np.triu(~np.isnan(taus)))
    sparse = sparse_group_agreement_test(*listed, taus[listed], readers < sizes[0])
    assert sparse == pytest.approx((within, between, p))


def test_groups_that_share_no_item_are_not_tested():
    first = np.arange(10) < 5
    taus = np.where(first[:, None] == first, 0.5, np.nan)
    within, between, p = group_agreement_test(taus, first)
    assert within == 0.5 and np.isnan([between, p]).all()
