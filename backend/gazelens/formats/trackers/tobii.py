"""Tobii Pro Lab and Tobii Studio exports, in which a fixation repeats on each of its samples.

Positions become pixels on the screen. Tobii's filter has already combined the eyes into one
series of fixations; only samples are of one eye.
"""

import math
import statistics
from array import array
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from unicodedata import normalize

import numpy as np

from gazelens.formats.contents import NO_AREA, Contents, Hints
from gazelens.formats.files import InputFile
from gazelens.formats.trackers.rows import ABSENT, Rows, has_header, named
from gazelens.formats.trackers.tobii_columns import Columns, Point, product
from gazelens.formats.trackers.tracks import (
    COMBINED,
    MS_PER,
    Fixation,
    Track,
    add_recordings,
    add_track,
    as_table,
    leave_to_twin,
    screen_for_fractions,
    screen_size,
    twin,
)
from gazelens.gaze.detection import pixels_per_degree

NO_STIMULUS = "No media"  # Studio's name for the time between stimuli
_INVALID = ("2", "3", "4", "invalid")


def recognises(file: InputFile) -> bool:
    text = file.head_text.lower()
    return ("gaze" in text or "fixation" in text) and has_header(file, product)


def read(file: InputFile, hints: Hints) -> Contents:
    if (other := twin(file, "fixation-data", "all-data")) and recognises(other):
        return leave_to_twin(Contents("tobii-studio"), file, other)
    export = _Export(file, hints, hints.samples)
    export.read()
    if not export.events and not hints.samples:
        export = _Export(file, hints, with_samples=True)
        export.read()
    return add_recordings(export.contents, export.finish(), file, hints)


@dataclass
class _Share:
    """The rows of a fixation that fall in one trial."""

    x: float
    y: float
    hits: list[int]  # places in Columns.areas
    rows: int = 0


@dataclass
class _Event:
    """A fixation, with times in the file's own unit."""

    first: float
    last: float
    duration: float
    opens_recording: bool
    shares: dict[Track, _Share] = field(default_factory=dict)


class _Export:
    def __init__(self, file: InputFile, hints: Hints, with_samples: bool) -> None:
        self.file, self.hints, self.with_samples = file, hints, with_samples
        self.contents = Contents("")
        self.rows = Rows(file, hints, self.contents, product)
        self.contents.format = product(self.rows.header) or ""
        stated = screen_size(self.rows.preamble.get("screenresolution", ""))
        self.contents.screen = hints.screen or stated
        self.columns = Columns(self.rows)
        self.tracks: list[Track] = []
        self.events: dict[tuple[object, ...], _Event] = {}
        self._active: dict[Track, list[int]] = {}  # the areas on each trial's stimulus
        self._owner: tuple[str, str] | None = None  # participant and recording
        self._track: Track | None = None
        self._waiting: list[tuple[float, str]] = []  # messages since the last sample
        self._gaze_rows = self._breaks = 0
        self._geometry = array("d")  # rows of Columns.geometry

    def read(self) -> None:
        at = self.columns
        in_seconds = (at.time_unit or self.hints.time_unit) == "s"
        read_time = self.rows.time if in_seconds else self.rows.whole
        for cells in self.rows.body():
            self._follow_owner(cells)
            time = read_time(cells[at.time])
            messages = at.messages(cells)
            for message in messages:
                self._waiting.append((time, message))
                if self._track:
                    self._track.messages.append((time, message))
            if at.is_gaze(cells, bool(messages)):
                track = self._follow_stimulus(time, cells)
                self._add_fixation(track, time, cells)
                self._gaze_rows += 1
                if self.with_samples:
                    self._add_samples(track, time, cells)

    def _follow_owner(self, cells: list[str]) -> None:
        at, preamble = self.columns, self.rows.preamble
        recording = cells[at.recording].strip()
        person = normalize("NFC", cells[at.participant].strip()) or preamble.get("subject")
        if self._owner and not (cells[at.participant].strip() or recording):
            return
        owner = (person or preamble.get("participant") or recording or self.file.stem, recording)
        if owner != self._owner:
            self._owner, self._track, self._waiting, self._gaze_rows = owner, None, [], 0

    def _follow_stimulus(self, time: float, cells: list[str]) -> Track:
        """A message between two stimuli goes to both: it may end one or begin the other."""
        at, (reader, recording) = self.columns, self._owner or ("", "")
        shown = None if at.stimulus == ABSENT else named(cells[at.stimulus]) or NO_STIMULUS
        if self._track is None or shown != self._track.stimulus:
            trial = shown or recording or self.rows.preamble.get("recording") or "1"
            track = Track(reader, trial, shown, messages=self._waiting)
            track.variables = {"recording": recording} if recording else {}
            if shown not in (None, NO_STIMULUS) and math.isfinite(time):
                track.shown = time, math.inf
            if self._track and math.isfinite(time):
                self._track.shown = self._track.shown[0], time
            self._track = add_track(self.tracks, track, self.file)
            self._note_geometry(cells)
        self._waiting = []
        return self._track

    def _note_geometry(self, cells: list[str]) -> None:
        at = self.columns
        sides = " ".join(cells[place] for place in at.resolution)
        self.contents.screen = self.contents.screen or screen_size(sides)
        if any(abs(self.rows.number(cells[place])) > 0 for place in at.media_corner):
            self.contents.warnings.append(
                f"In {self.file.name}, a stimulus did not start at the screen's top left corner. "
                "Positions are on the screen, so word boxes must be too, not on the image."
            )

    def _add_fixation(self, track: Track, time: float, cells: list[str]) -> None:
        at = self.columns
        if not at.is_fixation(cells):
            self._breaks += 1
            return
        duration = self.rows.whole(cells[at.duration])
        index = self.rows.whole(cells[at.index])
        # Without an index, a fixation is a run of rows with one duration and one position.
        known = (self._breaks, at.fixation and cells[at.fixation.x]) if math.isnan(index) else index
        key = (self._owner, known, str(duration))
        if (event := self.events.get(key)) is None:
            event = self.events[key] = _Event(time, time, duration, self._gaze_rows == 0)
        event.first, event.last = min(event.first, time), max(event.last, time)
        if (share := event.shares.get(track)) is None or math.isnan(share.x):
            share = event.shares[track] = self._share(track, cells, share.rows if share else 0)
        share.rows += 1

    def _share(self, track: Track, cells: list[str], rows: int) -> _Share:
        x, y = self._position(self.columns.fixation, cells)
        hits = self.columns.area_hits(cells, track.stimulus)
        self._active.setdefault(track, list(hits))
        return _Share(x, y, [area for area, hit in hits.items() if hit], rows)

    def _add_samples(self, track: Track, time: float, cells: list[str]) -> None:
        self._geometry.extend(self.rows.number(cells[at]) for at in self.columns.geometry or ())
        for eye, (point, validity, pupil) in self.columns.eyes.items():
            x, y = self._position(point, cells)
            # Studio writes lost gaze as zeros, or as a point far off with a validity code of 4.
            if x == y == 0 or cells[validity].strip().lower().startswith(_INVALID):
                x = math.nan
            track.samples[eye].extend((time, x, y, self.rows.number(cells[pupil])))

    def _position(self, point: Point | None, cells: list[str]) -> tuple[float, float]:
        if point is None:
            return math.nan, math.nan
        number, at = self.rows.number, self.columns
        x, y = number(cells[point.x]), number(cells[point.y])
        if point.fraction and not math.isnan(x):
            width, height = (number(cells[place]) for place in at.media_size)
            if not (point.on_media and width > 0 and height > 0):
                width, height = screen_for_fractions(self.file, self.hints, self.contents)
            x, y = x * width, y * height
        if point.on_media:
            left, top = (number(cells[place]) for place in at.media_corner)
            if not math.isnan(left + top):
                return x + left, y + top
        return x, y

    def finish(self) -> list[Track]:
        """Brings the times to milliseconds and gives each fixation to one trial."""
        scale = MS_PER[self.columns.time_unit or self.hints.time_unit or self._guess_unit()]
        has_names = any(track.stimulus not in (None, NO_STIMULUS) for track in self.tracks)
        for track in self.tracks:
            track.stimulus = track.stimulus if has_names else None
            track.messages = [(time * scale, text) for time, text in track.messages]
            track.shown = track.shown[0] * scale, track.shown[1] * scale
            for values in track.samples.values():
                as_table(values)[:, 0] *= scale
        self.contents.pixels_per_degree = self._pixels_per_degree()
        self._place_fixations(scale)
        point = self.columns.fixation
        if self.events and point and point.on_media and ABSENT in self.columns.media_corner:
            self.contents.warnings.append(
                f"{self.file.name} gives positions on the stimulus, and not where that was on the "
                "screen. Word boxes must be measured from the stimulus's top left corner."
            )
        return self.tracks

    def _pixels_per_degree(self) -> float | None:
        table = np.frombuffer(self._geometry).reshape(-1, 3)
        table = table[(table > 0).all(axis=1)]
        if not len(table):
            return None
        pixels, width = np.diff(np.quantile(table[:, :2], [0.05, 0.95], axis=0), axis=0)[0]
        return pixels_per_degree(float(pixels), float(width), float(np.median(table[:, 2])))

    def _guess_unit(self) -> str:
        """Pro Lab exports either unit under the same name; durations are milliseconds in both."""
        events = [event for event in self.events.values() if event.duration > 0]
        ratios = [(e.last - e.first) / e.duration for e in events if e.last > e.first]
        ratios = ratios or [
            (b.first - a.first) / a.duration for a, b in pairwise(events) if b.first > a.first
        ]
        if ratios:
            return "us" if statistics.median(ratios) > 100 else "ms"
        for track in self.tracks:
            for values in track.samples.values():
                steps = np.diff(as_table(values)[:, 0])
                if (steps > 0).any():  # No tracker is slower than 5 Hz or faster than 5,000.
                    return "us" if np.median(steps[steps > 0]) > 200 else "ms"
        return "ms"

    def _place_fixations(self, scale: float) -> None:
        notes = self.contents.notes
        hits = Counter(a for e in self.events.values() for s in e.shares.values() for a in s.hits)
        numbers = {
            track: {area: number for number, area in enumerate(areas)}
            for track, areas in self._active.items()
        }
        for track, areas in self._active.items():
            track.labels = [self.columns.area_label(area, track.stimulus) for area in areas]
        for event in self.events.values():
            track, share = max(event.shares.items(), key=lambda pair: pair[1].rows)
            notes["fixations across two stimuli, given to the longer part"] += len(event.shares) > 1
            notes["fixations in several areas, given to the least visited"] += len(share.hits) > 1
            # Of nested areas, the one with fewer fixations is the inner one: the word.
            area = numbers[track].get(min(share.hits, key=hits.__getitem__, default=-1), NO_AREA)
            duration = event.duration * MS_PER[self.columns.duration_unit]
            onset = _onset(event, duration, scale)
            track.fixations[COMBINED].append(Fixation(onset, duration, share.x, share.y, area=area))


def _onset(event: _Event, duration: float, scale: float) -> float:
    """An export can begin in the middle of a fixation, whose start is then reckoned back."""
    first, last = event.first * scale, event.last * scale
    rows = sum(share.rows for share in event.shares.values())
    if event.opens_recording and rows > 1:
        step = (last - first) / (rows - 1)
        if duration > last - first + 3 * step > 0:
            return last + step - duration
    return first
