"""BIDS eye tracking: a `_physio` table of samples, with the files beside it that explain it.

The tables have no header, so here the standard's file names are part of the content.
"""

import math
from array import array
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.contents import Contents, Hints
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.tables.files.grid import is_missing
from gazelens.formats.trackers.bids_layout import Name, companions, parse_name, sidecar, tables
from gazelens.formats.trackers.rows import ABSENT, Rows, plain
from gazelens.formats.trackers.tracks import (
    COMBINED,
    MS_PER,
    Fixation,
    Track,
    add_recordings,
    add_track,
    as_table,
    choose_eye,
    count_valid,
    screen_for_fractions,
    screen_size,
)
from gazelens.gaze.detection import pixels_per_degree

_OWN = {"physio", "physioevents"}
_OTHER = {"events", "scans", "sessions", "channels", "electrodes", "coordsystem", "eeg", "meg"}
_TOP_LEVEL = {"participants", "README", "CHANGES", "LICENSE", "CITATION", ".bidsignore"}
_UNIT_WORDS = {"sec": "s", "second": "s", "millisecond": "ms", "microsecond": "us", "µs": "us"}
_FIX_SIDECAR = "Correct its .json sidecar"


def recognises(file: InputFile) -> bool:
    name = parse_name(file.name)
    if name.suffix in _OWN and name.extension in (".tsv", ".json"):
        return bool(name.entities)
    if name.suffix == "description":
        return '"BIDSVersion"' in file.head_text
    # These names mean nothing by themselves: they are BIDS only beside a recording.
    if (name.suffix in _OTHER and name.entities) or file.stem in _TOP_LEVEL:
        return any(parse_name(t.name).folder.startswith(name.folder) for t in tables(file))
    return False


def read(file: InputFile, hints: Hints) -> Contents:
    contents, name = Contents("bids"), parse_name(file.name)
    if (name.suffix, name.extension) != ("physio", ".tsv"):
        _check_partner(file, name)
        return contents
    described = _described(file)
    if not _is_gaze(described):
        contents.warnings.append(f"{file.name} was left out: it is not a recording of gaze.")
        return contents
    if _chosen_eye(file, hints, contents) is not file:
        return contents
    run = _Run(file, hints, contents)
    # The eye is settled, and a warning about it has been given.
    return add_recordings(contents, run.tracks(), file, hints.model_copy(update={"eye": None}))


def _check_partner(file: InputFile, name: Name) -> None:
    if (name.suffix, name.extension) == ("physioevents", ".tsv"):
        if companions(file, "physio", ".tsv"):
            _described(file)
            return
    elif tables(file):
        return
    problem = "it belongs to a BIDS recording whose table of samples is missing"
    raise BadFile(
        file.name, problem, "Add the _physio.tsv.gz file and its .json, or zip the folder"
    )


def _described(file: InputFile) -> dict[str, Any]:
    described = sidecar(file, parse_name(file.name).suffix)
    if not described:
        problem = "a BIDS table has no header, and the sidecar that names its columns is missing"
        raise BadFile(file.name, problem, f"Add {file.stem}.json")
    columns = described.get("Columns")
    if not (columns and isinstance(columns, list) and all(isinstance(c, str) for c in columns)):
        raise BadFile(file.name, "its sidecar has no list of Columns", _FIX_SIDECAR)
    return described


def _is_gaze(described: dict[str, Any]) -> bool:
    return described.get("PhysioType") == "eyetrack" or "x_coordinate" in described["Columns"]


def _eye(described: dict[str, Any]) -> str:
    eye = str(described.get("RecordedEye")).lower()
    return eye if eye in ("left", "right") else COMBINED


def _chosen_eye(file: InputFile, hints: Hints, contents: Contents) -> InputFile:
    """Every eye's file comes to the same choice, and only the chosen one says so."""
    run = parse_name(file.name).run
    eyes: dict[str, InputFile] = {}
    for table in tables(file):
        if parse_name(table.name).run == run and _is_gaze(described := _described(table)):
            eyes.setdefault(_eye(described), table)
    amounts = dict.fromkeys(eyes, 1)
    if len(eyes) > 1 and hints.eye not in eyes:
        amounts = {
            eye: count_valid(_Run(table, hints, Contents("bids")).samples)
            for eye, table in eyes.items()
        }
    warnings: list[str] = []
    eye = choose_eye(amounts, "valid samples", file, hints, warnings)
    chosen = eyes[eye or next(iter(eyes))]
    if chosen.name != file.name:
        contents.notes["files of another eye, left out"] += 1
        return chosen
    contents.warnings += [w.replace(" has both", "'s recording has both") for w in warnings]
    return file


def _number(described: dict[str, Any], key: str) -> float:
    value = described.get(key)
    return float(value) if isinstance(value, int | float) and abs(value) < 1e15 else math.nan


def _unit(described: dict[str, Any], column: str) -> str:
    entry = described.get(column)
    return str(entry.get("Units") or "").lower() if isinstance(entry, dict) else ""


def _ms_per(described: dict[str, Any], column: str) -> float | None:
    unit = _unit(described, column).replace("μ", "µ")
    return MS_PER.get(_UNIT_WORDS.get(unit) or _UNIT_WORDS.get(unit.removesuffix("s"), unit))


def _scale(shown: dict[str, Any], screen: tuple[int, int] | None) -> float | None:
    size, distance = shown.get("ScreenSize"), shown.get("ScreenDistance")
    if isinstance(distance, list) and distance:  # the screen's place, as x, y and z
        distance = distance[-1]
    if screen is None or not isinstance(size, list) or not size:
        return None
    sizes = {"width": size[0], "distance": distance}
    return pixels_per_degree(screen[0], _number(sizes, "width"), _number(sizes, "distance"))


def _text(cells: list[str], *places: int) -> str:
    return next((cells[p].strip() for p in places if not is_missing(cells[p])), "")


@dataclass(frozen=True)
class _Showing:
    start: float
    end: float
    stimulus: str


class _Run:
    """One eye's samples in milliseconds and screen pixels, and what happened during them."""

    def __init__(self, file: InputFile, hints: Hints, contents: Contents) -> None:
        self.file, self.hints, self.contents = file, hints, contents
        self.described = _described(file)
        self.rate = _number(self.described, "SamplingFrequency")
        self.messages: list[tuple[float, str]] = []
        self.samples = array("d")
        self._read_samples()
        self.table = as_table(self.samples)
        self.scale = self._time_scale()
        self.table[:, 0] *= self.scale
        self._to_screen()
        timed = self.table[np.isfinite(self.table[:, 0])]
        self.table = timed[np.argsort(timed[:, 0], kind="stable")]
        self.start = float(self.table[0, 0]) if len(self.table) else 0.0

    def _rows(self, file: InputFile, described: dict[str, Any]) -> Rows:
        return Rows(file, self.hints, self.contents, described["Columns"])

    def _read_samples(self) -> None:
        rows = self._rows(self.file, self.described)
        places = [rows.column(name) for name in ("xcoordinate", "ycoordinate", "pupilsize")]
        if ABSENT in places[:2]:
            problem = "its Columns lack x_coordinate or y_coordinate"
            raise BadFile(self.file.name, problem, _FIX_SIDECAR)
        self.clock = rows.column("timestamp")
        for count, cells in enumerate(rows.body()):
            time = count if self.clock == ABSENT else rows.time(cells[self.clock])
            self.samples.extend((time, *(rows.number(cells[place]) for place in places)))

    def _time_scale(self) -> float:
        if self.clock != ABSENT and (scale := _ms_per(self.described, "timestamp")):
            return scale
        if self.clock != ABSENT and self.hints.time_unit:
            return MS_PER[self.hints.time_unit]
        interval = self._interval()
        steps = np.diff(self.table[:, 0])
        if self.clock == ABSENT or not (steps > 0).any():
            return interval
        step = max(float(np.median(steps[steps > 0])), 1e-12)
        return min(MS_PER.values(), key=lambda scale: abs(math.log(step * scale / interval)))

    def _interval(self) -> float:
        if not self.rate > 1e-3:
            raise BadFile(self.file.name, "its sidecar has no SamplingFrequency", _FIX_SIDECAR)
        return 1000 / self.rate

    def _to_screen(self) -> None:
        shown = sidecar(self.file, "events").get("StimulusPresentation")
        shown = shown if isinstance(shown, dict) else {}
        stated = screen_size(str(shown.get("ScreenResolution")).replace(".0", ""))
        self.contents.screen = self.hints.screen or stated
        self.contents.pixels_per_degree = _scale(shown, self.contents.screen)
        system = self.described.get("SampleCoordinateSystem", "gaze-on-screen")
        unit = _unit(self.described, "x_coordinate")
        if system != "gaze-on-screen" or (unit and not unit.startswith(("pix", "px", "norm"))):
            problem = f"its gaze is {str(system)[:40]!r}, with the unit {unit[:40]!r}"
            raise BadFile(self.file.name, problem, "Convert it to pixels on the screen")
        if unit.startswith("norm"):
            self.table[:, 1:3] *= screen_for_fractions(self.file, self.hints, self.contents)
        origin = shown.get("ScreenOrigin")
        if isinstance(origin, list) and origin != ["top", "left"]:
            self._move_origin([str(word) for word in origin])

    def _move_origin(self, origin: list[str]) -> None:
        if self.contents.screen is None or len(origin) != 2:
            problem = "its ScreenOrigin is not the top left, and cannot be moved there"
            raise BadFile(self.file.name, problem, "Give --screen, and check ScreenOrigin")
        width, height = screen_for_fractions(self.file, self.hints, self.contents)
        x, y = self.table[:, 1], self.table[:, 2]
        if "left" not in origin:
            x[:] = width - x if "right" in origin else x + width / 2
        if "bottom" in origin:
            y[:] = height - y
        elif "top" not in origin:
            y[:] = height / 2 + (y if self.hints.y_axis == "down" else -y)
            if self.hints.y_axis is None:
                self.contents.questions["y_axis"] = (
                    f"{self.file.name} counts from the middle of the screen, and does not say "
                    "which way y grows. Say up, as in PsychoPy, or down (--y-axis)."
                )

    def tracks(self) -> list[Track]:
        """One for each stimulus that the task's events name, or one for the whole run."""
        name, eye = parse_name(self.file.name), _eye(self.described)
        entities = dict(name.entities)
        fixations = sorted(self._fixations())
        showings = self._showings() or [_Showing(-math.inf, math.inf, entities.get("task", ""))]
        self.messages.sort()
        onsets = np.array([fixation.onset for fixation in fixations])
        moments = np.array([time for time, _ in self.messages])
        trial = "_".join(f"{k}-{v}" for k, v in name.entities if k not in ("sub", "recording"))
        tracks: list[Track] = []
        for showing in showings:
            track = Track(entities.get("sub", self.file.stem), trial or "1", showing.stimulus)
            track.variables = {k: entities[k] for k in ("ses", "task", "run") if k in entities}
            track.shown = showing.start, showing.end
            track.fixations[eye] = fixations[_during(onsets, showing)]
            track.messages = self.messages[_during(moments, showing, with_end=True)]
            track.samples[eye].frombytes(self.table[_during(self.table[:, 0], showing)].tobytes())
            add_track(tracks, track, self.file)
        kept = sum(len(track.fixations[eye]) for track in tracks)
        self.contents.notes["fixations while no stimulus was shown, left out"] += (
            len(fixations) - kept
        )
        return tracks

    def _fixations(self) -> list[Fixation]:
        found = companions(self.file, "physioevents", ".tsv")
        if not found:
            return []
        described = _described(found[-1])
        rows = self._rows(found[-1], described)
        onset_at, length, kind, message = map(
            rows.column, ("onset", "duration", "trialtype", "message")
        )
        zero, scale = self._event_clock(described)
        per_duration = _ms_per(described, "duration") or MS_PER["s"]
        spans = []
        for cells in rows.body():
            onset, label = zero + rows.time(cells[onset_at]) * scale, plain(cells[kind])
            if math.isnan(onset):
                self.contents.notes["events without an onset, left out"] += 1
                continue
            if label == "fixation":
                spans.append((onset, rows.number(cells[length]) * per_duration))
            movement = label in ("fixation", "saccade", "blink")
            if text := _text(cells, message, ABSENT if movement else kind):
                self.messages.append((onset, text))
        return _locate(np.array(spans).reshape(-1, 2), self.table)

    def _event_clock(self, described: dict[str, Any]) -> tuple[float, float]:
        """The time of onset 0, and the milliseconds in one step of onset."""
        if described.get("OnsetSource") == "n/a":  # Onsets count rows of the samples.
            return self.start, self._interval()
        if self.clock == ABSENT:
            return self.start, _ms_per(described, "onset") or MS_PER["s"]
        return 0.0, _ms_per(described, "onset") or self.scale

    def _showings(self) -> list[_Showing]:
        """Also keeps the task's events as messages. They count seconds from the run's start."""
        found = companions(self.file, "events", ".tsv")
        if not found:
            return []
        rows = Rows(found[-1], self.hints, self.contents, lambda row: "onset" in map(plain, row))
        onset_at, length, kind, value, shown = map(
            rows.column, ("onset", "duration", "trialtype", "value", "stimfile")
        )
        zero = self.start - float(np.nan_to_num(_number(self.described, "StartTime"))) * 1000
        showings = []
        for cells in rows.body():
            if math.isnan(onset := zero + rows.number(cells[onset_at]) * 1000):
                continue
            if text := _text(cells, kind, value, shown):
                self.messages.append((onset, text))
            if stimulus := _text(cells, shown):
                duration = rows.number(cells[length]) * 1000
                end = onset + duration if duration > 0 else math.inf
                showings.append(_Showing(onset, end, stimulus.rpartition("/")[2]))
        showings.sort(key=lambda showing: showing.start)
        ended = [_Showing(a.start, min(a.end, b.start), a.stimulus) for a, b in pairwise(showings)]
        return [showing for showing in ended if showing.end > showing.start] + showings[-1:]


def _during(times: Floats, showing: _Showing, with_end: bool = False) -> slice:
    end = np.searchsorted(times, showing.end, "right" if with_end else "left")
    return slice(int(np.searchsorted(times, showing.start)), int(end))


def _locate(spans: Floats, samples: Floats) -> list[Fixation]:
    """Events have no position, so it is the mean of the valid samples during each."""
    onset, duration = spans[np.argsort(spans[:, 0], kind="stable")].T
    # Rounded onsets make events overlap; a sample counts for the later one.
    end = np.minimum(onset + np.nan_to_num(duration), np.append(onset[1:], np.inf)[: len(onset)])
    seen = samples[np.isfinite(samples[:, 1:3]).all(axis=1)]
    # A microsecond of slack, as 0.3 s is not exactly 300 ms in floating point.
    first, last = (np.searchsorted(seen[:, 0], times - 1e-3) for times in (onset, end))
    fixations = []
    for start, length, a, b in zip(onset.tolist(), duration.tolist(), first, last, strict=True):
        x, y, pupil = seen[a:b, 1:].mean(axis=0).tolist() if b > a else [math.nan] * 3
        fixations.append(Fixation(start, length, x, y, pupil))
    return fixations
