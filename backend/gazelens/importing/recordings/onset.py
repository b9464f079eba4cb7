"""When a trial's text was on the screen. A recording often begins earlier and ends later."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from gazelens.arrays import Floats, Mask
from gazelens.formats.contents import Recording
from gazelens.gaze.recipe import TEXT_APPEARS, TEXT_DISAPPEARS, Messages, begins_with

NO_ONSET = "none"  # as the onset message: the whole recording counts
_MIN_READING = 3  # fewer fixations than this are not yet reading
_ONE_SPOT = 50  # pixels, about a degree and a half: as far as the gaze strays on a fixation cross
_TEXT = r"(?:text|sentence|passage|paragraph|story|page|reading|image|picture|stim(?:ulus|uli)?)"
# Matched against `_as_words`. SYNCTIME and DISPLAY ON are from SR Research's templates and
# EyeTrack, DISPLAY_Sentence from Experiment Builder, image_onset from pylink, and ImageStart from
# Tobii.
_ONSET = re.compile(
    r"(?!display text \d)"  # EyeTrack's name for the boxes that follow
    rf"(?:sync ?time|display on(?:set)?|(?:display|show|start|onset) {_TEXT}"
    rf"|{_TEXT}(?: stimulus)? (?:on|onset|start|display|shown))\b"
    r"(?! (?:off|end|stop|question|fixation|cross|blank)\b)"
)
_END = re.compile(
    rf"(?:(?:display|show|sync ?time) (?:off|blank|question)|blank screen|(?:end|stop) {_TEXT}"
    rf"|(?:display )?{_TEXT}(?: stimulus| display)? (?:off|offset|end|stop)"
    r"|question(?: (?:on|onset|start|screen)|$))\b"
)


@dataclass(frozen=True)
class Period:
    """From when until when a text was shown, in ms on the recording's clock."""

    start: float = -math.inf
    end: float = math.inf
    message: str | None = None  # the one that gave the start
    candidates: tuple[str, ...] = ()  # if the start is uncertain: messages of which any may be it


@dataclass(frozen=True)
class _Gaze:
    onsets: Floats
    durations: Floats
    x: Floats | None

    def between(self, start: float, end: float) -> Mask:
        """Which fixations begin in this time."""
        return (self.onsets >= start) & (self.onsets < end)

    def moves(self, start: float, end: float) -> bool:
        """Whether it left one spot. Without positions, enough fixations have to show that."""
        inside = self.between(start, end)
        if self.x is None or np.isnan(self.x[inside]).all():
            return bool(inside.sum() >= _MIN_READING)
        return bool(np.nanmax(self.x[inside]) - np.nanmin(self.x[inside]) > _ONE_SPOT)

    def reads(self, start: float, end: float) -> bool:
        """Whether there are enough fixations for reading, and on more than one spot."""
        return bool(self.between(start, end).sum() >= _MIN_READING) and self.moves(start, end)


def text_period(recording: Recording, wanted: str | None) -> Period:
    """From the `wanted` message, else from a usual one, else as the file times its stimulus.

    It is unbounded for a writer, for several pages, and for fixations without onsets.
    """
    fixations = recording.fixations
    if wanted == NO_ONSET or not fixations or fixations.onset is None or recording.keystrokes:
        return Period()
    if fixations.screen is not None and np.ptp(fixations.screen):  # each page has its own clock
        return Period()
    messages = sorted(recording.messages)
    gaze = _Gaze(fixations.onset, fixations.duration, fixations.x)
    ends = [time for time, text in messages if _END.match(_as_words(text))]
    named = [(time, text) for time, text in messages if wanted and _is_called(text, wanted)]
    starts = named or [(time, text) for time, text in messages if _ONSET.match(_as_words(text))]
    shown_from, shown_until = recording.shown
    screens = _screens(starts, ends, gaze)
    if not screens:
        candidates = () if math.isfinite(shown_from) else _early_messages(messages, gaze.onsets)
        return Period(shown_from, shown_until, candidates=candidates)
    start, message = screens[0]
    ends += [time for time, text in messages if _is_next_screen(text, message)]
    end = min([shown_until, *(time for time in ends if time > start)])
    if named:
        return Period(start, end, wanted)
    # The text may also have come with another screen that was read, with an earlier start after
    # which the gaze moved, or with a later message until which the gaze rested.
    possible = [text for _, text in screens]
    possible += [text for time, text in starts if time < start and gaze.moves(time, start)]
    possible += [
        text
        for time, text in messages
        if start < time < end and _ends_a_wait(text, gaze, start, time)
    ]
    names = tuple(dict.fromkeys(map(_message_name, possible)))
    return Period(start, end, _message_name(message), names if len(names) > 1 else ())


def with_period(recording: Recording, period: Period) -> Recording:
    """With a message at each finite end of the period. The fixations stay as they were recorded,
    and a recipe drops those outside it."""
    marks = [(period.start, TEXT_APPEARS), (period.end, TEXT_DISAPPEARS)]
    messages = [*recording.messages, *(mark for mark in marks if math.isfinite(mark[0]))]
    return replace(recording, messages=sorted(messages, key=lambda message: message[0]))


def _as_words(message: str) -> str:
    """image start 3, for ImageStart3 or IMAGE_START.3."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", message[:100])
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _message_name(message: str) -> str:
    """Without the numbers and file names that change from trial to trial."""
    first, *following = message.split()[:4] or [""]
    words = [re.sub(r"^\d+_?|_?\d+$", "", first) or first]
    for word in following:
        if re.search(r"[\d./\\]", word) or _ONSET.match(_as_words(" ".join(words))):
            break
        words.append(word)
    return " ".join(words)


def _is_called(message: str, wanted: str) -> bool:
    return begins_with(message, wanted) or _message_name(message) == wanted


def _is_next_screen(message: str, onset: str) -> bool:
    """As DISPLAY_SCREEN[2] is after DISPLAY_SCREEN[1]. SYNCTIME also marks a change of one word."""
    stems = {re.sub(r" ?\d+", "", _as_words(_message_name(text))) for text in (message, onset)}
    return message != onset and len(stems) == 1 and not stems & {"synctime", "sync time"}


def _ends_a_wait(message: str, gaze: _Gaze, start: float, time: float) -> bool:
    """Whether the gaze had rested on one spot until this message, as it does on a cross."""
    rested = gaze.between(start, time) & (gaze.onsets + gaze.durations <= time)
    is_drawing = message.startswith("!V")
    return bool(rested.any()) and not gaze.moves(start, time) and not is_drawing


def _screens(starts: Messages, ends: list[float], gaze: _Gaze) -> list[tuple[float, str]]:
    """The starts of the screens that were read; else of the one that had nearly all the gaze."""
    changes = sorted({*(time for time, _ in starts), *ends, math.inf})
    # Of two messages at one time, such as DISPLAY ON and SYNCTIME, one is enough.
    screens = {time: (text, changes[changes.index(time) + 1]) for time, text in starts}
    read = [(time, text) for time, (text, until) in screens.items() if gaze.reads(time, until)]
    if read:
        return read
    counts = {time: gaze.between(time, until).sum() for time, (_, until) in screens.items()}
    best = max(reversed(counts), key=counts.__getitem__, default=math.inf)
    has_gaze = best < np.nanmax(gaze.onsets + gaze.durations, initial=-np.inf)
    if has_gaze and len(gaze.onsets) - counts[best] <= _MIN_READING:
        return [(best, screens[best][0])]
    return []


def _early_messages(messages: Messages, onsets: Floats) -> tuple[str, ...]:
    """Those during the first half of the fixations, but for Data Viewer's drawing commands."""
    first, middle = np.quantile(onsets, [0, 0.5])
    early = (text for time, text in messages if first < time < middle and not text.startswith("!V"))
    return tuple(dict.fromkeys(map(_message_name, early)))
