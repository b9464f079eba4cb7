"""Fixations from raw gaze samples.

Speeds belong to the steps between samples, and a fixation holds both ends of each slow step.
At a low rate, where a saccade falls between two samples, no sample is then lost to it.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from gazelens.arrays import Floats, Ints
from gazelens.gaze import detectors
from gazelens.gaze.detectors import MIN_SACCADE, Range
from gazelens.gaze.trials import OFF_TEXT, Fixations, Samples

TYPICAL_SACCADE = 25.0  # ms, in reading
FINE_INTERVAL = 5.0  # ms between samples, up to which a saccade's course is seen
MERGE_TIME, MERGE_DEGREES = 75.0, 0.5  # how close the pieces of one fixation are


class Detection(BaseModel):
    """How samples become fixations."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    method: Literal["ivt", "idt", "adaptive"] = Field(
        default="ivt",
        title="Fixation detection",
        description="ivt: a fixed velocity threshold. idt: a limit on dispersion. "
        "adaptive: a velocity threshold that follows the noise, for 200 Hz and more.",
    )
    pixels_per_degree: float | None = Field(
        default=None,
        gt=0,
        title="Pixels per degree",
        description="Of visual angle: 0.0175 × viewing distance × screen width in pixels ÷ "
        "screen width. Every threshold depends on it. By default, what the file says.",
    )
    velocity_threshold: float = Field(
        default=30.0,
        gt=0,
        title="Velocity threshold (degrees a second)",
        description="For ivt: slower gaze is a fixation.",
    )
    dispersion_threshold: float = Field(
        default=1.0,
        gt=0,
        title="Dispersion threshold (degrees)",
        description="For idt: the most that a fixation's width and height may add up to.",
    )
    min_duration: float = Field(
        default=60.0,
        ge=0,
        title="Shortest fixation (ms)",
        description="Anything shorter is not a fixation.",
    )
    max_gap: float = Field(
        default=75.0,
        ge=0,
        title="Longest gap (ms)",
        description="A longer loss of the eye, such as a blink, ends a fixation.",
    )


@dataclass(frozen=True, eq=False)
class _Trace:
    """The samples in which the eye was seen, one for each moment."""

    time: Floats
    degrees: Floats  # (n, 2)
    pupil: Floats
    interval: float  # ms between samples
    stretches: list[Range]  # of two samples or more, between long gaps


def pixels_per_degree(pixels: float, width: float, distance: float) -> float | None:
    """Pixels per degree of visual angle at the screen's middle, or None if implausible.

    `pixels` span `width`, which has the unit of the viewing distance.
    """
    if not (pixels > 0 and width > 0 and distance > 0):
        return None
    return plausible_scale(2 * math.tan(math.radians(0.5)) * distance * pixels / width)


def plausible_scale(pixels_per_degree: float) -> float | None:
    """The value itself, or None where a file's geometry was left at zero or is in mixed units."""
    return pixels_per_degree if 5 < pixels_per_degree < 500 else None


def detect_fixations(samples: Samples, settings: Detection) -> Fixations:
    """Fixations at the mean of their samples, on no word yet. Each holds two samples or more.

    As on an EyeLink, a duration is the last time minus the first plus one sampling interval.
    If y is lost throughout, as after a horizontal calibration, x alone decides.
    """
    scale = settings.pixels_per_degree
    if scale is None:
        raise ValueError("detection needs the pixels per degree")
    x_only = not np.isfinite(samples.y).any()
    trace = _trace(samples, x_only, scale, settings.max_gap)
    detect = {"ivt": _by_velocity, "idt": _by_dispersion, "adaptive": _by_noise}[settings.method]
    ranges = detect(trace, settings) if trace.stretches else []
    start, end = np.array(ranges, dtype=int).reshape(-1, 2).T
    duration = trace.time[end - 1] - trace.time[start] + trace.interval
    # A saccade is never negative: a late sample must not make fixations overlap.
    duration[:-1] = np.minimum(duration[:-1], np.diff(trace.time[start]))
    long_enough = duration >= settings.min_duration - 1e-6
    start, end = start[long_enough], end[long_enough]
    x, y = (_means(axis, start, end) * scale for axis in trace.degrees.T)
    return Fixations(
        duration=duration[long_enough],
        offset=np.full(len(start), OFF_TEXT, dtype=np.int32),
        onset=trace.time[start],
        x=x,
        y=np.full(len(start), np.nan) if x_only else y,
        pupil=None if samples.pupil is None else _means(trace.pupil, start, end),
    )


def _means(values: Floats, start: Ints, end: Ints) -> Floats:
    """The mean of the finite values in each range; NaN if it has none."""
    known = np.isfinite(values)
    totals = np.concatenate([[0], np.cumsum(np.where(known, values, 0))])
    counts = np.concatenate([[0], np.cumsum(known)])
    with np.errstate(invalid="ignore"):
        means: Floats = (totals[end] - totals[start]) / (counts[end] - counts[start])
    return means


def _trace(samples: Samples, x_only: bool, pixels_per_degree: float, max_gap: float) -> _Trace:
    """Samples that share a timestamp are averaged; lost ones are left out."""
    x = samples.x
    y = np.zeros(len(samples)) if x_only else samples.y
    pupil = np.full(len(samples), np.nan) if samples.pupil is None else samples.pupil
    timestamps = np.unique(samples.time[np.isfinite(samples.time)]).astype(float)
    seen = np.flatnonzero(np.isfinite(samples.time) & np.isfinite(x) & np.isfinite(y))
    seen = seen[np.argsort(samples.time[seen], kind="stable")]
    time, first, counts = np.unique(samples.time[seen], return_index=True, return_counts=True)
    x, y, pupil = (
        _means(column[seen].astype(float), first, first + counts) for column in (x, y, pupil)
    )
    interval = _sampling_interval(np.diff(timestamps))
    gaps = np.diff(time) - interval > max(max_gap, interval / 2)
    edges = [0, *(np.flatnonzero(gaps) + 1).tolist(), len(time)]
    stretches = [(start, end) for start, end in pairwise(edges) if end - start > 1]
    degrees = np.column_stack([x, y]) / pixels_per_degree
    return _Trace(time.astype(float), degrees, pupil, interval, stretches)


def _sampling_interval(steps: Floats) -> float:
    """The mean step without the gaps. A median would turn 3, 3 and 4 ms into 3."""
    if not len(steps):
        return 0.0
    return float(steps[steps <= 1.6 * np.quantile(steps, 0.75)].mean())


def _speeds(trace: _Trace, window: float) -> Floats:
    """Degrees a second from each sample to the next, NaN where none follows.

    The slope of a line fitted over `window` ms, as a Savitzky-Golay filter of order 2 gives.
    """
    half = int(np.clip(round(window / 2 / trace.interval), 1, 50))
    weights = np.cumsum(np.arange(half - 0.5, -half + 1, -1))  # the fit, as weights on steps

    def smooth(steps: Floats) -> Floats:
        return np.convolve(steps, weights)[half - 1 : half - 1 + len(steps)]

    speeds = np.full(len(trace.time), np.nan)
    for start, end in trace.stretches:
        # A saccade does not take longer because the samples are far between.
        dt = np.minimum(np.diff(trace.time[start:end]), TYPICAL_SACCADE)
        dx, dy = np.diff(trace.degrees[start:end], axis=0).T
        speeds[start : end - 1] = 1000 * np.hypot(smooth(dx), smooth(dy)) / smooth(dt)
    return speeds


def _samples_of(steps: list[Range]) -> list[Range]:
    """The samples at both ends of each run of steps."""
    return [(start, end + 1) for start, end in steps]


def _by_velocity(trace: _Trace, settings: Detection) -> list[Range]:
    slow_steps = detectors.ivt(_speeds(trace, MIN_SACCADE), settings.velocity_threshold)
    return _merge_pieces(_samples_of(slow_steps), trace)


def _by_dispersion(trace: _Trace, settings: Detection) -> list[Range]:
    """A saccade within the threshold goes unseen."""
    # I-DT uses up the sample that ends a fixation. Where samples are few, each is passed twice,
    # so that the next fixation can still start with it.
    copies = 1 if trace.interval <= FINE_INTERVAL else 2
    min_samples = max(round(settings.min_duration / trace.interval), 2)
    window, threshold = copies * (min_samples - 1) + 1, settings.dispersion_threshold
    pieces = []
    for stretch_start, stretch_end in trace.stretches:
        points = trace.degrees[stretch_start:stretch_end].repeat(copies, axis=0)
        for first_point, end_point in detectors.idt(points, window, threshold):
            start = stretch_start + first_point // copies
            end = stretch_start + (end_point - 1) // copies + 1
            if np.ptp(trace.degrees[start:end], axis=0).sum() >= threshold:
                end -= 1  # the sample that ended it is no part of it
            if end - start > 1:
                pieces.append((start, end))
    # A window that opens on the tail of a saccade is nearly at the threshold, and closes too early.
    return _merge_pieces(pieces, trace)


def _by_noise(trace: _Trace, settings: Detection) -> list[Range]:
    """Below 200 Hz a saccade has no course to follow, and the threshold for its peak is all."""
    speeds = _speeds(trace, 2 * MIN_SACCADE)
    peak, onset = detectors.adaptive_thresholds(speeds, trace.interval)
    moving = np.isnan(speeds) | (speeds > peak)
    if trace.interval <= FINE_INTERVAL:
        for start, end in trace.stretches:
            steps = slice(start, end - 1)
            moving[steps] = detectors.adaptive_saccades(speeds[steps], peak, onset, trace.interval)
    return _samples_of(detectors.runs(~moving))


def _merge_pieces(pieces: list[Range], trace: _Trace) -> list[Range]:
    """Joins the pieces of a fixation that noise has cut: those close in time and place."""
    stretch_starts = np.array([start for start, _ in trace.stretches])
    merged = pieces[:1]
    for start, end in pieces[1:]:
        previous_start, previous_end = merged[-1]
        previous_centre = trace.degrees[previous_start:previous_end].mean(axis=0)
        distance = np.hypot(*(trace.degrees[start:end].mean(axis=0) - previous_centre))
        gap = trace.time[start] - trace.time[previous_end - 1] - trace.interval
        previous_stretch, stretch = np.searchsorted(
            stretch_starts, [previous_start, start], side="right"
        )
        if stretch == previous_stretch and gap <= MERGE_TIME and distance < MERGE_DEGREES:
            merged[-1] = previous_start, end
        else:
            merged.append((start, end))
    return merged
