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
from gazelens.formats.trackers.rows import EXPORT_AGAIN, Rows, has_header, named, plain
from gazelens.formats.trackers.tracks import (
    COMBINED,
    Fixation,
    Track,
    add_recordings,
    add_track,
    leave_to_twin,
    screen_size,
    twin,
)
from gazelens.gaze.detection import pixels_per_degree

_EYES = {"l": "left", "r": "right", "b": COMBINED, "": COMBINED}
# Experiment Center announces a stimulus with a message that is its file name.
_STIMULUS = re.compile(r"\.(bmp|jpe?g|png|gif|tiff?|rtf|pdf|avi|wmv|mp4)$", re.IGNORECASE)
_PLACE_AND_PUPIL = ("locationx", "locationy", "avgpupilsizex")
_Messages = list[tuple[float, str]]


def recognises(file: InputFile) -> bool:
    return _has_events(file) or _has_samples(file)


def _has_events(file: InputFile) -> bool:
    return "table header for fixations" in file.head_text.lower()


def _has_samples(file: InputFile) -> bool:
    text = file.head_text.lower()
    return ("por" in text or "raw" in text) and has_header(file, _is_sample_header)


def _is_sample_header(cells: Sequence[str]) -> bool:
    names = set(map(plain, cells))
    gaze = {f"{eye}{kind}xpx" for eye in "lrb" for kind in ("por", "raw")}
    return names >= {"time", "type"} and not names.isdisjoint(gaze)


def _is_event_header(cells: Sequence[str]) -> bool:
    return plain(cells[0]) == "eventtype"


def read(file: InputFile, hints: Hints) -> Contents:
    events = _has_events(file)
    contents = Contents("smi-events" if events else "smi-samples")
    # Of two exports of one recording, the events are used unless samples were asked for.
    if events and hints.samples and (other := twin(file, "events", "samples")):
        if _has_samples(other):
            return leave_to_twin(contents, file, other)
    elif not hints.samples and (other := twin(file, "samples", "events")) and _has_events(other):
        return leave_to_twin(contents, file, other)
    rows = Rows(file, hints, contents, _is_event_header if events else _is_sample_header)
    tracks = _read_events(rows) if events else _read_samples(rows)
    contents.screen = hints.screen or screen_size(rows.preamble.get("calibrationarea", ""))
    contents.pixels_per_degree = _scale(rows, contents.screen)
    return add_recordings(contents, tracks, file, hints)


def _scale(rows: Rows, screen: tuple[int, int] | None) -> float | None:
    width, distance = (
        re.match(r"\s*(\d{1,6})", rows.preamble.get(name, ""))
        for name in ("stimulusdimensionmm", "headdistancemm")
    )
    if not (screen and width and distance):
        return None
    return pixels_per_degree(screen[0], int(width[1]), int(distance[1]))


def _reader(rows: Rows) -> str:
    stem = re.sub(r"(?i)[ _-](samples|events)$", "", rows.file.stem)
    return rows.preamble.get("subject") or stem or rows.file.stem


def _message(cells: Sequence[str]) -> str:
    """With commas as separators, a message that has commas spills into the next cells."""
    text = ",".join(cell for cell in cells if cell.strip()).strip()
    return re.sub(r"^#\s*Message:\s*", "", text)


def _read_samples(rows: Rows) -> list[Track]:
    eyes = _gaze_columns(rows)
    time_at, kind, trial_at, shown_at = map(rows.column, ("time", "type", "trial", "stimulus"))
    tracks: list[Track] = []
    waiting: _Messages = []  # since the last sample
    reader, announced, fresh = _reader(rows), None, False
    message_at = max(time_at, kind, trial_at) + 1

    def with_whole_message(cells: list[str]) -> list[str]:
        is_message = "MSG" in cells[kind : kind + 1]
        return [*cells[:message_at], _message(cells[message_at:])] if is_message else cells

    for cells in rows.body(with_whole_message):
        time = rows.whole(cells[time_at]) / 1000
        if cells[kind].strip().upper() == "MSG":
            waiting.append((time, _message(cells[message_at:])))
            if _STIMULUS.search(waiting[-1][1]):
                announced, fresh = waiting[-1][1], True
            continue
        trial, last = cells[trial_at].strip() or "1", tracks[-1] if tracks else None
        if last and trial != last.trial and not fresh:
            announced = None
        shown = named(cells[shown_at]) or announced
        if last:
            last.messages += waiting
        if last is None or (trial, shown) != (last.trial, last.stimulus):
            last = add_track(tracks, Track(reader, trial, shown, messages=waiting), rows.file)
            if shown:
                last.shown = time, math.inf
        waiting, fresh = [], False
        for eye, places in eyes.items():
            x, y, pupil = (rows.number(cells[place]) for place in places)
            last.samples[eye].extend((time, math.nan if x == y == 0 else x, y, pupil))
    if tracks:
        tracks[-1].messages += waiting
    return tracks


def _gaze_columns(rows: Rows) -> dict[str, tuple[int, int, int]]:
    names = set(map(plain, rows.header))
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
        raise rows.bad(problem, "Export it again with the gaze position ticked")
    return columns


class _Row(NamedTuple):
    eye: str
    image: str | None  # BeGaze names the stimulus and the area
    area: str | None
    fixation: Fixation


@dataclass
class _Trial:
    """The kinds of event come in any order, so stimuli are told apart only at the end."""

    messages: _Messages = field(default_factory=list)
    fixations: list[_Row] = field(default_factory=list)


def _read_events(rows: Rows) -> list[Track]:
    headers: dict[str, list[str]] = {}
    trials: dict[tuple[str, str], _Trial] = defaultdict(_Trial)
    table = ""
    for cells in rows.lines():
        kind = plain(cells[0])
        if kind.startswith("tableheaderfor"):
            table = kind.removeprefix("tableheaderfor")
        elif _is_event_header(cells):
            headers[table] = [plain(cell) for cell in cells if cell.strip()]
        elif kind.startswith("fixation") and kind[8:] in _EYES:
            if row := _event(rows, cells, headers.get("fixations", [])):
                image, area = named(row.get("image", "")), named(row.get("aoihit", ""))
                found = _Row(_EYES[kind[8:]], image, area, _fixation(rows, row))
                trials[_reader(rows), row.get("trial", "1")].fixations.append(found)
        elif kind == "userevent" and len(cells) > 4:
            message = (rows.whole(cells[3]) / 1000, _message(cells[4:]))
            trials[_reader(rows), cells[1].strip()].messages.append(message)
        elif kind == "subject":  # It comes again where several exports were joined.
            rows.preamble["subject"] = " ".join(cells).partition(":")[2].strip()
    tracks: list[Track] = []
    for (reader, name), trial in trials.items():
        for track in _split_by_stimulus(reader, name, trial):
            add_track(tracks, track, rows.file)
    return tracks


def _event(rows: Rows, cells: list[str], header: list[str]) -> dict[str, str] | None:
    if not {"start", "locationx", "locationy"} <= set(header):
        raise rows.bad("no table header with Start and Location precedes it", EXPORT_AGAIN)
    if rows.is_cut_short(cells, len(header)):
        return None
    return dict(zip(header, map(str.strip, rows.fitted(cells, len(header))), strict=True))


def _fixation(rows: Rows, row: dict[str, str]) -> Fixation:
    start, end, duration = (rows.whole(row.get(name, "")) for name in ("start", "end", "duration"))
    x, y, pupil = (rows.number(row.get(name, "")) for name in _PLACE_AND_PUPIL)
    if math.isnan(start):
        raise rows.bad("this fixation has no start time", EXPORT_AGAIN)
    duration = end - start if math.isnan(duration) else duration
    return Fixation(start / 1000, duration / 1000, math.nan if x == y == 0 else x, y, pupil)


def _split_by_stimulus(reader: str, name: str, trial: _Trial) -> Iterator[Track]:
    """A fixation is on the image that its row names, else on the one announced before it."""
    messages = sorted((m for m in trial.messages if math.isfinite(m[0])), key=lambda m: m[0])
    changes = [(-math.inf, ""), *(m for m in messages if _STIMULUS.search(m[1]))]
    starts, times = [time for time, _ in changes], [time for time, _ in messages]

    def showing(row: _Row) -> tuple[int, str]:
        part = bisect_right(starts, row.fixation.onset) - 1
        return part, row.image or changes[part][1]

    in_order = sorted(trial.fixations, key=lambda row: row.fixation.onset)
    runs = [(*key, list(rows)) for key, rows in groupby(in_order, showing)]
    for place, (part, shown, rows) in enumerate(runs):
        begin, end = starts[part], starts[part + 1] if part + 1 < len(starts) else math.inf
        if place and runs[place - 1][0] == part:
            begin = rows[0].fixation.onset
        if place + 1 < len(runs) and runs[place + 1][0] == part:
            end = runs[place + 1][2][0].fixation.onset
        during = messages[bisect_left(times, begin) : bisect_right(times, end)]
        track = Track(reader, name, shown or None, messages=during, shown=(begin, end))
        yield _with_fixations(track, rows)


def _with_fixations(track: Track, rows: Sequence[_Row]) -> Track:
    areas: dict[str, int] = {}
    for eye, _, area, fixation in rows:
        if area and plain(area) != "whitespace":
            fixation = fixation._replace(area=areas.setdefault(area, len(areas)))
        track.fixations[eye].append(fixation)
    track.labels = list(areas)
    return track
