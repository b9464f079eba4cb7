"""Which column is which in Tobii Pro Lab and in Tobii Studio 2 and 3."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gazelens.formats.tables.files.grid import is_missing
from gazelens.formats.trackers.rows import ABSENT, ExportRows, name_in_cell, normalise_name
from gazelens.formats.trackers.tracks import COMBINED

_UNIT = re.compile(r"[\[(]([^\[\]()]*)[\])]\s*$")
_AREA = re.compile(r"AOI hit \[(.+)\]|AOI\[(.+)\]Hit(?:_\d+)?", re.IGNORECASE)
_PRO_LAB = {"eyemovementtype", "eyemovementtypeindex", "presentedstimulusname"}
_STUDIO = {"gazeeventtype", "mappedfixationpointx", "gazepointxleft", "gazepointxright"}
_DURATION = ("gazeeventduration", "eyemovementeventduration", "fixationduration")
_EVENTS = (
    ("event", "eventvalue", "descriptor"),
    ("studioevent", "studioeventdata"),
    ("externalevent", "externaleventvalue"),
    ("keypressevent",),
    ("mouseevent",),
)


def _name_and_unit(column: str) -> tuple[str, str]:
    unit = _UNIT.search(column)
    if unit is None:
        return normalise_name(column), ""
    # Whatever an encoding has made of the micro sign, it is not ASCII, or it is a question mark.
    micro = re.sub(r"[^\x00-\x7f]+|\?", "u", unit[1])
    return normalise_name(column[: unit.start()]), normalise_name(micro)


def tobii_format(header: Sequence[str]) -> str | None:
    """ "tobii-studio" or "tobii-pro-lab" for one of their headers, else None."""
    columns = [_name_and_unit(column) for column in header]
    names = {name for name, _ in columns}
    gaze = not names.isdisjoint({"gazepointx", "gazepointleftx", "gazepointrightx"})
    if not (gaze or names & {*_DURATION, "gazepointxleft", "gazepointxright"}):
        return None
    if names & _STUDIO or any(unit in ("adcspx", "mcspx") for _, unit in columns):
        return "tobii-studio"
    if names & _PRO_LAB or (gaze and "recordingtimestamp" in names):
        return "tobii-pro-lab"
    return None


@dataclass(frozen=True)
class PointColumns:
    """The indices of a position's two columns, and how to read their values."""

    x: int
    y: int
    on_media: bool  # from the stimulus's corner, not the screen's
    fraction: bool  # of the stimulus or the screen, not pixels


class Columns:
    """The index of each column that is read, or ABSENT. Raises BadFile if they hold no gaze."""

    def __init__(self, rows: ExportRows) -> None:
        self._rows = rows
        self._indices: dict[str, dict[str, int]] = {}  # by name, then by unit
        for index, (name, unit) in enumerate(map(_name_and_unit, rows.header)):
            self._indices.setdefault(name, {}).setdefault(unit, index)
        find = self._find
        self.participant = find("participantname")
        self.recording = find("recordingname")
        self.stimulus = find(
            "presentedstimulusname", "presentedmedianame", "stimuliname", "medianame"
        )
        self.time = find("recordingtimestamp", "timestamp", "computertimestamp")
        self.duration = find(*_DURATION)
        self.time_unit = self._time_unit(self.time)
        self.duration_unit = self._time_unit(self.duration) or "ms"
        self.index = find("eyemovementtypeindex", "fixationindex")
        self.resolution = (find("recordingresolutionwidth"), find("recordingresolutionheight"))
        if find("recordingresolution") != ABSENT:
            self.resolution = (find("recordingresolution"), ABSENT)
        self.media_size = [
            find(f"presentedmedia{side}", f"media{side}") for side in ("width", "height")
        ]
        self.media_corner = [
            find(f"presentedmediaposition{axis}", f"mediapos{axis}") for axis in "xy"
        ]
        self.fixation = self._point("fixationpoint{}", "mappedfixationpoint{}")
        self.eyes = self._eyes()
        self.geometry = self._geometry()
        self._type = find("eyemovementtype", "gazeeventtype")
        self._sensor = find("sensor")
        self._events = [
            [find(name) for name in names] for names in _EVENTS if names[0] in self._indices
        ]
        self._areas = {
            index: name_in_cell(area[1] or area[2]) or ""
            for index, column in enumerate(rows.header)
            if (area := _AREA.fullmatch(column))
        }
        self._has_fixations = self._can_give_fixations()
        if not (self._has_fixations or (self.eyes and self.time != ABSENT)):
            problem = "it has neither fixations with a duration and a place nor timed gaze points"
            cure = (
                "Export it again with the timestamp, the eye movement's type, index and duration, "
                "and the fixation point"
            )
            raise rows.error(problem, cure)

    def _can_give_fixations(self) -> bool:
        has_position = self.fixation is not None or bool(self._areas)
        is_marked = self._type != ABSENT or "fixationindex" in self._indices or self.fixation
        return self.duration != ABSENT and has_position and bool(is_marked)

    def _find(self, *names: str) -> int:
        """The leftmost column, in any unit, with the first of these names that the header has."""
        for name in names:
            if name in self._indices:
                return min(self._indices[name].values())
        return ABSENT

    def _time_unit(self, index: int) -> str | None:
        unit = "" if index == ABSENT else _name_and_unit(self._rows.header[index])[1]
        return unit if unit in ("s", "ms", "us") else None

    def _point(self, *patterns: str) -> PointColumns | None:
        """Pixels on the screen if there are any, then on the stimulus, then fractions."""
        for unit in ("", "px", "dacspx", "adcspx", "mcspx", "mcsnorm", "dacsnorm"):
            for pattern in patterns:
                x, y = (self._indices.get(pattern.format(axis), {}).get(unit) for axis in "xy")
                if x is not None and y is not None:
                    on_media = unit.startswith("mcs") or pattern.startswith("mapped")
                    return PointColumns(x, y, on_media, unit.endswith("norm"))
        return None

    def _eyes(self) -> dict[str, tuple[PointColumns, int, int]]:
        """Each eye's gaze, validity and pupil size; the combined gaze if there is no other."""
        eyes = {}
        for eye in ("left", "right"):
            if point := self._point(f"gazepoint{eye}{{}}", f"gazepoint{{}}{eye}"):
                pupil = self._find(f"pupildiameter{eye}", f"pupil{eye}")
                eyes[eye] = (point, self._find(f"validity{eye}"), pupil)
        if not eyes and (point := self._point("gazepoint{}")):
            eyes[COMBINED] = (point, ABSENT, ABSENT)
        return eyes

    def _geometry(self) -> list[int] | None:
        """One eye's gaze across the screen in pixels and in millimetres, and its distance."""
        for eye in ("left", "right"):
            gaze = self._indices.get(f"gazepoint{eye}x", {})
            indices = [
                next(
                    (gaze[unit] for unit in ("dacspx", "adcspx", "px", "") if unit in gaze), ABSENT
                ),
                next((gaze[unit] for unit in ("dacsmm", "adcsmm") if unit in gaze), ABSENT),
                self._find(f"eyeposition{eye}z", f"distance{eye}", f"eyepos{eye}z"),
            ]
            if ABSENT not in indices:
                return indices
        return None

    def messages(self, cells: list[str]) -> list[str]:
        """The row's events, each joined with its value."""
        messages = []
        for indices in self._events:
            if _is_filled(cells[indices[0]]):
                parts = [cells[index].strip() for index in indices if _is_filled(cells[index])]
                messages.append(" ".join(parts))
        return messages

    def is_gaze(self, cells: list[str], has_message: bool) -> bool:
        """Whether it is a gaze sample. Other rows can repeat a fixation, but name no stimulus."""
        if _is_filled(cells[self._sensor]):
            return normalise_name(cells[self._sensor]) == "eyetracker"
        return not has_message or any(_is_filled(cells[gaze[0].x]) for gaze in self.eyes.values())

    def is_fixation(self, cells: list[str]) -> bool:
        if not self._has_fixations:
            return False
        if self._type != ABSENT:
            return cells[self._type].strip().lower() == "fixation"
        if "fixationindex" in self._indices:
            return _is_filled(cells[self.index]) or _is_filled(cells[self.duration])
        return self.fixation is not None and _is_filled(cells[self.fixation.x])

    def area_hits(self, cells: list[str], stimulus: str | None) -> dict[int, bool]:
        """By column, whether each area of this stimulus is hit. A hidden one is empty or -1."""
        of_stimulus = [
            index for index, name in self._areas.items() if name.startswith(f"{stimulus} - ")
        ]
        values = {index: self._rows.number(cells[index]) for index in of_stimulus or self._areas}
        return {index: value > 0 for index, value in values.items() if value >= 0}

    def area_label(self, index: int, stimulus: str | None) -> str:
        """The area's name without the stimulus's, which Pro Lab puts before it."""
        name = self._areas[index]
        if name.startswith(f"{stimulus} - "):
            return name.removeprefix(f"{stimulus} - ")
        return name.partition(" - ")[2] or name


def _is_filled(cell: str) -> bool:
    return bool(cell) and not is_missing(cell)
