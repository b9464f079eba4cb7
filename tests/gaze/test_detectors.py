"""Our I-VT and I-DT against those of pymovements."""

from dataclasses import asdict

import numpy as np
import pytest
from pymovements.events import detection as pymovements

from gazelens.gaze import detectors
from gazelens.gaze.detection import Detection, detect_fixations
from gazelens.gaze.trials import Samples


def ranges_of(events):
    return [(first, last + 1) for first, last in events.frame.select("onset", "offset").rows()]


def oracle_ivt(speeds, threshold):
    velocities = np.column_stack([speeds, np.zeros(len(speeds))])
    return ranges_of(pymovements.ivt(velocities, minimum_duration=0, velocity_threshold=threshold))


def oracle_idt(points, window, threshold):
    events = pymovements.idt(points, minimum_duration=window, dispersion_threshold=threshold)
    return ranges_of(events)


def test_ivt_on_speeds_with_gaps_and_ties():
    for seed in range(200):
        rng = np.random.default_rng(seed)
        speeds = rng.choice([0, 10, 29.9, 30, 200, np.nan], rng.integers(1, 60))
        assert detectors.ivt(speeds, 30) == oracle_ivt(speeds, 30), seed


def test_idt_on_a_grid_where_dispersions_often_equal_the_threshold():
    for seed in range(300):
        rng = np.random.default_rng(seed)
        steps = rng.choice([-1.0, 0, 1, 9], (rng.integers(2, 120), 2), p=[0.1, 0.78, 0.1, 0.02])
        arguments = steps.cumsum(axis=0), int(rng.integers(2, 12)), int(rng.integers(1, 5))
        assert detectors.idt(*arguments) == oracle_idt(*arguments), seed


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([0, 0], []),
        ([0, 0, 0], [(0, 3)]),
        ([0] * 500, [(0, 500)]),
        ([0, 5, 10, 15], []),
        ([0, 0, 0, 5], [(0, 4)]),
        ([0] * 12 + [5] * 4, [(0, 13), (13, 16)]),
        ([0, 1, 0, 0, 0], [(0, 3)]),
    ],
    ids=["short", "one window", "still", "moving", "last moves", "two", "at the threshold"],
)
def test_idt_at_the_edges(x, expected):
    points = np.column_stack([x, np.zeros(len(x))])
    assert detectors.idt(points, 3, 1) == oracle_idt(points, 3, 1) == expected


def recording(rng):
    """Two seconds of noisy fixations and saccades, with blinks, lost samples and a rough clock."""
    interval = 1000 / rng.choice([30, 60, 120, 250, 500, 1000])
    time = np.arange(0, 2000, interval)
    time += rng.uniform(0, interval / 4, len(time))
    corners = np.column_stack([np.full(12, 25), rng.uniform(40, 400, 12)]).ravel().cumsum()
    targets = rng.normal(0, [60, 15], (12, 2)).cumsum(axis=0).repeat(2, axis=0)
    noise = rng.choice([0, 0.3, 2, 6])
    x, y = (np.interp(time, corners, axis) + rng.normal(0, noise, len(time)) for axis in targets.T)
    if rng.random() < 0.5:
        x, y = x.round(), y.round()
    for start in rng.uniform(0, 2000, rng.integers(4)):
        x[(time >= start) & (time < start + rng.choice([20, 150]))] = np.nan
    x[rng.random(len(time)) < 0.02] = np.nan
    return Samples(time, x, y)


@pytest.mark.parametrize("method", ["ivt", "idt"])
def test_whole_recordings_give_the_same_fixations(method, monkeypatch):
    def detect_all():
        results = []
        for seed in range(100):
            rng = np.random.default_rng(seed)
            min_duration = rng.choice([0, 60, 100])
            settings = Detection(method=method, pixels_per_degree=32, min_duration=min_duration)
            results.append(asdict(detect_fixations(recording(rng), settings)))
        return results

    results = detect_all()
    assert sum(len(fixations["duration"]) for fixations in results) > 500
    monkeypatch.setattr(detectors, "ivt", oracle_ivt)
    monkeypatch.setattr(detectors, "idt", oracle_idt)
    np.testing.assert_equal(results, detect_all())
