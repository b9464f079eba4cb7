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
_VOICED_FRAMES = 3  # fewer are as likely an accident
_PITCH = ("f0_mean", "f0_sd", "f0_low", "f0_high", "f0_slope")


class Interval(NamedTuple):
    start: float  # seconds
    end: float
    label: str


@dataclass(frozen=True, eq=False)
class Audio:
    samples: NDArray[Any]  # (time, channels), as the file has them
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def cut(self, first: int, stop: int) -> Floats:
        """The mean of the channels, from -1 to 1, and silence beyond the recording's ends."""
        part, values = self.samples[max(first, 0) : max(stop, 0)], np.zeros(stop - first)
        mono = part.mean(axis=1, dtype=float)
        if part.dtype.kind != "f":
            mono = mono / 2 ** (8 * part.dtype.itemsize - 1) - (part.dtype.kind == "u")
        values[max(-first, 0) :][: len(mono)] = mono
        return values

    def of(self, word: Interval) -> Floats:
        return self.cut(round(word.start * self.rate), round(word.end * self.rate))


def timing(words: Sequence[Interval], phones: Sequence[Interval] | None) -> dict[str, Floats]:
    """In milliseconds. Silence before the first word and after the last is no pause."""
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
    """Loudness is the root mean square in decibels of full scale. Pitch is in hertz."""
    sound = audio.of(word)
    power = float(sound.var()) if len(sound) else 0.0
    length, step = frame_length(audio.rate), round(_STEP_SECONDS * audio.rate)
    first = round(word.start * audio.rate) - length // 2 + step // 2
    around = audio.cut(first, first + max(len(sound) - step, 0) + length)
    pitch = fundamental(sliding_window_view(around, length)[::step], audio.rate)
    voiced = np.flatnonzero(~np.isnan(pitch))
    values = [np.nan] * len(_PITCH)
    if len(voiced) >= _VOICED_FRAMES:
        f0 = pitch[voiced]
        slope = np.polyfit(voiced * step / audio.rate, f0, 1)[0]
        values = [f0.mean(), f0.std(), *np.percentile(f0, [10, 90]), slope]
    return {
        "loudness": 10 * np.log10(power) if power > 0 else np.nan,
        "voiced_share": len(voiced) / len(pitch),
        **dict(zip(_PITCH, values, strict=True)),
    }


@cache
def _smile() -> Any:
    import opensmile

    return opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)


def has_egemaps() -> bool:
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
