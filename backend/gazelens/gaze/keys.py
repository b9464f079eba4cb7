"""Replay a writer's keys to find when each word of their final text was written.

A deleted character counts for the word that took its place, or else for the word that it was cut
from. A deleted word that nothing replaced counts for the word after it.
"""

import math
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from gazelens.arrays import Floats
from gazelens.gaze.trials import Keystrokes
from gazelens.text.words import Text

_Span = tuple[float, float]
_NEVER: _Span = (math.inf, -math.inf)


def _union(*spans: _Span) -> _Span:
    return min(span[0] for span in spans), max(span[1] for span in spans)


@dataclass(frozen=True, slots=True)
class _Trace:
    """The times of a stretch of deleted characters: up to its first space, and after that."""

    head: _Span = _NEVER
    rest: _Span | None = None

    def __add__(self, other: "_Trace") -> "_Trace":
        if self.rest is None:
            return _Trace(_union(self.head, other.head), other.rest)
        return _Trace(self.head, _union(self.rest, other.head, other.rest or _NEVER))


@dataclass(slots=True)
class _Character:
    value: str
    typed: _Span = _NEVER
    replaced: _Trace = _Trace()  # what stood here before it was typed
    vacant: _Trace = _Trace()  # what was deleted before it since, and not replaced


def _replay(initial: str, keys: Keystrokes) -> list[_Character]:
    """The text's characters, and a space after them."""
    text = [_Character(value) for value in f"{initial} "]
    columns = (keys.time, keys.position, keys.character, keys.deleted)
    for time, position, code, deleted in zip(*(each.tolist() for each in columns), strict=True):
        at = min(max(position, 0), len(text) - 1)
        if not deleted:
            text.insert(at, _Character(chr(code), (time, time), text[at].vacant))
            text[at + 1].vacant = _Trace()
        elif at < len(text) - 1:
            gone = text.pop(at)
            times = _union(gone.typed, (time, time))
            own = _Trace(rest=_NEVER) if gone.value.isspace() else _Trace(times)
            text[at].vacant = gone.vacant + gone.replaced + own + text[at].vacant
    return text


def _replayed_words(initial: str, keys: Keystrokes) -> tuple[list[str], list[_Span]]:
    characters = _replay(initial, keys)
    spans, current, inside = [], _NEVER, False
    for each in characters:
        trace = each.vacant + each.replaced
        if inside and each.value.isspace():
            spans.append(_union(current, trace.head))
            current = trace.rest or _NEVER
        else:
            typed = _NEVER if each.value.isspace() else each.typed
            current = _union(current, trace.head, trace.rest or _NEVER, typed)
        inside = not each.value.isspace()
    return "".join(each.value for each in characters).split(), spans


def word_times(written: Text, keys: Keystrokes, initial: str = "") -> Floats:
    """(words, 2): the first and the last keystroke of each word, its edits included.

    NaN for a word that no logged key touched, such as one of the `initial` text, and for one that
    the keys do not give, because some edits were not logged.
    """
    words, spans = _replayed_words(initial, keys)
    times = np.full((len(written), 2), np.nan)
    blocks = [(0, 0, len(words))]
    if words != written.words:
        blocks = [*SequenceMatcher(None, words, written.words, False).get_matching_blocks()]
    for replayed, final, size in blocks:
        times[final : final + size] = np.reshape(spans[replayed : replayed + size], (-1, 2))
    return np.where(np.isfinite(times), times, np.nan)
