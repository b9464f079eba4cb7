"""The fundamental frequency of speech, by YIN (de Cheveigné and Kawahara 2002)."""

import numpy as np

from gazelens.arrays import Floats

LOWEST_HZ, HIGHEST_HZ = 60, 600
_WINDOW_SECONDS = 0.025
# YIN's absolute threshold: the first trough below it is the period, rather than a multiple.
_THRESHOLD = 0.15
_MAX_VOICED_APERIODICITY = 0.3


def frame_length(rate: int) -> int:
    """The samples that one estimate needs: the window and the longest period."""
    return round(_WINDOW_SECONDS * rate) + rate // LOWEST_HZ + 2


def fundamental(frames: Floats, rate: int) -> Floats:
    """In hertz for each row of (frames, `frame_length`); NaN where it is not voiced."""
    difference = _difference_function(frames, round(_WINDOW_SECONDS * rate))
    lags = np.arange(1, difference.shape[1] + 1)
    cumulative_mean = np.cumsum(difference, axis=1) / lags
    normalised = np.where(cumulative_mean > 1e-9, difference / np.maximum(cumulative_mean, 1e-9), 1)

    before, inner, after = normalised[:, :-2], normalised[:, 1:-1], normalised[:, 2:]
    is_trough = (inner <= before) & (inner < after) & (lags[1:-1] >= rate // HIGHEST_HZ)
    troughs = np.where(is_trough, inner, np.inf)
    # Where none is below the threshold, take the first that is nearly as deep as the deepest.
    threshold = np.maximum(_THRESHOLD, 1.2 * troughs.min(axis=1, keepdims=True))
    rows, best = np.arange(len(frames)), (troughs <= threshold).argmax(axis=1)

    # Parabolic interpolation, for a period that is no whole number of samples.
    left, middle, right = (difference[rows, best + step] for step in range(3))
    shift = np.clip((left - right) / np.maximum(2 * (left - 2 * middle + right), 1e-12), -1, 1)
    period = lags[best + 1] + shift
    return np.where(troughs[rows, best] < _MAX_VOICED_APERIODICITY, rate / period, np.nan)


def _difference_function(frames: Floats, window: int) -> Floats:
    """(frames, lags from 1): the squared distance of the first window to the one a lag later."""
    from scipy.signal import fftconvolve  # a second to import, which every command would pay

    cumulative_energy = np.cumsum(np.pad(frames**2, ((0, 0), (1, 0))), axis=1)
    energy = cumulative_energy[:, window:] - cumulative_energy[:, :-window]
    autocorrelation = fftconvolve(frames, frames[:, window - 1 :: -1], "valid", axes=1)
    difference: Floats = (energy[:, :1] + energy - 2 * autocorrelation)[:, 1:]
    return difference
