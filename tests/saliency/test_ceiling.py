"""The ceiling against simulated readers whose true map is known."""

from functools import cache

import numpy as np
import pytest

from gazelens.ragged import Rows
from gazelens.saliency.metrics.ceiling import SplitHalves, noise_ceiling, split_halves
from gazelens.saliency.metrics.likeness import METRICS, Gap, Scoring
from gazelens.saliency.metrics.reader_maps import ReaderMaps


def simulated(readers, words, texts, kind="counts", seed=0):
    """Readers' maps, the true map, and the controls. `readers` are the numbers to draw from."""
    rng, rows = np.random.default_rng(seed), Rows(np.full(texts, words))
    length = rng.integers(1, 12, texts * words).astype(float)
    rarity = length + rng.normal(0, 2, len(length))
    rate = np.exp(-0.7 + 0.12 * length + rng.normal(0, 0.35, len(length)))
    if kind == "sparse":
        rate = 0.4 * rate
    if kind == "noise":
        rate = np.full(len(rate), 2.0)
    counts = rng.choice(readers, texts)
    item = np.repeat(np.arange(texts), counts)
    reader = np.concatenate([np.arange(count) for count in counts])
    values = rng.poisson(rate[rows.picking(item)[1]]).astype(float)
    if kind == "durations":
        values = np.where(values > 0, rng.gamma(8, 25, len(values)), 0.0)
        rate = 1 - np.exp(-rate)
    return ReaderMaps(rows, item, reader, values), rate, [length, rarity]


def ceiling_of(maps, scoring, splits=4):
    halves = split_halves(maps, scoring, splits)
    return noise_ceiling(halves, scoring.metric, np.arange(len(maps.items)))


def scoring_of(metric, controls):
    return Scoring(metric, controls=controls if metric == "partial" else ())


@pytest.mark.parametrize("kind", ["counts", "sparse", "durations"])
@pytest.mark.parametrize(
    ("readers", "words", "texts"),
    [([2], 100, 300), ([3], 100, 200), ([12], 16, 600), ([46], 150, 24), (range(2, 21), 80, 150)],
)
def test_it_is_what_the_true_map_scores(kind, readers, words, texts):
    maps, true, controls = simulated(readers, words, texts, kind)
    for metric in METRICS:
        scoring = scoring_of(metric, controls)
        scores, ceiling = scoring.score(maps.items, true, maps.mean()), ceiling_of(maps, scoring)
        if METRICS[metric].is_distance:
            assert ceiling.estimate.mean == pytest.approx(scores.mean(), rel=0.1), metric
        else:
            error = 0.04 if metric == "partial" else 0.025
            assert ceiling.estimate.mean == pytest.approx(scores.mean(), abs=error), metric
        # With two or three readers, the ceiling is close to a uniform map, so shares are rough.
        error = 0.1 if max(readers) > 3 else 0.25
        assert ceiling.share(scores.values) == pytest.approx(1, abs=error), metric
        one_reader = maps.agreement(scoring).mean()
        assert METRICS[metric].direction * (ceiling.estimate.mean - one_reader) > 0


@pytest.mark.parametrize("texts", [5, 12, 100])
@pytest.mark.parametrize("metric", METRICS)
def test_the_band_covers_the_true_map_s_score(metric, texts):
    """Samples of texts from one large corpus, whose mean stands for the truth."""
    maps, true, controls = simulated([6], 40, 6000)
    scoring = scoring_of(metric, controls)
    truth, whole = scoring.score(maps.items, true, maps.mean()).mean(), population(metric)
    rng, covered = np.random.default_rng(texts), 0
    for _ in range(300):
        sample = np.isin(np.arange(6000), rng.choice(6000, texts, replace=False))
        halves = whole.among(sample, Gap.ELSEWHERE)
        estimate = noise_ceiling(halves, metric, np.arange(6000)).estimate
        covered += estimate.low <= truth <= estimate.high
    assert covered / 300 >= 0.93


@cache
def population(metric):
    maps, _, controls = simulated([6], 40, 6000)
    return split_halves(maps, scoring_of(metric, controls), 4)


@pytest.mark.parametrize("metric", METRICS)
def test_readers_who_share_nothing_give_no_shares(metric):
    maps, _, controls = simulated([8], 30, 60, "noise")
    ceiling = ceiling_of(maps, scoring_of(metric, controls))
    assert np.isnan(ceiling.share(np.full(60, 0.01)))


@pytest.mark.parametrize("metric", METRICS)
def test_identical_readers_leave_nothing_out_of_reach(metric):
    maps, true, controls = simulated([4], 30, 10)
    same = ReaderMaps(maps.items, maps.item, maps.reader, true[maps.items.picking(maps.item)[1]])
    estimate = ceiling_of(same, scoring_of(metric, controls)).estimate
    assert estimate.mean == pytest.approx(0 if METRICS[metric].is_distance else 1, abs=1e-9)


def test_one_reader_and_the_thesis_s_scaling_have_no_ceiling():
    alone = ceiling_of(simulated([1], 20, 6)[0], Scoring("spearman"))
    assert not alone.estimate.defined and set(alone.halves.agreement.gaps) == {Gap.ONE_READER}
    scaled = ceiling_of(simulated([5], 20, 6)[0], Scoring("sd", min_max=True))
    assert not scaled.estimate.defined and set(scaled.halves.agreement.gaps) == {Gap.MIN_MAX}


def test_parts_join_to_the_whole():
    maps, *_ = simulated(range(1, 9), 12, 9)
    parts = []
    for first in (0, 3, 6):
        in_part = (maps.item >= first) & (maps.item < first + 3)
        values = maps.values[in_part[maps.rows.row]]
        part = ReaderMaps(
            Rows(np.full(3, 12)), maps.item[in_part] - first, maps.reader[in_part], values
        )
        parts.append(split_halves(part, Scoring("sd"), 4))
    whole, joined = split_halves(maps, Scoring("sd"), 4), SplitHalves.joined(parts)
    np.testing.assert_allclose(joined.agreement.values, whole.agreement.values)
    np.testing.assert_allclose(joined.chance, whole.chance)
