"""How each word of a recording was spoken: its timing, loudness and pitch, and eGeMAPS."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gazelens.arrays import Floats
from gazelens.gaze.pitch import frame_length, fundamental

_STEP_SECONDS = 0.01
_MIN_VOICED_FRAMES = 3  # fewer are as likely an accident
_PITCH_FEATURES = ("f0_mean", "f0_sd", "f0_low", "f0_high", "f0_slope")


class Interval(NamedTuple):
    """A word or a phone of a TextGrid."""

    start: float  # seconds
    end: float
    label: str


@dataclass(frozen=True, eq=False)
class Audio:
    """A recording, with its sampling rate in hertz."""

    samples: NDArray[Any]  # (time, channels), as the file has them
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def cut(self, first: int, stop: int) -> Floats:
        """These samples as mono from -1 to 1, with silence beyond the recording's ends."""
        part, values = self.samples[max(first, 0) : max(stop, 0)], np.zeros(stop - first)
        mono = part.mean(axis=1, dtype=float)
        if part.dtype.kind != "f":
            mono = mono / 2 ** (8 * part.dtype.itemsize - 1)
        if part.dtype.kind == "u":  # silence is the middle of the range
            mono = mono - 1
        values[max(-first, 0) :][: len(mono)] = mono
        return values

    def of(self, word: Interval) -> Floats:
        """The `cut` from the word's start to its end."""
        return self.cut(round(word.start * self.rate), round(word.end * self.rate))


def timing(words: Sequence[Interval], phones: Sequence[Interval] | None) -> dict[str, Floats]:
    """Each word's duration and pauses in ms and, given phones, their number (NaN for none).

    Silence before the first word and after the last is no pause, and NaN.
    """
    start, end = np.array([word[:2] for word in words]).T
    pauses = np.round(1000 * (start[1:] - end[:-1]), 3)
    features = {
        "duration": np.round(1000 * (end - start), 3),
        "pause_before": np.append(np.nan, pauses),
        "pause_after": np.append(pauses, np.nan),
    }
    if phones:
        middles = np.sort([(phone.start + phone.end) / 2 for phone in phones])
        inside = np.searchsorted(middles, end) - np.searchsorted(middles, start)
        features["phones"] = np.where(inside > 0, inside, np.nan)
    return features


def acoustics(audio: Audio, word: Interval) -> dict[str, float]:
    """A word's loudness, its share of voiced frames, and the statistics of its pitch.

    Loudness is the root mean square in decibels of full scale, NaN for silence. Pitch is in hertz
    and its slope in hertz a second, NaN if too few frames are voiced.
    """
    sound = audio.of(word)
    power = float(sound.var()) if len(sound) else 0.0
    length, step = frame_length(audio.rate), round(_STEP_SECONDS * audio.rate)
    # Each frame is centred on a step of the word, so the outer ones extend beyond it.
    first = round(word.start * audio.rate) - length // 2 + step // 2
    around = audio.cut(first, first + max(len(sound) - step, 0) + length)
    pitch = fundamental(sliding_window_view(around, length)[::step], audio.rate)
    voiced = np.flatnonzero(~np.isnan(pitch))
    values = [np.nan] * len(_PITCH_FEATURES)
    if len(voiced) >= _MIN_VOICED_FRAMES:
        f0 = pitch[voiced]
        slope = np.polyfit(voiced * step / audio.rate, f0, 1)[0]
        values = [f0.mean(), f0.std(), *np.percentile(f0, [10, 90]), slope]
    return {
        "loudness": 10 * np.log10(power) if power > 0 else np.nan,
        "voiced_share": len(voiced) / len(pitch),
        **dict(zip(_PITCH_FEATURES, values, strict=True)),
    }


@cache
def _smile() -> Any:
    import opensmile

    return opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)


def has_egemaps() -> bool:
    """Whether openSMILE, of the extra `audio`, can be loaded."""
    try:
        import opensmile  # noqa: F401
    except (ImportError, OSError):
        return False
    return True


def egemaps(audio: Audio, word: Interval) -> dict[str, float]:
    """The 88 features of Eyben et al. (2016); NaN for a word that is too short for them."""
    smile, sound = _smile(), np.clip(audio.of(word), -1, 1 - 2**-15).astype(np.float32)
    values = np.full(len(smile.feature_names), np.nan)
    if len(sound):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Segment too short")
            values = smile(sound, audio.rate).ravel()
    return dict(zip(smile.feature_names, values.tolist(), strict=True))
