import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import jensenshannon

from gazelens.ragged import Rows
from gazelens.saliency.metrics.likeness import REASONS, Gap, Pair, Scoring
from gazelens.saliency.metrics.reader_maps import ReaderMaps

value = st.sampled_from([0.0, 0.0, 1.0, 2.0, 0.1, 7.5, 300.0, np.nan])
corpora = st.lists(
    st.lists(st.tuples(value, value, value, value), max_size=14), min_size=1, max_size=5
)


def columns(corpus):
    flat = np.array([word for text in corpus for word in text]).reshape(-1, 4)
    return Rows(np.array([len(text) for text in corpus])), *flat.T


def shared(text):
    words = np.array(text).reshape(-1, 4)
    return words[~np.isnan(words[:, :2]).any(axis=1)].T


@given(corpora, st.sampled_from([0, 0.01]), st.booleans())
def test_distances_equal_scipy_s(corpus, smoothing, min_max):
    rows, first, gaze, *_ = columns(corpus)
    pair = Pair(rows, first, gaze, min_max)
    found = zip(
        corpus, pair.saliency_distance(smoothing).values, pair.jensen_shannon().values, strict=True
    )
    for text, sd, js in found:
        a, b, *_ = shared(text)
        if min_max and len(a):
            a = a - a.min() if np.ptp(a) else np.ones(len(a))
        if len(a) < 2 or not a.any() or not b.any():
            assert np.isnan([sd, js]).all()
            continue
        p, q = a / a.sum(), b / b.sum()
        assert js == pytest.approx(np.nan_to_num(jensenshannon(p, q)) ** 2, abs=1e-12)
        q = (1 - smoothing) * q + smoothing / len(q)
        if not min_max:
            p = (1 - smoothing) * p + smoothing / len(p)
        expected = stats.entropy(p, q) if q.all() else np.nan
        assert sd == pytest.approx(expected, nan_ok=True, abs=1e-12)


@given(corpora, st.sampled_from([0, 0.001, 0.01, 0.5]))
def test_a_map_is_at_exactly_0_from_itself(corpus, smoothing):
    rows, values, *_ = columns(corpus)
    pair = Pair(rows, values, values)
    for found in (pair.saliency_distance(smoothing).values, pair.jensen_shannon().values):
        assert set(found[~np.isnan(found)]) <= {0.0}
    assert not np.nan_to_num(pair.difference()).any()


@given(corpora)
def test_swapping_the_maps_keeps_jensen_shannon_and_negates_the_difference(corpus):
    rows, first, second, *_ = columns(corpus)
    there, back = Pair(rows, first, second), Pair(rows, second, first)
    np.testing.assert_allclose(there.jensen_shannon().values, back.jensen_shannon().values)
    np.testing.assert_allclose(there.difference(), -back.difference())


@given(corpora)
def test_spearman_equals_scipy_s(corpus):
    rows, first, gaze, *_ = columns(corpus)
    for text, actual in zip(corpus, Pair(rows, first, gaze).spearman().values, strict=True):
        a, b, *_ = shared(text)
        defined = len(a) >= 3 and np.ptp(a) and np.ptp(b)
        assert actual == pytest.approx(
            stats.spearmanr(a, b)[0] if defined else np.nan, nan_ok=True, abs=1e-12
        )


@given(st.integers(0, 10**6), st.lists(st.integers(8, 30), min_size=1, max_size=4))
def test_partial_correlation_equals_the_inverse_of_the_correlation_matrix(seed, lengths):
    rows = Rows(np.array(lengths))
    maps = np.random.default_rng(seed).integers(0, 20, (4, sum(lengths))).astype(float)
    for row, actual in enumerate(Pair(rows, maps[0], maps[1]).partial(maps[2:]).values):
        precision = np.linalg.inv(
            stats.spearmanr([rows.part(values, row) for values in maps], axis=1)[0]
        )
        assert actual == pytest.approx(
            -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
        )


def test_undefined_values_come_with_their_reason():
    rows = Rows(np.array([8, 3, 8]))
    length, gaze = np.arange(19.0), np.random.default_rng(0).random(19)
    gaze[11:] = np.nan
    found = Pair(rows, length, gaze).partial([length, 2 * length])
    assert list(found.gaps) == [Gap.EXPLAINED, Gap.FEW_WORDS, Gap.NO_WORDS]
    assert found.left_out()[REASONS[Gap.FEW_WORDS]] == 1
    assert Pair(rows, np.ones(19), gaze).spearman().gaps[0] == Gap.CONSTANT


def test_negated_frequency_keeps_its_order_in_the_distance():
    pair = Pair(Rows(np.array([3])), np.array([-7.0, -5, -1]), np.array([0.0, 1, 3]))
    assert pair.jensen_shannon().values[0] == pytest.approx(0)


def test_readers_count_once_and_are_compared_with_the_others():
    trials = np.array([[1, 0, 4, 2], [3, 2, 0, 2], [0, 5, 1, np.nan], [6, 1, 1, 3.0]])
    items = Rows(np.array([2, 4]))  # nobody read the first item
    maps = ReaderMaps.of_trials(items, np.ones(4, int), np.array([0, 0, 1, 2]), trials.ravel())
    readers = np.array([trials[:2].mean(axis=0), trials[2], trials[3]])
    np.testing.assert_allclose(maps.mean(), [np.nan, np.nan, *np.nanmean(readers, axis=0)])
    correlations = []
    for number, reader in enumerate(readers):
        others = np.nanmean(np.delete(readers, number, axis=0), axis=0)
        correlations.append(stats.spearmanr(reader, others, nan_policy="omit").statistic)
    agreement = maps.agreement(Scoring("spearman"))
    np.testing.assert_allclose(agreement.values, [np.nan, np.mean(correlations)])
