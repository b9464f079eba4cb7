"""Gazepoint Analysis exports: `*_all_gaze.csv` (samples) and `*_fixations.csv`."""

import math
import re
from collections.abc import Sequence

import numpy as np

from gazelens.formats.contents import Contents, Hints
from gazelens.formats.files import InputFile
from gazelens.formats.tables.files.grid import is_missing
from gazelens.formats.trackers.rows import ABSENT, Rows, has_header, named, plain
from gazelens.formats.trackers.tracks import (
    COMBINED,
    Fixation,
    Track,
    add_recordings,
    add_track,
    leave_to_twin,
    screen_for_fractions,
    twin,
)

_STEPS, _FEWEST_STEPS = 200, 4
_FIXATION = ("fpogs", "fpogd", "fpogx", "fpogy")
_GAZE = {"left": "lpog", "right": "rpog", COMBINED: "bpog"}
_PUPIL = {"left": "lpmm", "right": "rpmm", COMBINED: "no column"}


def recognises(file: InputFile) -> bool:
    return "pog" in file.head_text.lower() and has_header(file, _is_header)


def _is_header(cells: Sequence[str]) -> bool:
    names = set(map(plain, cells))
    return names.issuperset(_FIXATION) or names >= {"bpogx", "bpogy", "bpogv"}


def read(file: InputFile, hints: Hints) -> Contents:
    contents = Contents("gazepoint")
    if (other := twin(file, "fixations", "all_gaze")) and recognises(other):
        return leave_to_twin(contents, file, other)
    contents.screen = hints.screen or _screen(Rows(file, hints, Contents("gazepoint"), _is_header))
    screen = screen_for_fractions(file, hints, contents)
    tracks = _Export(Rows(file, hints, contents, _is_header), screen).tracks(hints.samples)
    if not hints.samples and not any(track.fixations for track in tracks):
        tracks = _Export(Rows(file, hints, contents, _is_header), screen).tracks(with_samples=True)
    return add_recordings(contents, tracks, file, hints)


def _screen(rows: Rows) -> tuple[int, int] | None:
    """No column holds the size. But SACCADE_MAG gives the steps between fixations in pixels."""
    places = [rows.column(name) for name in ("fpogx", "fpogy", "saccademag")]
    if ABSENT in places:
        return None
    steps, before = [], (math.nan, math.nan)
    for cells in rows.body():
        x, y, length = (rows.number(cells[place]) for place in places)
        if length > 0:
            steps.append((x - before[0], y - before[1], length))
            before = x, y
        if len(steps) > _STEPS:
            break
    table = np.array(steps).reshape(-1, 3)
    table = table[np.isfinite(table).all(axis=1)]
    # A step after a change of stimulus or a deleted row does not fit, so the worst go in turn.
    for _ in range(len(table) // 2):
        squares = table**2
        sides, _, rank, _ = np.linalg.lstsq(squares[:, :2], squares[:, 2])
        if rank < 2 or len(table) < _FEWEST_STEPS:
            break
        errors = np.abs(np.sqrt(np.abs(squares[:, :2] @ sides)) - table[:, 2])
        if errors.max() < 0.1 and (sides > 100**2).all() and (sides < 100_000**2).all():
            return round(math.sqrt(sides[0])), round(math.sqrt(sides[1]))
        table = np.delete(table, errors.argmax(), axis=0)
    return None


class _Export:
    def __init__(self, rows: Rows, screen: tuple[int, int]) -> None:
        self.rows, (self.width, self.height) = rows, screen
        names = [plain(name) for name in rows.header]
        # The time column is named for the moment at which the recording began.
        self.time = rows.column(*(name for name in names if re.fullmatch(r"time(\d.*)?", name)))
        self.media, self.name = rows.column("mediaid"), rows.column("medianame")
        self.user, self.valid = rows.column("user", "userdata"), rows.column("fpogv")
        self.id = rows.column("fpogid", "fpogs")
        self.fixation = [rows.column(name) for name in _FIXATION]
        self.gaze = {
            eye: [*(rows.column(prefix + end) for end in "xyv"), rows.column(_PUPIL[eye])]
            for eye, prefix in _GAZE.items()
            if f"{prefix}x" in names
        }
        self.places: dict[float, int] = {}  # of the trial's fixations, by id
        self.marker = ""

    def tracks(self, with_samples: bool) -> list[Track]:
        tracks: list[Track] = []
        shown, before, count = None, -math.inf, 0
        for cells in self.rows.body():
            time = self.rows.number(cells[self.time]) * 1000
            media = (cells[self.media].strip(), named(cells[self.name]))
            # The clock starts again with each showing, also of the same stimulus.
            if media != shown or time < before - 500:
                self._begin(tracks, media[1])
            shown, before, count = media, time, count + 1
            self._add_fixation(tracks[-1], cells)
            self._add_marker(tracks[-1], time, cells[self.user].strip())
            if with_samples:
                self._add_samples(tracks[-1], time, cells)
        if count == sum(len(track.fixations.get(COMBINED, ())) for track in tracks):
            for track in tracks:  # One row for each fixation is no stream of samples.
                track.samples.clear()
        return tracks

    def _begin(self, tracks: list[Track], name: str | None) -> None:
        file = self.rows.file
        reader = re.sub(r"(?i)_(all_gaze|fixations)$", "", file.stem) or file.stem
        add_track(tracks, Track(reader, name or str(len(tracks) + 1), name), file)
        self.places, self.marker = {}, ""

    def _add_fixation(self, track: Track, cells: list[str]) -> None:
        """A fixation grows from row to row, so its last valid row has its duration."""
        if ABSENT in self.fixation or not self._is_valid(cells, self.valid):
            return
        start, duration, x, y = (self.rows.number(cells[place]) for place in self.fixation)
        fixation = Fixation(start * 1000, duration * 1000, x * self.width, y * self.height)
        number = self.rows.number(cells[self.id])
        if math.isnan(number) or math.isnan(duration):
            self.rows.contents.notes["rows of a fixation without its id or duration, left out"] += 1
            return
        found = track.fixations[COMBINED]
        place = self.places.setdefault(number, len(found))
        if place == len(found):
            found.append(fixation)
        elif fixation.duration >= found[place].duration:
            found[place] = fixation

    def _add_marker(self, track: Track, time: float, marker: str) -> None:
        # A marker stays on every row until the next one.
        if marker != self.marker and not is_missing(marker):
            track.messages.append((time, marker))
        self.marker = marker

    def _add_samples(self, track: Track, time: float, cells: list[str]) -> None:
        for eye, (x, y, valid, pupil) in self.gaze.items():
            seen = 1.0 if self._is_valid(cells, valid) else math.nan
            values = [seen * self.rows.number(cells[place]) for place in (x, y, pupil)]
            sample = (time, values[0] * self.width, values[1] * self.height, values[2])
            track.samples[eye].extend(sample)

    def _is_valid(self, cells: list[str], place: int) -> bool:
        if (word := cells[place].strip().lower()) in ("true", "false"):
            return word == "true"
        return place == ABSENT or self.rows.number(cells[place]) == 1
