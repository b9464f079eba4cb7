"""EyeLink interest areas, which messages and .ias files define alike, and EyeTrack's characters."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gazelens.formats.contents import Areas
from gazelens.formats.eyelink.lines import measured

Box = tuple[float, float, float, float]
UNKNOWN = "\ufffd"
_NUMBER = r"[-+]?(?:\d{1,7}(?:\.\d*)?|\.\d+)"
_CORNER = rf"\s+({_NUMBER}(?:,\d+)?)"
_FLAGS = re.ASCII | re.IGNORECASE
_BOXED = re.compile(
    rf"(RECTANGLE|ELLIPSE)\s+(-?\d{{1,9}})(?:\.0+)?{_CORNER * 4}(?:\s(.*))?$", _FLAGS
)
_FREEHAND = re.compile(r"FREEHAND\s+(-?\d{1,9})", _FLAGS)
_POINT = re.compile(rf"\s+({_NUMBER}) ?, ?({_NUMBER})(?!\S)", _FLAGS)
# A space is written as itself, so its field seems to be missing.
_CHARACTER = re.compile(
    rf"REGION\s+CHAR\s+(\d{{1,9}})\s+\d+(?:\s+(\S{{1,8}}))?{_CORNER * 4}$", _FLAGS
)


class Area(NamedTuple):
    id: int
    label: str
    box: Box
    rectangular: bool = True


def parse_area(definition: str) -> Area | None:
    """From the shape's name on. An ellipse or a polygon gives the box around it."""
    if boxed := _BOXED.match(definition):
        corners = [measured(each) for each in boxed.groups()[2:6]]
        box = _around(corners[0::2], corners[1::2])
        rectangular = boxed[1].upper() == "RECTANGLE"
        return box and Area(int(boxed[2]), _label(boxed[7] or ""), box, rectangular)
    if not (freehand := _FREEHAND.match(definition)):
        return None
    xs, ys, end = [], [], freehand.end()
    while point := _POINT.match(definition, end):
        xs.append(float(point[1]))
        ys.append(float(point[2]))
        end = point.end()
    box = _around(xs, ys) if len(xs) >= 3 else None
    return box and Area(int(freehand[1]), _label(definition[end + 1 :]), box, False)


def parse_character(text: str) -> Area | None:
    if not (match := _CHARACTER.match(text)):
        return None
    corners = [measured(each) for each in match.groups()[2:]]
    box = _around(corners[0::2], corners[1::2])
    return box and Area(int(match[1]), match[2] or " ", box)


def _around(xs: list[float], ys: list[float]) -> Box | None:
    return None if np.isnan(xs + ys).any() else (min(xs), min(ys), max(xs), max(ys))


def _label(rest: str) -> str:
    """Where tabs part the fields, spaces belong to the label."""
    label = rest.strip("\t")
    return label.strip(" ") or label[:1]


def in_order(areas: Iterable[Area]) -> list[Area]:
    """By id, which is the order of reading; as written if the ids repeat. No area comes twice."""
    distinct = list(dict.fromkeys(areas))
    return distinct if ids_repeat(distinct) else sorted(distinct)


def ids_repeat(areas: Sequence[Area]) -> bool:
    return len({area.id for area in areas}) < len(areas)


def as_areas(areas: Sequence[Area], spans: Sequence[tuple[int, int]] | None = None) -> Areas:
    ids = range(1, len(areas) + 1) if ids_repeat(areas) else [area.id for area in areas]
    return Areas(
        ids=np.array(ids, dtype=np.int64),
        labels=[area.label for area in areas],
        boxes=np.array([area.box for area in areas], dtype=np.float64).reshape(-1, 4),
        spans=None if spans is None else np.array(spans, dtype=np.int32).reshape(-1, 2),
    )


def spell(characters: Sequence[Area]) -> tuple[str, Areas]:
    """The text that characters with rising numbers make. One whose message was lost is UNKNOWN."""
    pieces: list[str] = []
    spans: list[tuple[int, int]] = []
    areas: list[Area] = []
    length = 0
    for character in characters:
        if areas and _starts_line(character, areas[-1]):
            pieces.append("\n")
            length += 1
            lost = []
        else:
            lost = _lost_between(areas[-1], character) if areas else []
        for area in (*lost, character):
            pieces.append(area.label)
            spans.append((length, length := length + len(area.label)))
            areas.append(area)
    return "".join(pieces), as_areas(areas, spans)


def _starts_line(character: Area, previous: Area) -> bool:
    _, top, _, bottom = previous.box
    return not top <= (character.box[1] + character.box[3]) / 2 <= bottom


def _lost_between(before: Area, after: Area) -> list[Area]:
    """A skipped number that takes no room on the screen is a mark of the script's, not a loss."""
    _, top, _, bottom = before.box
    left, right = min(before.box[2], after.box[2]), max(before.box[0], after.box[0])
    count = after.id - before.id - 1
    if count < 1 or right - left < 1:
        return []
    return [Area(before.id + 1, UNKNOWN, (left, top, right, bottom))]
