"""Trials as a tracker's export is read, and the rules that turn them into recordings."""

import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.contents import NO_AREA, Areas, Contents, Hints, Recording, Stimulus
from gazelens.formats.files import MAX_FILES, BadFile, InputFile
from gazelens.gaze.trials import OFF_TEXT, Fixations, Samples

COMBINED = "combined"  # the tracker's own software has made one signal of the two eyes
MS_PER = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
MAX_TRIALS = 10 * MAX_FILES


class Fixation(NamedTuple):
    """Times in ms, positions in pixels; NaN where missing."""

    onset: float
    duration: float
    x: float
    y: float
    pupil: float = math.nan
    area: int = NO_AREA


@dataclass(eq=False)
class Track:
    """One trial with every eye that the file has."""

    reader: str
    trial: str
    stimulus: str | None = None
    labels: list[str] = field(default_factory=list)  # of the areas, by Fixation.area
    variables: dict[str, str] = field(default_factory=dict)
    messages: list[tuple[float, str]] = field(default_factory=list)
    shown: tuple[float, float] = (-math.inf, math.inf)
    fixations: dict[str, list[Fixation]] = field(default_factory=lambda: defaultdict(list))
    # Time, x, y and pupil size, one sample after the other.
    samples: dict[str, "array[float]"] = field(
        default_factory=lambda: defaultdict(lambda: array("d"))
    )


def add_track(tracks: list[Track], track: Track, file: InputFile) -> Track:
    """Append the track and return it. Raises BadFile beyond MAX_TRIALS."""
    if len(tracks) >= MAX_TRIALS:
        problem = f"it has more than {MAX_TRIALS:,} trials"
        raise BadFile(file.name, problem, "Check that its rows are in the order of time")
    tracks.append(track)
    return track


def add_recordings(
    contents: Contents, tracks: Sequence[Track], file: InputFile, hints: Hints
) -> Contents:
    """One recording for each trial that has gaze, all of one reader's from the same eye."""
    by_reader: dict[str, list[Track]] = defaultdict(list)
    for track in tracks:
        by_reader[track.reader].append(track)
    for reader_tracks in by_reader.values():
        _add_reader(contents, reader_tracks, file, hints)
    if not contents.recordings:
        cure = "Export it again with the fixations or the gaze positions"
        raise BadFile(file.name, "it holds no fixations and no valid gaze samples", cure)
    contents.warnings = list(dict.fromkeys(contents.warnings))
    contents.notes = +contents.notes
    return contents


def _add_reader(contents: Contents, tracks: Sequence[Track], file: InputFile, hints: Hints) -> None:
    fixation_time: dict[str, float] = defaultdict(float)
    valid_samples: dict[str, float] = defaultdict(float)
    for track in tracks:
        for eye_name, rows in track.fixations.items():
            fixation_time[eye_name] += sum(row.duration for row in rows if row.duration > 0)
        for eye_name, values in track.samples.items():
            valid_samples[eye_name] += count_valid(values)
    fixation_eye = choose_eye(fixation_time, "fixation time", file, hints, contents.warnings)
    sample_eye = None
    if fixation_eye is None or hints.samples:
        sample_eye = choose_eye(valid_samples, "valid samples", file, hints, contents.warnings)
    index = 0
    for track in tracks:
        fixations = _fixations(track, fixation_eye, contents.notes)
        samples = None
        if sample_eye in track.samples:
            samples = make_samples(track.samples[sample_eye], contents.notes)
        if fixations is None and samples is None:
            contents.notes["trials without gaze, left out"] += 1
            continue
        index += 1
        eye = sample_eye or fixation_eye
        contents.recordings.append(_recording(track, index, eye, fixations, samples))


def _recording(
    track: Track, index: int, eye: str | None, fixations: Fixations | None, samples: Samples | None
) -> Recording:
    stimulus = None
    if track.labels:
        areas = Areas(np.arange(len(track.labels)), track.labels)
        stimulus = Stimulus(track.stimulus or track.trial, areas=areas, partial=True)
    elif track.stimulus:
        stimulus = Stimulus(track.stimulus)
    timed = [message for message in track.messages if math.isfinite(message[0])]
    return Recording(
        track.reader,
        track.trial,
        index,
        stimulus,
        eye=None if eye == COMBINED else eye,
        variables=track.variables,
        fixations=fixations,
        samples=samples,
        messages=sorted(timed, key=lambda message: message[0]),
        shown=track.shown,
    )


def choose_eye(
    amounts: Mapping[str, float], what: str, file: InputFile, hints: Hints, warnings: list[str]
) -> str | None:
    """The eye that was asked for, else the one with more data, else the right one; None if no data.

    `amounts` gives the data by eye, and `what` names it for the warning that is appended.
    """
    eyes = [eye for eye in ("right", "left") if amounts.get(eye, 0) > 0]
    if hints.eye in eyes:
        return hints.eye
    chosen = max(eyes, key=amounts.__getitem__, default=None)
    if chosen is None and amounts.get(COMBINED, 0) > 0:
        chosen = COMBINED
    if chosen and hints.eye:
        used = "the tracker's combined gaze" if chosen == COMBINED else f"the {chosen} eye"
        warnings.append(f"{file.name} has no {what} of the {hints.eye} eye alone; {used} was used.")
    elif len(eyes) == 2:
        tie = amounts["left"] == amounts["right"]
        reason = "both have as much data" if tie else f"it has more {what}"
        warnings.append(
            f"{file.name} has both eyes. The {chosen} eye was used, as {reason}; "
            "you can choose the other."
        )
    return chosen


def _fixations(track: Track, eye: str | None, notes: Counter[str]) -> Fixations | None:
    rows = track.fixations.get(eye or "", [])
    kept = [row for row in rows if row.duration >= 0]
    notes["fixations without a duration, left out"] += len(rows) - len(kept)
    if not kept:
        return None
    table = np.array(kept, dtype=float)
    onset, duration, x, y, pupil, area = table[np.argsort(table[:, 0], kind="stable")].T
    has_position = np.isfinite(x) & np.isfinite(y)
    notes["fixations without a position"] += int((~has_position).sum())
    return Fixations(
        duration=duration,
        offset=np.full(len(kept), OFF_TEXT),
        onset=_none_if_all_missing(onset),
        x=_none_if_all_missing(np.where(has_position, x, np.nan)),
        y=_none_if_all_missing(np.where(has_position, y, np.nan)),
        pupil=_none_if_all_missing(np.where(pupil > 0, pupil, np.nan)),
        area=area.astype(int) if track.labels else None,
    )


def as_table(values: "array[float]") -> Floats:
    """A view of shape (samples, 4): time, x, y, pupil."""
    return np.frombuffer(values).reshape(-1, 4)


def count_valid(values: "array[float]") -> int:
    """How many samples have a time and a position."""
    return int(np.isfinite(as_table(values)[:, :3]).all(axis=1).sum())


def make_samples(values: "array[float]", notes: Counter[str]) -> Samples | None:
    """Samples in strictly rising time, as velocities need. None if none has a position."""
    table = as_table(values)
    timed = table[np.isfinite(table[:, 0])]
    _, first_at_each_time = np.unique(timed[:, 0], return_index=True)
    time, x, y, pupil = timed[first_at_each_time].T
    if dropped := len(table) - len(time):
        notes["samples with no time or a repeated one, left out"] += dropped
    is_valid = np.isfinite(x) & np.isfinite(y)
    if not is_valid.any():
        return None
    x, y = np.where(is_valid, x, np.nan), np.where(is_valid, y, np.nan)
    return Samples(time, x, y, _none_if_all_missing(np.where(pupil > 0, pupil, np.nan)))


def _none_if_all_missing(values: Floats) -> Floats | None:
    return values if np.isfinite(values).any() else None


def screen_size(text: str) -> tuple[int, int] | None:
    """Width and height in pixels from "1280 x 1024" and its like, or None."""
    sides = re.findall(r"\d+", text)
    if len(sides) == 2 and all(len(side) < 6 and int(side) > 0 for side in sides):
        return int(sides[0]), int(sides[1])
    return None


def screen_for_fractions(file: InputFile, hints: Hints, contents: Contents) -> tuple[int, int]:
    """The width and height by which to multiply positions that are fractions of the screen.

    If the size is unknown it is (1, 1), and `contents` is marked so that the import asks for it.
    """
    if hints.screen and not all(0 < side < 100_000 for side in hints.screen):
        problem = "the screen size given for it is not possible"
        raise BadFile(file.name, problem, "Give the width and height in pixels")
    contents.screen = hints.screen or contents.screen
    contents.in_fractions |= contents.screen is None
    return contents.screen or (1, 1)


def find_twin(file: InputFile, marker: str, twin_marker: str) -> InputFile | None:
    """The other export of this recording: its name has `twin_marker` in place of `marker`."""
    before, has_marker, after = file.name.lower().rpartition(marker)
    if not has_marker or "/" in after:
        return None
    wanted = before + twin_marker + after
    return next((twin for name, twin in file.siblings.items() if name.lower() == wanted), None)


def skip_for_twin(contents: Contents, file: InputFile, twin: InputFile) -> Contents:
    """`contents` with a warning that the file was left out in favour of its twin."""
    contents.warnings.append(
        f"{file.name} was left out: {twin.name} holds the same recording, which would count twice."
    )
    return contents
