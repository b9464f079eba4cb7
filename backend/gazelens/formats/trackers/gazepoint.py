"""Gazepoint Analysis exports: `*_all_gaze.csv` (samples) and `*_fixations.csv`."""

import math
import re
from collections.abc import Sequence

import numpy as np

from gazelens.formats.contents import Contents, Hints
from gazelens.formats.files import InputFile
from gazelens.formats.tables.files.grid import is_missing
from gazelens.formats.trackers.rows import (
    ABSENT,
    ExportRows,
    has_header,
    name_in_cell,
    normalise_name,
)
from gazelens.formats.trackers.tracks import (
    COMBINED,
    Fixation,
    Track,
    add_recordings,
    add_track,
    find_twin,
    screen_for_fractions,
    skip_for_twin,
)

_MAX_SACCADES, _MIN_SACCADES = 200, 4
_FIXATION_COLUMNS = ("fpogs", "fpogd", "fpogx", "fpogy")
_GAZE_PREFIXES = {"left": "lpog", "right": "rpog", COMBINED: "bpog"}
_PUPIL_COLUMNS = {"left": "lpmm", "right": "rpmm", COMBINED: "no column"}


def recognises(file: InputFile) -> bool:
    """Whether its header has Gazepoint's fixation (FPOG) or best-gaze (BPOG) columns."""
    return "pog" in file.head_text.lower() and has_header(file, _is_header)


def _is_header(cells: Sequence[str]) -> bool:
    names = set(map(normalise_name, cells))
    return names.issuperset(_FIXATION_COLUMNS) or names >= {"bpogx", "bpogy", "bpogv"}


def read(file: InputFile, hints: Hints) -> Contents:
    """A recording for each showing of a stimulus. The file has fractions of the screen."""
    contents = Contents("gazepoint")
    if (twin := find_twin(file, "fixations", "all_gaze")) and recognises(twin):
        return skip_for_twin(contents, file, twin)
    contents.screen = hints.screen or _infer_screen(
        ExportRows(file, hints, Contents("gazepoint"), _is_header)
    )
    screen = screen_for_fractions(file, hints, contents)
    tracks = _Export(ExportRows(file, hints, contents, _is_header), screen).tracks(hints.samples)
    if not hints.samples and not any(track.fixations for track in tracks):
        tracks = _Export(ExportRows(file, hints, contents, _is_header), screen).tracks(
            with_samples=True
        )
    return add_recordings(contents, tracks, file, hints)


def _infer_screen(rows: ExportRows) -> tuple[int, int] | None:
    """The screen's size in pixels, which no column holds, or None.

    SACCADE_MAG is in pixels, so least squares can fit length² = (dx · width)² + (dy · height)².
    """
    columns = [rows.column(name) for name in ("fpogx", "fpogy", "saccademag")]
    if ABSENT in columns:
        return None
    saccades, previous = [], (math.nan, math.nan)
    for cells in rows.body():
        x, y, length = (rows.number(cells[column]) for column in columns)
        if length > 0:
            saccades.append((x - previous[0], y - previous[1], length))
            previous = x, y
        if len(saccades) > _MAX_SACCADES:
            break
    table = np.array(saccades).reshape(-1, 3)
    table = table[np.isfinite(table).all(axis=1)]
    # A saccade across a change of stimulus or a deleted row is an outlier: drop the worst in turn.
    for _ in range(len(table) // 2):
        squares = table**2
        squared_sides, _, rank, _ = np.linalg.lstsq(squares[:, :2], squares[:, 2])
        if rank < 2 or len(table) < _MIN_SACCADES:
            break
        errors = np.abs(np.sqrt(np.abs(squares[:, :2] @ squared_sides)) - table[:, 2])
        if (
            errors.max() < 0.1
            and (squared_sides > 100**2).all()
            and (squared_sides < 100_000**2).all()
        ):
            return round(math.sqrt(squared_sides[0])), round(math.sqrt(squared_sides[1]))
        table = np.delete(table, errors.argmax(), axis=0)
    return None


class _Export:
    """The export's columns, and the state of one pass over its rows."""

    def __init__(self, rows: ExportRows, screen: tuple[int, int]) -> None:
        self.rows, (self.width, self.height) = rows, screen
        names = [normalise_name(name) for name in rows.header]
        # The time column is named for the moment at which the recording began.
        self.time = rows.column(*(name for name in names if re.fullmatch(r"time(\d.*)?", name)))
        self.media, self.name = rows.column("mediaid"), rows.column("medianame")
        self.user, self.valid = rows.column("user", "userdata"), rows.column("fpogv")
        self.id = rows.column("fpogid", "fpogs")
        self.fixation = [rows.column(name) for name in _FIXATION_COLUMNS]
        self.gaze = {
            eye: [*(rows.column(prefix + end) for end in "xyv"), rows.column(_PUPIL_COLUMNS[eye])]
            for eye, prefix in _GAZE_PREFIXES.items()
            if f"{prefix}x" in names
        }
        self.fixation_index_by_id: dict[float, int] = {}  # within the current trial
        self.marker = ""

    def tracks(self, with_samples: bool) -> list[Track]:
        tracks: list[Track] = []
        shown, previous_time, row_count = None, -math.inf, 0
        for cells in self.rows.body():
            time = self.rows.number(cells[self.time]) * 1000
            media = (cells[self.media].strip(), name_in_cell(cells[self.name]))
            # The clock starts again with each showing, also of the same stimulus.
            if media != shown or time < previous_time - 500:
                self._begin(tracks, media[1])
            shown, previous_time, row_count = media, time, row_count + 1
            self._add_fixation(tracks[-1], cells)
            self._add_marker(tracks[-1], time, cells[self.user].strip())
            if with_samples:
                self._add_samples(tracks[-1], time, cells)
        if row_count == sum(len(track.fixations.get(COMBINED, ())) for track in tracks):
            for track in tracks:  # One row for each fixation is no stream of samples.
                track.samples.clear()
        return tracks

    def _begin(self, tracks: list[Track], name: str | None) -> None:
        file = self.rows.file
        reader = re.sub(r"(?i)_(all_gaze|fixations)$", "", file.stem) or file.stem
        add_track(tracks, Track(reader, name or str(len(tracks) + 1), name), file)
        self.fixation_index_by_id, self.marker = {}, ""

    def _add_fixation(self, track: Track, cells: list[str]) -> None:
        """A fixation grows from row to row, so its last valid row has its duration."""
        if ABSENT in self.fixation or not self._is_valid(cells, self.valid):
            return
        start, duration, x, y = (self.rows.number(cells[column]) for column in self.fixation)
        fixation = Fixation(start * 1000, duration * 1000, x * self.width, y * self.height)
        fixation_id = self.rows.number(cells[self.id])
        if math.isnan(fixation_id) or math.isnan(duration):
            self.rows.contents.notes["rows of a fixation without its id or duration, left out"] += 1
            return
        fixations = track.fixations[COMBINED]
        index = self.fixation_index_by_id.setdefault(fixation_id, len(fixations))
        if index == len(fixations):
            fixations.append(fixation)
        elif fixation.duration >= fixations[index].duration:
            fixations[index] = fixation

    def _add_marker(self, track: Track, time: float, marker: str) -> None:
        # A marker stays on every row until the next one.
        if marker != self.marker and not is_missing(marker):
            track.messages.append((time, marker))
        self.marker = marker

    def _add_samples(self, track: Track, time: float, cells: list[str]) -> None:
        for eye, (x_column, y_column, valid_column, pupil_column) in self.gaze.items():
            is_valid = self._is_valid(cells, valid_column)
            x, y, pupil = (
                self.rows.number(cells[column]) for column in (x_column, y_column, pupil_column)
            )
            if not is_valid:
                x = y = pupil = math.nan
            track.samples[eye].extend((time, x * self.width, y * self.height, pupil))

    def _is_valid(self, cells: list[str], column: int) -> bool:
        if (word := cells[column].strip().lower()) in ("true", "false"):
            return word == "true"
        return column == ABSENT or self.rows.number(cells[column]) == 1
