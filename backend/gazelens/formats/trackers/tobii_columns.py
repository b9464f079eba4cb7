"""Which column is which in Tobii Pro Lab and in Tobii Studio 2 and 3."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gazelens.formats.tables.files.grid import is_missing
from gazelens.formats.trackers.rows import ABSENT, Rows, named, plain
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
        return plain(column), ""
    # Whatever an encoding has made of the micro sign, it is not ASCII, or it is a question mark.
    micro = re.sub(r"[^\x00-\x7f]+|\?", "u", unit[1])
    return plain(column[: unit.start()]), plain(micro)


def product(header: Sequence[str]) -> str | None:
    """The format whose row of column names this is."""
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
class Point:
    x: int
    y: int
    on_media: bool  # from the stimulus's corner, not the screen's
    fraction: bool


class Columns:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._places: dict[str, dict[str, int]] = {}  # by name, then by unit
        for place, (name, unit) in enumerate(map(_name_and_unit, rows.header)):
            self._places.setdefault(name, {}).setdefault(unit, place)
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
        self.media_size = [find(f"presentedmedia{s}", f"media{s}") for s in ("width", "height")]
        self.media_corner = [find(f"presentedmediaposition{a}", f"mediapos{a}") for a in "xy"]
        self.fixation = self._point("fixationpoint{}", "mappedfixationpoint{}")
        self.eyes = self._eyes()
        self.geometry = self._geometry()
        self._type = find("eyemovementtype", "gazeeventtype")
        self._sensor = find("sensor")
        self._events = [[find(n) for n in names] for names in _EVENTS if names[0] in self._places]
        self._areas = {
            place: named(area[1] or area[2]) or ""
            for place, column in enumerate(rows.header)
            if (area := _AREA.fullmatch(column))
        }
        self._fixations = self._has_fixations()
        if not (self._fixations or (self.eyes and self.time != ABSENT)):
            problem = "it has neither fixations with a duration and a place nor timed gaze points"
            cure = (
                "Export it again with the timestamp, the eye movement's type, index and duration, "
                "and the fixation point"
            )
            raise rows.bad(problem, cure)

    def _has_fixations(self) -> bool:
        placed = self.fixation is not None or bool(self._areas)
        marked = self._type != ABSENT or "fixationindex" in self._places or self.fixation
        return self.duration != ABSENT and placed and bool(marked)

    def _find(self, *names: str) -> int:
        return next((min(self._places[n].values()) for n in names if n in self._places), ABSENT)

    def _time_unit(self, place: int) -> str | None:
        unit = "" if place == ABSENT else _name_and_unit(self._rows.header[place])[1]
        return unit if unit in ("s", "ms", "us") else None

    def _point(self, *patterns: str) -> Point | None:
        """Pixels on the screen if there are any, then on the stimulus, then fractions."""
        for unit in ("", "px", "dacspx", "adcspx", "mcspx", "mcsnorm", "dacsnorm"):
            for pattern in patterns:
                x, y = (self._places.get(pattern.format(axis), {}).get(unit) for axis in "xy")
                if x is not None and y is not None:
                    on_media = unit.startswith("mcs") or pattern.startswith("mapped")
                    return Point(x, y, on_media, unit.endswith("norm"))
        return None

    def _eyes(self) -> dict[str, tuple[Point, int, int]]:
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
            gaze = self._places.get(f"gazepoint{eye}x", {})
            places = [
                next(
                    (gaze[unit] for unit in ("dacspx", "adcspx", "px", "") if unit in gaze), ABSENT
                ),
                next((gaze[unit] for unit in ("dacsmm", "adcsmm") if unit in gaze), ABSENT),
                self._find(f"eyeposition{eye}z", f"distance{eye}", f"eyepos{eye}z"),
            ]
            if ABSENT not in places:
                return places
        return None

    def messages(self, cells: list[str]) -> list[str]:
        return [
            " ".join(cells[place].strip() for place in places if _filled(cells[place]))
            for places in self._events
            if _filled(cells[places[0]])
        ]

    def is_gaze(self, cells: list[str], has_message: bool) -> bool:
        """Rows of events and of other sensors can repeat a fixation, but name no stimulus."""
        if _filled(cells[self._sensor]):
            return plain(cells[self._sensor]) == "eyetracker"
        return not has_message or any(_filled(cells[gaze[0].x]) for gaze in self.eyes.values())

    def is_fixation(self, cells: list[str]) -> bool:
        if not self._fixations:
            return False
        if self._type != ABSENT:
            return cells[self._type].strip().lower() == "fixation"
        if "fixationindex" in self._places:
            return _filled(cells[self.index]) or _filled(cells[self.duration])
        return self.fixation is not None and _filled(cells[self.fixation.x])

    def area_hits(self, cells: list[str], stimulus: str | None) -> dict[int, bool]:
        """By column, for this stimulus's areas. One that is not on show is empty or -1."""
        own = [p for p, name in self._areas.items() if name.startswith(f"{stimulus} - ")]
        values = {place: self._rows.number(cells[place]) for place in own or self._areas}
        return {place: value > 0 for place, value in values.items() if value >= 0}

    def area_label(self, place: int, stimulus: str | None) -> str:
        name = self._areas[place]
        if name.startswith(f"{stimulus} - "):
            return name.removeprefix(f"{stimulus} - ")
        return name.partition(" - ")[2] or name


def _filled(cell: str) -> bool:
    return bool(cell) and not is_missing(cell)
