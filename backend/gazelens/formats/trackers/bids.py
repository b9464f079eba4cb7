"""BIDS eye tracking: a `_physio` table of samples, with the files beside it that explain it.

The tables have no header, so here the standard's file names are part of the content.
"""

import math
from array import array
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.contents import Contents, Hints
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.tables.files.grid import is_missing
from gazelens.formats.trackers.bids_layout import (
    BidsName,
    Sidecar,
    companions,
    parse_name,
    sample_tables,
    sidecar,
)
from gazelens.formats.trackers.bids_sidecars import (
    CORRECT_SIDECAR,
    column_unit,
    describes_gaze,
    display_scale,
    ms_per_unit,
    recorded_eye,
    stated_number,
    table_metadata,
)
from gazelens.formats.trackers.rows import ABSENT, ExportRows, normalise_name
from gazelens.formats.trackers.tracks import (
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

_GAZE_SUFFIXES = {"physio", "physioevents"}
_OTHER_SUFFIXES = {
    "events",
    "scans",
    "sessions",
    "channels",
    "electrodes",
    "coordsystem",
    "eeg",
    "meg",
}
_TOP_LEVEL = {"participants", "README", "CHANGES", "LICENSE", "CITATION", ".bidsignore"}


def recognises(file: InputFile) -> bool:
    """Whether it is named as a BIDS recording, or as a file that accompanies one."""
    name = parse_name(file.name)
    if name.suffix in _GAZE_SUFFIXES and name.extension in (".tsv", ".json"):
        return bool(name.entities)
    if name.suffix == "description":
        return '"BIDSVersion"' in file.head_text
    # These names mean nothing by themselves: they are BIDS only beside a recording.
    if (name.suffix in _OTHER_SUFFIXES and name.entities) or file.stem in _TOP_LEVEL:
        return any(
            parse_name(table.name).folder.startswith(name.folder) for table in sample_tables(file)
        )
    return False


def read(file: InputFile, hints: Hints) -> Contents:
    """The recordings of one run, from the chosen eye's table. Its other files give nothing."""
    contents, name = Contents("bids"), parse_name(file.name)
    if (name.suffix, name.extension) != ("physio", ".tsv"):
        _require_samples(file, name)
        return contents
    metadata = table_metadata(file)
    if not describes_gaze(metadata):
        contents.warnings.append(f"{file.name} was left out: it is not a recording of gaze.")
        return contents
    if _chosen_eye(file, hints, contents) is not file:
        return contents
    run = _Run(file, hints, contents)
    # The eye is settled, and a warning about it has been given.
    return add_recordings(contents, run.tracks(), file, hints.model_copy(update={"eye": None}))


def _require_samples(file: InputFile, name: BidsName) -> None:
    if (name.suffix, name.extension) == ("physioevents", ".tsv"):
        if companions(file, "physio", ".tsv"):
            table_metadata(file)
            return
    elif sample_tables(file):
        return
    problem = "it belongs to a BIDS recording whose table of samples is missing"
    raise BadFile(
        file.name, problem, "Add the _physio.tsv.gz file and its .json, or zip the folder"
    )


def _chosen_eye(file: InputFile, hints: Hints, contents: Contents) -> InputFile:
    """Every eye's file comes to the same choice, and only the chosen one says so."""
    run = parse_name(file.name).run
    eyes: dict[str, InputFile] = {}
    for table in sample_tables(file):
        if parse_name(table.name).run == run and describes_gaze(metadata := table_metadata(table)):
            eyes.setdefault(recorded_eye(metadata), table)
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
    contents.warnings += [
        warning.replace(" has both", "'s recording has both") for warning in warnings
    ]
    return file


def _first_filled(cells: list[str], *columns: int) -> str:
    return next((cells[column].strip() for column in columns if not is_missing(cells[column])), "")


@dataclass(frozen=True)
class _Presentation:
    start: float
    end: float
    stimulus: str


class _Run:
    """One eye's samples in milliseconds and screen pixels, and what happened during them."""

    def __init__(self, file: InputFile, hints: Hints, contents: Contents) -> None:
        self.file, self.hints, self.contents = file, hints, contents
        self.metadata = table_metadata(file)
        self.rate = stated_number(self.metadata, "SamplingFrequency")
        self.messages: list[tuple[float, str]] = []
        self.samples = array("d")
        self._read_samples()
        self.table = as_table(self.samples)
        self.ms_per_tick = self._time_scale()
        self.table[:, 0] *= self.ms_per_tick
        self._to_screen()
        timed = self.table[np.isfinite(self.table[:, 0])]
        self.table = timed[np.argsort(timed[:, 0], kind="stable")]
        self.start = float(self.table[0, 0]) if len(self.table) else 0.0

    def _rows(self, file: InputFile, metadata: Sidecar) -> ExportRows:
        return ExportRows(file, self.hints, self.contents, metadata["Columns"])

    def _read_samples(self) -> None:
        rows = self._rows(self.file, self.metadata)
        columns = [rows.column(name) for name in ("xcoordinate", "ycoordinate", "pupilsize")]
        if ABSENT in columns[:2]:
            problem = "its Columns lack x_coordinate or y_coordinate"
            raise BadFile(self.file.name, problem, CORRECT_SIDECAR)
        self.time_column = rows.column("timestamp")
        for count, cells in enumerate(rows.body()):
            time = count if self.time_column == ABSENT else rows.time(cells[self.time_column])
            self.samples.extend((time, *(rows.number(cells[column]) for column in columns)))

    def _time_scale(self) -> float:
        """Milliseconds per unit of timestamp: as stated, or else what fits the sampling rate."""
        if self.time_column != ABSENT and (scale := ms_per_unit(self.metadata, "timestamp")):
            return scale
        if self.time_column != ABSENT and self.hints.time_unit:
            return MS_PER[self.hints.time_unit]
        interval = self._interval()
        steps = np.diff(self.table[:, 0])
        if self.time_column == ABSENT or not (steps > 0).any():
            return interval
        step = max(float(np.median(steps[steps > 0])), 1e-12)
        return min(MS_PER.values(), key=lambda scale: abs(math.log(step * scale / interval)))

    def _interval(self) -> float:
        if not self.rate > 1e-3:
            raise BadFile(self.file.name, "its sidecar has no SamplingFrequency", CORRECT_SIDECAR)
        return 1000 / self.rate

    def _to_screen(self) -> None:
        display = sidecar(self.file, "events").get("StimulusPresentation")
        display = display if isinstance(display, dict) else {}
        stated = screen_size(str(display.get("ScreenResolution")).replace(".0", ""))
        self.contents.screen = self.hints.screen or stated
        self.contents.pixels_per_degree = display_scale(display, self.contents.screen)
        system = self.metadata.get("SampleCoordinateSystem", "gaze-on-screen")
        unit = column_unit(self.metadata, "x_coordinate")
        if system != "gaze-on-screen" or (unit and not unit.startswith(("pix", "px", "norm"))):
            problem = f"its gaze is {str(system)[:40]!r}, with the unit {unit[:40]!r}"
            raise BadFile(self.file.name, problem, "Convert it to pixels on the screen")
        if unit.startswith("norm"):
            self.table[:, 1:3] *= screen_for_fractions(self.file, self.hints, self.contents)
        origin = display.get("ScreenOrigin")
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
        name, eye = parse_name(self.file.name), recorded_eye(self.metadata)
        entities = dict(name.entities)
        fixations = sorted(self._fixations())
        presentations = self._presentations() or [
            _Presentation(-math.inf, math.inf, entities.get("task", ""))
        ]
        self.messages.sort()
        onsets = np.array([fixation.onset for fixation in fixations])
        message_times = np.array([time for time, _ in self.messages])
        trial = "_".join(
            f"{key}-{value}" for key, value in name.entities if key not in ("sub", "recording")
        )
        tracks: list[Track] = []
        for presentation in presentations:
            track = Track(entities.get("sub", self.file.stem), trial or "1", presentation.stimulus)
            track.variables = {
                key: entities[key] for key in ("ses", "task", "run") if key in entities
            }
            track.shown = presentation.start, presentation.end
            track.fixations[eye] = fixations[_during(onsets, presentation)]
            track.messages = self.messages[_during(message_times, presentation, with_end=True)]
            track.samples[eye].frombytes(
                self.table[_during(self.table[:, 0], presentation)].tobytes()
            )
            add_track(tracks, track, self.file)
        kept = sum(len(track.fixations[eye]) for track in tracks)
        self.contents.notes["fixations while no stimulus was shown, left out"] += (
            len(fixations) - kept
        )
        return tracks

    def _fixations(self) -> list[Fixation]:
        event_files = companions(self.file, "physioevents", ".tsv")
        if not event_files:
            return []
        metadata = table_metadata(event_files[-1])
        rows = self._rows(event_files[-1], metadata)
        onset_column, duration_column, type_column, message_column = map(
            rows.column, ("onset", "duration", "trialtype", "message")
        )
        zero, scale = self._event_clock(metadata)
        ms_per_duration_unit = ms_per_unit(metadata, "duration") or MS_PER["s"]
        spans = []
        for cells in rows.body():
            onset, label = (
                zero + rows.time(cells[onset_column]) * scale,
                normalise_name(cells[type_column]),
            )
            if math.isnan(onset):
                self.contents.notes["events without an onset, left out"] += 1
                continue
            if label == "fixation":
                spans.append((onset, rows.number(cells[duration_column]) * ms_per_duration_unit))
            is_eye_movement = label in ("fixation", "saccade", "blink")
            if text := _first_filled(
                cells, message_column, ABSENT if is_eye_movement else type_column
            ):
                self.messages.append((onset, text))
        return _locate_fixations(np.array(spans).reshape(-1, 2), self.table)

    def _event_clock(self, metadata: Sidecar) -> tuple[float, float]:
        """The time of onset 0, and the milliseconds in one step of onset."""
        if metadata.get("OnsetSource") == "n/a":  # Onsets count rows of the samples.
            return self.start, self._interval()
        if self.time_column == ABSENT:
            return self.start, ms_per_unit(metadata, "onset") or MS_PER["s"]
        return 0.0, ms_per_unit(metadata, "onset") or self.ms_per_tick

    def _presentations(self) -> list[_Presentation]:
        """When each stimulus was shown, by the task's events, which are also kept as messages.

        Their onsets count seconds from the start of the run.
        """
        event_files = companions(self.file, "events", ".tsv")
        if not event_files:
            return []
        rows = ExportRows(
            event_files[-1],
            self.hints,
            self.contents,
            lambda row: "onset" in map(normalise_name, row),
        )
        onset_column, duration_column, type_column, value_column, stimulus_column = map(
            rows.column, ("onset", "duration", "trialtype", "value", "stimfile")
        )
        zero = self.start - float(np.nan_to_num(stated_number(self.metadata, "StartTime"))) * 1000
        presentations = []
        for cells in rows.body():
            if math.isnan(onset := zero + rows.number(cells[onset_column]) * 1000):
                continue
            if text := _first_filled(cells, type_column, value_column, stimulus_column):
                self.messages.append((onset, text))
            if stimulus := _first_filled(cells, stimulus_column):
                duration = rows.number(cells[duration_column]) * 1000
                end = onset + duration if duration > 0 else math.inf
                presentations.append(_Presentation(onset, end, stimulus.rpartition("/")[2]))
        presentations.sort(key=lambda presentation: presentation.start)
        ended = [
            replace(current, end=min(current.end, following.start))
            for current, following in pairwise(presentations)
        ]
        return [
            presentation for presentation in ended if presentation.end > presentation.start
        ] + presentations[-1:]


def _during(times: Floats, presentation: _Presentation, with_end: bool = False) -> slice:
    end = np.searchsorted(times, presentation.end, "right" if with_end else "left")
    return slice(int(np.searchsorted(times, presentation.start)), int(end))


def _locate_fixations(spans: Floats, samples: Floats) -> list[Fixation]:
    """Fixations at the mean of their valid samples, since BIDS events have no position.

    `spans` is (n, 2): onset and duration in ms. `samples` is (m, 4), in order of time.
    """
    onset, duration = spans[np.argsort(spans[:, 0], kind="stable")].T
    # Rounded onsets make events overlap; a sample counts for the later one.
    end = np.minimum(onset + np.nan_to_num(duration), np.append(onset[1:], np.inf)[: len(onset)])
    valid = samples[np.isfinite(samples[:, 1:3]).all(axis=1)]
    # A microsecond of slack, as 0.3 s is not exactly 300 ms in floating point.
    firsts, stops = (np.searchsorted(valid[:, 0], times - 1e-3) for times in (onset, end))
    fixations = []
    for start, length, first, stop in zip(
        onset.tolist(), duration.tolist(), firsts, stops, strict=True
    ):
        x, y, pupil = (
            valid[first:stop, 1:].mean(axis=0).tolist() if stop > first else [math.nan] * 3
        )
        fixations.append(Fixation(start, length, x, y, pupil))
    return fixations
