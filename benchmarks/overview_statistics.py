"""The overview's four metrics for every text, beside a loop over texts that calls SciPy."""

import statistics
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import stats
from scipy.spatial.distance import jensenshannon

from gazelens.arrays import Floats
from gazelens.saliency.choices import Choices
from gazelens.saliency.comparison import likeness
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.metrics.likeness import DEFAULT_SMOOTHING, METRICS, MIN_WORDS
from gazelens.store.database import Store

ROUNDS = 3


def _partial(first: Floats, gaze: Floats, controls: Sequence[Floats]) -> float:
    design = np.column_stack([np.ones(len(first)), *map(stats.rankdata, controls)])
    ranks = np.column_stack([stats.rankdata(first), stats.rankdata(gaze)])
    residuals = ranks - design @ np.linalg.lstsq(design, ranks)[0]
    if residuals.std(axis=0).min() > 1e-9:
        return float(stats.pearsonr(*residuals.T).statistic)
    return np.nan


def _one_text(metric: str, first: Floats, gaze: Floats, *controls: Floats) -> float:
    if len(first) < MIN_WORDS[metric]:
        return np.nan
    if metric == "spearman":
        return float(stats.spearmanr(first, gaze).statistic)
    if metric == "partial":
        return _partial(first, gaze, controls)
    p, q = first / first.sum(), gaze / gaze.sum()
    if metric == "js":
        return float(jensenshannon(p, q) ** 2)
    smoothed = ((1 - DEFAULT_SMOOTHING) * values + DEFAULT_SMOOTHING / len(q) for values in (p, q))
    return float(stats.entropy(*smoothed))


def _timed(compute: Callable[[], Floats]) -> tuple[float, Floats]:
    start = time.process_time()
    values = compute()
    return time.process_time() - start, values


def compare_with_scipy(store: Store, name: str) -> None:
    """Prints the CPU seconds of each metric on a corpus's default run and gaze, and checks that the
    values are equal. Both start from the maps in memory, and neither resamples."""
    with store.read() as session, warnings.catch_warnings(action="ignore"):
        maps, choices = Maps(session, open_corpus(session, name)), Choices.model_validate({})
        run, gaze = choices.subject(maps), choices.reference(maps)
        assert run
        flat = (run.importance, gaze.values, *maps.controls)
        texts = [[maps.rows.part(values, row) for values in flat] for row in range(len(maps.rows))]

        def measure(metric: str, round_number: int) -> tuple[float, float]:
            # Under a source of another name, so that the cache cannot answer.
            first = replace(run, source=run.source.qualified(layer=round_number))
            gazelens_seconds, actual = _timed(
                lambda: likeness(maps, first, gaze, metric, choices).values
            )
            scipy_seconds, expected = _timed(
                lambda: np.array([_one_text(metric, *text) for text in texts])
            )
            np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9)
            return gazelens_seconds, scipy_seconds

        print(f"\nA run against gaze on {len(texts):,} texts: CPU seconds, with equal values")
        totals = np.zeros(2)
        for metric in METRICS:
            rounds = [measure(metric, number) for number in range(ROUNDS)]
            times = [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]
            totals += times
            _print(metric, *times)
        _print("all four", *totals)


def _print(label: str, gazelens_seconds: float, scipy_seconds: float) -> None:
    ratio = "too quick to time"
    if gazelens_seconds:
        ratio = f"{scipy_seconds / gazelens_seconds:.0f} times as fast"
    times = f"Gazelens {gazelens_seconds:8.4f}   SciPy {scipy_seconds:8.3f}"
    print(f"{label:12}{times}   {ratio}", flush=True)
