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
from gazelens.formats.trackers.rows import ABSENT, ExportRows, has_header, name_in_cell
from gazelens.formats.trackers.tobii_columns import Columns, PointColumns, tobii_format
from gazelens.formats.trackers.tracks import (
    COMBINED,
    MS_PER,
    Fixation,
    Track,
    add_recordings,
    add_track,
    as_table,
    find_twin,
    screen_for_fractions,
    screen_size,
    skip_for_twin,
)
from gazelens.gaze.detection import pixels_per_degree

NO_STIMULUS = "No media"  # Studio's name for the time between stimuli
_INVALID = ("2", "3", "4", "invalid")


def recognises(file: InputFile) -> bool:
    """Whether it has the header of Tobii Pro Lab or Tobii Studio."""
    text = file.head_text.lower()
    return ("gaze" in text or "fixation" in text) and has_header(file, tobii_format)


def read(file: InputFile, hints: Hints) -> Contents:
    """A recording for each participant and stimulus, with samples only if needed or asked for."""
    if (twin := find_twin(file, "fixation-data", "all-data")) and recognises(twin):
        return skip_for_twin(Contents("tobii-studio"), file, twin)
    export = _Export(file, hints, hints.samples)
    export.read()
    if not export.events and not hints.samples:
        export = _Export(file, hints, with_samples=True)
        export.read()
    return add_recordings(export.contents, export.finish(), file, hints)


@dataclass
class _FixationPart:
    """The rows of a fixation that fall in one trial."""

    x: float
    y: float
    hits: list[int]  # the columns of the areas that it lies in
    rows: int = 0


@dataclass
class _FixationEvent:
    """A fixation, with times in the file's own unit."""

    first: float
    last: float
    duration: float
    opens_recording: bool
    parts: dict[Track, _FixationPart] = field(default_factory=dict)


class _Export:
    """One pass over the rows, which collects tracks and fixations."""

    def __init__(self, file: InputFile, hints: Hints, with_samples: bool) -> None:
        self.file, self.hints, self.with_samples = file, hints, with_samples
        self.contents = Contents("")
        self.rows = ExportRows(file, hints, self.contents, tobii_format)
        self.contents.format = tobii_format(self.rows.header) or ""
        stated = screen_size(self.rows.preamble.get("screenresolution", ""))
        self.contents.screen = hints.screen or stated
        self.columns = Columns(self.rows)
        self.tracks: list[Track] = []
        self.events: dict[tuple[object, ...], _FixationEvent] = {}
        self._areas_by_track: dict[Track, list[int]] = {}  # the columns of its stimulus's areas
        self._session: tuple[str, str] | None = None  # participant and recording
        self._track: Track | None = None
        self._pending_messages: list[tuple[float, str]] = []  # messages since the last sample
        self._gaze_rows = self._non_fixation_rows = 0
        self._geometry = array("d")  # rows of Columns.geometry

    def read(self) -> None:
        columns = self.columns
        in_seconds = (columns.time_unit or self.hints.time_unit) == "s"
        read_time = self.rows.time if in_seconds else self.rows.whole_number
        for cells in self.rows.body():
            self._follow_session(cells)
            time = read_time(cells[columns.time])
            messages = columns.messages(cells)
            for message in messages:
                self._pending_messages.append((time, message))
                if self._track:
                    self._track.messages.append((time, message))
            if columns.is_gaze(cells, bool(messages)):
                track = self._follow_stimulus(time, cells)
                self._add_fixation(track, time, cells)
                self._gaze_rows += 1
                if self.with_samples:
                    self._add_samples(track, time, cells)

    def _follow_session(self, cells: list[str]) -> None:
        columns, preamble = self.columns, self.rows.preamble
        recording = cells[columns.recording].strip()
        person = normalize("NFC", cells[columns.participant].strip()) or preamble.get("subject")
        if self._session and not (cells[columns.participant].strip() or recording):
            return
        session = (person or preamble.get("participant") or recording or self.file.stem, recording)
        if session != self._session:
            self._session = session
            self._track = None
            self._pending_messages = []
            self._gaze_rows = 0

    def _follow_stimulus(self, time: float, cells: list[str]) -> Track:
        """A message between two stimuli goes to both: it may end one or begin the other."""
        reader, recording = self._session or ("", "")
        stimulus = None
        if self.columns.stimulus != ABSENT:
            stimulus = name_in_cell(cells[self.columns.stimulus]) or NO_STIMULUS
        if self._track is None or stimulus != self._track.stimulus:
            trial = stimulus or recording or self.rows.preamble.get("recording") or "1"
            track = Track(reader, trial, stimulus, messages=self._pending_messages)
            track.variables = {"recording": recording} if recording else {}
            if stimulus not in (None, NO_STIMULUS) and math.isfinite(time):
                track.shown = time, math.inf
            if self._track and math.isfinite(time):
                self._track.shown = self._track.shown[0], time
            self._track = add_track(self.tracks, track, self.file)
            self._note_geometry(cells)
        self._pending_messages = []
        return self._track

    def _note_geometry(self, cells: list[str]) -> None:
        columns = self.columns
        sides = " ".join(cells[index] for index in columns.resolution)
        self.contents.screen = self.contents.screen or screen_size(sides)
        if any(abs(self.rows.number(cells[index])) > 0 for index in columns.media_corner):
            self.contents.warnings.append(
                f"In {self.file.name}, a stimulus did not start at the screen's top left corner. "
                "Positions are on the screen, so word boxes must be too, not on the image."
            )

    def _add_fixation(self, track: Track, time: float, cells: list[str]) -> None:
        columns = self.columns
        if not columns.is_fixation(cells):
            self._non_fixation_rows += 1
            return
        duration = self.rows.whole_number(cells[columns.duration])
        index = self.rows.whole_number(cells[columns.index])
        identity: object = index
        if math.isnan(index):  # then a fixation is a run of rows with one duration and position
            x = cells[columns.fixation.x] if columns.fixation else None
            identity = (self._non_fixation_rows, x)
        key = (self._session, identity, str(duration))
        if (event := self.events.get(key)) is None:
            event = self.events[key] = _FixationEvent(time, time, duration, self._gaze_rows == 0)
        event.first, event.last = min(event.first, time), max(event.last, time)
        if (part := event.parts.get(track)) is None or math.isnan(part.x):
            part = event.parts[track] = self._part(track, cells, part.rows if part else 0)
        part.rows += 1

    def _part(self, track: Track, cells: list[str], rows: int) -> _FixationPart:
        x, y = self._position(self.columns.fixation, cells)
        hits = self.columns.area_hits(cells, track.stimulus)
        self._areas_by_track.setdefault(track, list(hits))
        return _FixationPart(x, y, [area for area, hit in hits.items() if hit], rows)

    def _add_samples(self, track: Track, time: float, cells: list[str]) -> None:
        if self.columns.geometry:
            self._geometry.extend(self.rows.number(cells[index]) for index in self.columns.geometry)
        for eye, (point, validity, pupil) in self.columns.eyes.items():
            x, y = self._position(point, cells)
            # Studio writes lost gaze as zeros, or as a point far off with a validity code of 4.
            if x == y == 0 or cells[validity].strip().lower().startswith(_INVALID):
                x = math.nan
            track.samples[eye].extend((time, x, y, self.rows.number(cells[pupil])))

    def _position(self, point: PointColumns | None, cells: list[str]) -> tuple[float, float]:
        if point is None:
            return math.nan, math.nan
        number, columns = self.rows.number, self.columns
        x, y = number(cells[point.x]), number(cells[point.y])
        if point.fraction and not math.isnan(x):
            width, height = (number(cells[index]) for index in columns.media_size)
            if not (point.on_media and width > 0 and height > 0):
                width, height = screen_for_fractions(self.file, self.hints, self.contents)
            x, y = x * width, y * height
        if point.on_media:
            left, top = (number(cells[index]) for index in columns.media_corner)
            if not math.isnan(left + top):
                return x + left, y + top
        return x, y

    def finish(self) -> list[Track]:
        """Brings the times to milliseconds and gives each fixation to one trial."""
        ms_per_unit = MS_PER[self.columns.time_unit or self.hints.time_unit or self._guess_unit()]
        has_names = any(track.stimulus not in (None, NO_STIMULUS) for track in self.tracks)
        for track in self.tracks:
            if not has_names:
                track.stimulus = None
            track.messages = [(time * ms_per_unit, text) for time, text in track.messages]
            track.shown = track.shown[0] * ms_per_unit, track.shown[1] * ms_per_unit
            for values in track.samples.values():
                as_table(values)[:, 0] *= ms_per_unit
        self.contents.pixels_per_degree = self._pixels_per_degree()
        self._place_fixations(ms_per_unit)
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
        ratios = [
            (event.last - event.first) / event.duration
            for event in events
            if event.last > event.first
        ]
        if not ratios:  # each fixation has one row
            ratios = [
                (following.first - event.first) / event.duration
                for event, following in pairwise(events)
                if following.first > event.first
            ]
        if ratios:
            return "us" if statistics.median(ratios) > 100 else "ms"
        for track in self.tracks:
            for values in track.samples.values():
                steps = np.diff(as_table(values)[:, 0])
                if (steps > 0).any():  # No tracker is slower than 5 Hz or faster than 5,000.
                    return "us" if np.median(steps[steps > 0]) > 200 else "ms"
        return "ms"

    def _place_fixations(self, ms_per_unit: float) -> None:
        notes = self.contents.notes
        hit_counts: Counter[int] = Counter()
        for event in self.events.values():
            for part in event.parts.values():
                hit_counts.update(part.hits)
        area_numbers = {
            track: {area: number for number, area in enumerate(areas)}
            for track, areas in self._areas_by_track.items()
        }
        for track, areas in self._areas_by_track.items():
            track.labels = [self.columns.area_label(area, track.stimulus) for area in areas]
        for event in self.events.values():
            track, part = max(event.parts.items(), key=lambda pair: pair[1].rows)
            notes["fixations across two stimuli, given to the longer part"] += len(event.parts) > 1
            notes["fixations in several areas, given to the least visited"] += len(part.hits) > 1
            # Of nested areas, the one with fewer fixations is the inner one: the word.
            innermost = min(part.hits, key=hit_counts.__getitem__, default=ABSENT)
            area = area_numbers[track].get(innermost, NO_AREA)
            duration = event.duration * MS_PER[self.columns.duration_unit]
            onset = _onset(event, duration, ms_per_unit)
            track.fixations[COMBINED].append(Fixation(onset, duration, part.x, part.y, area=area))


def _onset(event: _FixationEvent, duration: float, ms_per_unit: float) -> float:
    """An export can begin in the middle of a fixation, whose start is then reckoned back."""
    first, last = event.first * ms_per_unit, event.last * ms_per_unit
    rows = sum(part.rows for part in event.parts.values())
    if event.opens_recording and rows > 1:
        step = (last - first) / (rows - 1)
        if duration > last - first + 3 * step > 0:
            return last + step - duration
    return first
