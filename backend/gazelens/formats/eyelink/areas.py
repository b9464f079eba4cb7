"""EyeLink interest areas, which messages and .ias files define alike, and EyeTrack's characters."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gazelens.formats.contents import Areas
from gazelens.formats.eyelink.lines import measurement

Box = tuple[float, float, float, float]  # left, top, right, bottom, in pixels
LOST_CHARACTER = "\ufffd"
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
    """One interest area or character, as the file defines it."""

    id: int
    label: str
    box: Box
    rectangular: bool = True


def parse_area(definition: str) -> Area | None:
    """An area from its definition, which starts at the shape's name; None if it is damaged.

    An ellipse or a polygon gives its bounding box.
    """
    if boxed := _BOXED.match(definition):
        corners = [measurement(corner) for corner in boxed.groups()[2:6]]
        box = _bounding_box(corners[0::2], corners[1::2])
        rectangular = boxed[1].upper() == "RECTANGLE"
        return Area(int(boxed[2]), _label(boxed[7] or ""), box, rectangular) if box else None
    if not (freehand := _FREEHAND.match(definition)):
        return None
    xs, ys, end = [], [], freehand.end()
    while point := _POINT.match(definition, end):
        xs.append(float(point[1]))
        ys.append(float(point[2]))
        end = point.end()
    box = _bounding_box(xs, ys) if len(xs) >= 3 else None
    if box is None:
        return None
    return Area(int(freehand[1]), _label(definition[end + 1 :]), box, rectangular=False)


def parse_character(text: str) -> Area | None:
    """The character of one of EyeTrack's REGION CHAR messages; None if it is damaged."""
    if not (match := _CHARACTER.match(text)):
        return None
    corners = [measurement(corner) for corner in match.groups()[2:]]
    box = _bounding_box(corners[0::2], corners[1::2])
    return Area(int(match[1]), match[2] or " ", box) if box else None


def _bounding_box(xs: list[float], ys: list[float]) -> Box | None:
    return None if np.isnan(xs + ys).any() else (min(xs), min(ys), max(xs), max(ys))


def _label(text: str) -> str:
    """Where tabs part the fields, spaces belong to the label."""
    label = text.strip("\t")
    return label.strip(" ") or label[:1]


def in_order(areas: Iterable[Area]) -> list[Area]:
    """By id, which is the order of reading; as written if the ids repeat. No area comes twice."""
    distinct = list(dict.fromkeys(areas))
    return distinct if ids_repeat(distinct) else sorted(distinct)


def ids_repeat(areas: Sequence[Area]) -> bool:
    """Whether two areas share an id."""
    return len({area.id for area in areas}) < len(areas)


def as_areas(areas: Sequence[Area], spans: Sequence[tuple[int, int]] | None = None) -> Areas:
    """The areas as arrays, numbered again from 1 if their ids repeat."""
    ids = range(1, len(areas) + 1) if ids_repeat(areas) else [area.id for area in areas]
    return Areas(
        ids=np.array(ids, dtype=np.int64),
        labels=[area.label for area in areas],
        boxes=np.array([area.box for area in areas], dtype=np.float64).reshape(-1, 4),
        spans=None if spans is None else np.array(spans, dtype=np.int32).reshape(-1, 2),
    )


def spell_text(characters: Sequence[Area]) -> tuple[str, Areas]:
    """The text that characters with rising ids spell, and their areas.

    A character whose message was lost becomes LOST_CHARACTER.
    """
    pieces: list[str] = []
    spans: list[tuple[int, int]] = []
    areas: list[Area] = []
    length = 0
    for character in characters:
        lost = []
        if areas and _starts_line(character, areas[-1]):
            pieces.append("\n")
            length += 1
        elif areas:
            lost = _lost_between(areas[-1], character)
        for area in (*lost, character):
            pieces.append(area.label)
            spans.append((length, length + len(area.label)))
            length += len(area.label)
            areas.append(area)
    return "".join(pieces), as_areas(areas, spans)


def _starts_line(character: Area, previous: Area) -> bool:
    _, top, _, bottom = previous.box
    return not top <= (character.box[1] + character.box[3]) / 2 <= bottom


def _lost_between(before: Area, after: Area) -> list[Area]:
    """A placeholder for skipped ids. If they take no space on the screen, nothing was lost."""
    _, top, _, bottom = before.box
    left, right = min(before.box[2], after.box[2]), max(before.box[0], after.box[0])
    skipped = after.id - before.id - 1
    if skipped < 1 or right - left < 1:
        return []
    return [Area(before.id + 1, LOST_CHARACTER, (left, top, right, bottom))]
