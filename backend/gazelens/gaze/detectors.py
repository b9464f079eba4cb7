"""The published algorithms that tell fixations from saccades, on plain arrays.

Speeds are in degrees a second, positions in degrees, and times in ms.
"""

import numpy as np

from gazelens.arrays import Floats, Mask

MIN_SACCADE, MIN_FIXATION = 10.0, 40.0  # ms, as in Nyström and Holmqvist (2010)
# From Nyström and Holmqvist's 100, the small saccades of reading would pass for noise and drive
# the threshold up until none is found.
INITIAL_PEAK_THRESHOLD = 30.0

Range = tuple[int, int]  # of indices, the end exclusive


def runs(mask: Mask) -> list[Range]:
    """The stretches of consecutive True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [(start, end) for start, end in edges.reshape(-1, 2).tolist()]


def ivt(speeds: Floats, threshold: float) -> list[Range]:
    """I-VT (Salvucci and Goldberg 2000): the runs of speeds below the threshold. NaN ends one."""
    return runs(speeds < threshold)


def idt(points: Floats, window: int, threshold: float) -> list[Range]:
    """I-DT (Salvucci and Goldberg 2000) on (samples, 2), without NaN.

    A fixation starts with the first `window` samples whose dispersion, width plus height, is within
    the threshold. It grows until the dispersion reaches the threshold, and includes the sample
    that makes it do so. The search goes on after that sample.
    """
    from scipy.ndimage import maximum_filter1d, minimum_filter1d  # slow to import

    if len(points) < window:
        return []
    origin = -(window // 2)  # so that each window starts at its index
    highest = maximum_filter1d(points, window, axis=0, origin=origin)
    lowest = minimum_filter1d(points, window, axis=0, origin=origin)
    dispersions = (highest - lowest).sum(axis=1)[: len(points) - window + 1]
    possible_starts = np.flatnonzero(dispersions <= threshold)
    fixations, index = [], 0
    while index < len(possible_starts):
        start = int(possible_starts[index])
        end = start + _grown_length(points[start:], window, threshold)
        fixations.append((start, end))
        index = int(np.searchsorted(possible_starts, end))
    return fixations


def _grown_length(points: Floats, window: int, threshold: float) -> int:
    """How many points, at least `window`, it takes to reach the threshold; all if none does."""
    lookahead = 4 * window  # doubled as needed, so the work is linear in the fixation's length
    while True:
        ahead = points[:lookahead]
        dispersions = (np.maximum.accumulate(ahead) - np.minimum.accumulate(ahead)).sum(axis=1)
        reached = np.flatnonzero(dispersions[window - 1 :] >= threshold)
        if len(reached):
            return window + int(reached[0])
        if lookahead >= len(points):
            return len(points)
        lookahead *= 2


def adaptive_thresholds(speeds: Floats, interval: float) -> tuple[float, float]:
    """Nyström and Holmqvist's (2010) thresholds for a saccade's peak and for its onset.

    They lie 6 and 3 standard deviations above the mean speed in fixations, and are found by
    iteration. `interval` is the time between samples.
    """
    peak = onset = INITIAL_PEAK_THRESHOLD
    margin = round(MIN_SACCADE / 3 / interval)  # the flanks of saccades are no noise
    for _ in range(100):
        in_fixations = [
            speeds[start + margin : end - margin]
            for start, end in runs(speeds < peak)
            if (end - start) * interval >= MIN_FIXATION
        ]
        if not in_fixations:
            peak = onset = 2 * peak
            continue
        noise = np.concatenate(in_fixations)
        sd = max(float(noise.std()), 1.0)  # filtered data may have none
        previous_peak = peak
        peak, onset = noise.mean() + 6 * sd, noise.mean() + 3 * sd
        if abs(peak - previous_peak) < 1:
            break
    return peak, onset


def adaptive_saccades(
    speeds: Floats, peak_threshold: float, onset_threshold: float, interval: float
) -> Mask:
    """Which speeds, none NaN, belong to a saccade or its glissade (Nyström and Holmqvist 2010).

    Each peak is widened to the nearest local minima below the onset and offset thresholds.
    """
    in_saccade = np.zeros(len(speeds), dtype=bool)
    window, end = round(MIN_FIXATION / interval), 0
    for peak_start, peak_end in runs(speeds > peak_threshold):
        if peak_end <= end:
            continue
        first = _local_minimum(speeds, peak_start, -1, onset_threshold)
        before = speeds[max(first - window, 0) : first + 1]
        local_noise = min(before.mean() + 3 * before.std(), peak_threshold)
        offset_threshold = 0.7 * onset_threshold + 0.3 * local_noise
        last = _local_minimum(speeds, peak_end - 1, 1, offset_threshold)
        if (last - first) * interval < MIN_SACCADE:
            continue
        glissade = np.flatnonzero(speeds[last : last + window] > offset_threshold)
        if glissade.size:
            last = _local_minimum(speeds, last + int(glissade[-1]), 1, offset_threshold)
        # The minima are still fixation, unless the data ended before one came.
        start = first + 1 if speeds[first] < onset_threshold else first
        end = last + 1 if speeds[last] >= offset_threshold else last
        in_saccade[start:end] = True
    return in_saccade


def _local_minimum(speeds: Floats, index: int, step: int, below: float) -> int:
    """The first one under a threshold, going one way from an index; else the end of the data."""
    while 0 <= index + step < len(speeds) and (
        speeds[index] >= below or speeds[index + step] < speeds[index]
    ):
        index += step
    return index
