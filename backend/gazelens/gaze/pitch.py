"""The fundamental frequency of speech, by YIN (de Cheveigné and Kawahara 2002)."""

import numpy as np

from gazelens.arrays import Floats

LOWEST_HZ, HIGHEST_HZ = 60, 600
_WINDOW_SECONDS = 0.025
_DIP = 0.15  # the first lag whose aperiodicity is below this is the period, rather than a multiple
_VOICED = 0.3


def frame_length(rate: int) -> int:
    return round(_WINDOW_SECONDS * rate) + rate // LOWEST_HZ + 2


def fundamental(frames: Floats, rate: int) -> Floats:
    """In hertz for each row of `frame_length` samples; NaN where it is not voiced."""
    from scipy.signal import fftconvolve  # a second to import, which every command would pay

    window = round(_WINDOW_SECONDS * rate)
    energy = np.cumsum(np.pad(frames**2, ((0, 0), (1, 0))), axis=1)
    energy = energy[:, window:] - energy[:, :-window]
    products = fftconvolve(frames, frames[:, window - 1 :: -1], "valid", axes=1)
    difference = (energy[:, :1] + energy - 2 * products)[:, 1:]
    lags = np.arange(1, difference.shape[1] + 1)
    mean = np.cumsum(difference, axis=1) / lags
    aperiodic = np.where(mean > 1e-9, difference / np.maximum(mean, 1e-9), 1)
    before, inner, after = aperiodic[:, :-2], aperiodic[:, 1:-1], aperiodic[:, 2:]
    troughs = (inner <= before) & (inner < after) & (lags[1:-1] >= rate // HIGHEST_HZ)
    depth = np.where(troughs, inner, np.inf)
    enough = np.maximum(_DIP, 1.2 * depth.min(axis=1, keepdims=True))
    rows, best = np.arange(len(frames)), (depth <= enough).argmax(axis=1)
    a, b, c = (difference[rows, best + step] for step in range(3))
    shift = np.clip((a - c) / np.maximum(2 * (a - 2 * b + c), 1e-12), -1, 1)
    return np.where(depth[rows, best] < _VOICED, rate / (lags[best + 1] + shift), np.nan)
