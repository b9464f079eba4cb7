"""SMI text exports of samples and of events, from the IDF tools or from BeGaze."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from gazelens.formats.contents import Contents, Hints
from gazelens.formats.files import InputFile
from gazelens.formats.trackers.rows import (
    EXPORT_AGAIN,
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
    screen_size,
    skip_for_twin,
)
from gazelens.gaze.detection import pixels_per_degree

_EYES = {"l": "left", "r": "right", "b": COMBINED, "": COMBINED}
# Experiment Center announces a stimulus with a message that is its file name.
_STIMULUS = re.compile(r"\.(bmp|jpe?g|png|gif|tiff?|rtf|pdf|avi|wmv|mp4)$", re.IGNORECASE)
_POSITION_AND_PUPIL = ("locationx", "locationy", "avgpupilsizex")
_Messages = list[tuple[float, str]]


def recognises(file: InputFile) -> bool:
    """Whether it has SMI's table of fixations, or its header of samples."""
    return _has_events(file) or _has_samples(file)


def _has_events(file: InputFile) -> bool:
    return "table header for fixations" in file.head_text.lower()


def _has_samples(file: InputFile) -> bool:
    text = file.head_text.lower()
    return ("por" in text or "raw" in text) and has_header(file, _is_sample_header)


def _is_sample_header(cells: Sequence[str]) -> bool:
    names = set(map(normalise_name, cells))
    gaze = {f"{eye}{kind}xpx" for eye in "lrb" for kind in ("por", "raw")}
    return names >= {"time", "type"} and not names.isdisjoint(gaze)


def _is_event_header(cells: Sequence[str]) -> bool:
    return normalise_name(cells[0]) == "eventtype"


def read(file: InputFile, hints: Hints) -> Contents:
    """A recording for each trial and stimulus. SMI's microseconds become milliseconds."""
    has_events = _has_events(file)
    contents = Contents("smi-events" if has_events else "smi-samples")
    # Of two exports of one recording, the events are used unless samples were asked for.
    if has_events and hints.samples and (twin := find_twin(file, "events", "samples")):
        if _has_samples(twin):
            return skip_for_twin(contents, file, twin)
    elif not hints.samples and (twin := find_twin(file, "samples", "events")) and _has_events(twin):
        return skip_for_twin(contents, file, twin)
    rows = ExportRows(file, hints, contents, _is_event_header if has_events else _is_sample_header)
    tracks = _read_events(rows) if has_events else _read_samples(rows)
    contents.screen = hints.screen or screen_size(rows.preamble.get("calibrationarea", ""))
    contents.pixels_per_degree = _pixels_per_degree(rows, contents.screen)
    return add_recordings(contents, tracks, file, hints)


def _pixels_per_degree(rows: ExportRows, screen: tuple[int, int] | None) -> float | None:
    width, distance = (
        re.match(r"\s*(\d{1,6})", rows.preamble.get(name, ""))
        for name in ("stimulusdimensionmm", "headdistancemm")
    )
    if not (screen and width and distance):
        return None
    return pixels_per_degree(screen[0], int(width[1]), int(distance[1]))


def _participant(rows: ExportRows) -> str:
    stem = re.sub(r"(?i)[ _-](samples|events)$", "", rows.file.stem)
    return rows.preamble.get("subject") or stem or rows.file.stem


def _message(cells: Sequence[str]) -> str:
    """With commas as separators, a message that has commas spills into the next cells."""
    text = ",".join(cell for cell in cells if cell.strip()).strip()
    return re.sub(r"^#\s*Message:\s*", "", text)


def _read_samples(rows: ExportRows) -> list[Track]:
    eyes = _gaze_columns(rows)
    time_column, type_column, trial_column, stimulus_column = map(
        rows.column, ("time", "type", "trial", "stimulus")
    )
    tracks: list[Track] = []
    pending: _Messages = []  # since the last sample
    reader = _participant(rows)
    announced = None  # the stimulus that a message named last
    just_announced = False  # since the last sample
    message_column = max(time_column, type_column, trial_column) + 1

    def with_whole_message(cells: list[str]) -> list[str]:
        is_message = "MSG" in cells[type_column : type_column + 1]
        return [*cells[:message_column], _message(cells[message_column:])] if is_message else cells

    for cells in rows.body(with_whole_message):
        time = rows.whole_number(cells[time_column]) / 1000
        if cells[type_column].strip().upper() == "MSG":
            text = _message(cells[message_column:])
            pending.append((time, text))
            if _STIMULUS.search(text):
                announced, just_announced = text, True
            continue
        trial = cells[trial_column].strip() or "1"
        track = tracks[-1] if tracks else None
        if track and trial != track.trial and not just_announced:
            announced = None
        stimulus = name_in_cell(cells[stimulus_column]) or announced
        if track:
            track.messages += pending
        if track is None or (trial, stimulus) != (track.trial, track.stimulus):
            track = add_track(tracks, Track(reader, trial, stimulus, messages=pending), rows.file)
            if stimulus:
                track.shown = time, math.inf
        pending, just_announced = [], False
        for eye, columns in eyes.items():
            x, y, pupil = (rows.number(cells[column]) for column in columns)
            track.samples[eye].extend((time, math.nan if x == y == 0 else x, y, pupil))
    if tracks:
        tracks[-1].messages += pending
    return tracks


def _gaze_columns(rows: ExportRows) -> dict[str, tuple[int, int, int]]:
    names = set(map(normalise_name, rows.header))
    columns = {
        _EYES[eye]: (
            rows.column(f"{eye}porxpx"),
            rows.column(f"{eye}porypx"),
            rows.column(f"{eye}mappeddiametermm", f"{eye}pupildiametermm", f"{eye}diaxpx"),
        )
        for eye in "lrb"
        if names >= {f"{eye}porxpx", f"{eye}porypx"}
    }
    if not columns:
        problem = "it has no gaze on the screen (POR X and POR Y); Raw is the camera's image"
        raise rows.error(problem, "Export it again with the gaze position ticked")
    return columns


class _FixationRow(NamedTuple):
    eye: str
    image: str | None  # BeGaze names the stimulus and the area
    area: str | None
    fixation: Fixation


@dataclass
class _Trial:
    """The kinds of event come in any order, so stimuli are told apart only at the end."""

    messages: _Messages = field(default_factory=list)
    fixations: list[_FixationRow] = field(default_factory=list)


def _read_events(rows: ExportRows) -> list[Track]:
    headers: dict[str, list[str]] = {}
    trials: dict[tuple[str, str], _Trial] = defaultdict(_Trial)
    table = ""
    for cells in rows.lines():
        kind = normalise_name(cells[0])
        if kind.startswith("tableheaderfor"):
            table = kind.removeprefix("tableheaderfor")
        elif _is_event_header(cells):
            headers[table] = [normalise_name(cell) for cell in cells if cell.strip()]
        elif kind.startswith("fixation") and (eye := _EYES.get(kind.removeprefix("fixation"))):
            if row := _event(rows, cells, headers.get("fixations", [])):
                image, area = (
                    name_in_cell(row.get("image", "")),
                    name_in_cell(row.get("aoihit", "")),
                )
                fixation = _FixationRow(eye, image, area, _fixation(rows, row))
                trials[_participant(rows), row.get("trial", "1")].fixations.append(fixation)
        elif kind == "userevent" and len(cells) > 4:
            message = (rows.whole_number(cells[3]) / 1000, _message(cells[4:]))
            trials[_participant(rows), cells[1].strip()].messages.append(message)
        elif kind == "subject":  # It comes again where several exports were joined.
            rows.preamble["subject"] = " ".join(cells).partition(":")[2].strip()
    tracks: list[Track] = []
    for (reader, name), trial in trials.items():
        for track in _split_by_stimulus(reader, name, trial):
            add_track(tracks, track, rows.file)
    return tracks


def _event(rows: ExportRows, cells: list[str], header: list[str]) -> dict[str, str] | None:
    if not {"start", "locationx", "locationy"} <= set(header):
        raise rows.error("no table header with Start and Location precedes it", EXPORT_AGAIN)
    if rows.is_cut_short(cells, len(header)):
        return None
    return dict(zip(header, map(str.strip, rows.fit_to_width(cells, len(header))), strict=True))


def _fixation(rows: ExportRows, row: dict[str, str]) -> Fixation:
    start, end, duration = (
        rows.whole_number(row.get(name, "")) for name in ("start", "end", "duration")
    )
    x, y, pupil = (rows.number(row.get(name, "")) for name in _POSITION_AND_PUPIL)
    if math.isnan(start):
        raise rows.error("this fixation has no start time", EXPORT_AGAIN)
    if math.isnan(duration):
        duration = end - start
    return Fixation(start / 1000, duration / 1000, math.nan if x == y == 0 else x, y, pupil)


class _Presentation(NamedTuple):
    """Consecutive fixations on one stimulus."""

    announcement: int  # the index of the last message before them that announced a stimulus
    stimulus: str
    rows: list[_FixationRow]


def _split_by_stimulus(reader: str, name: str, trial: _Trial) -> Iterator[Track]:
    """A fixation is on the image that its row names, else on the one announced before it."""
    messages = [(time, text) for time, text in trial.messages if math.isfinite(time)]
    messages.sort(key=lambda message: message[0])
    message_times = [time for time, _ in messages]
    announcements = [(-math.inf, "")]
    announcements += [(time, text) for time, text in messages if _STIMULUS.search(text)]
    starts = [time for time, _ in announcements]
    ends = [*starts[1:], math.inf]

    def on_screen(row: _FixationRow) -> tuple[int, str]:
        announcement = bisect_right(starts, row.fixation.onset) - 1
        return announcement, row.image or announcements[announcement][1]

    in_order = sorted(trial.fixations, key=lambda row: row.fixation.onset)
    presentations = [_Presentation(*key, list(rows)) for key, rows in groupby(in_order, on_screen)]
    for index, (announcement, stimulus, rows) in enumerate(presentations):
        start, end = starts[announcement], ends[announcement]
        # Where the image changes unannounced, the first fixation on the new one times the change.
        if index > 0 and presentations[index - 1].announcement == announcement:
            start = rows[0].fixation.onset
        if index + 1 < len(presentations) and presentations[index + 1].announcement == announcement:
            end = presentations[index + 1].rows[0].fixation.onset
        during = messages[bisect_left(message_times, start) : bisect_right(message_times, end)]
        track = Track(reader, name, stimulus or None, messages=during, shown=(start, end))
        yield _with_fixations(track, rows)


def _with_fixations(track: Track, rows: Sequence[_FixationRow]) -> Track:
    areas: dict[str, int] = {}
    for eye, _, area, fixation in rows:
        if area and normalise_name(area) != "whitespace":
            fixation = fixation._replace(area=areas.setdefault(area, len(areas)))
        track.fixations[eye].append(fixation)
    track.labels = list(areas)
    return track
