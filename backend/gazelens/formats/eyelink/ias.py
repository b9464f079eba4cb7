"""EyeLink interest-area files, as Experiment Builder and Data Viewer write them."""

import re

from gazelens.formats.contents import Contents, Hints, Stimulus
from gazelens.formats.decoding import find_encoding, text_lines
from gazelens.formats.eyelink.areas import Area, as_areas, ids_repeat, in_order, parse_area
from gazelens.formats.files import MAX_TEXT_CHARACTERS, BadFile, InputFile
from gazelens.formats.tables.columns.roles import KNOWN_NAMES, plain_name

# Before the shape: nothing, a time offset, or the start and end of a dynamic area.
_LINE = re.compile(
    r"[ \t]*((?:[-+]?\d+[ \t]+){0,2})(?:(?:!V[ \t]+)?IAREA[ \t]+)?"
    r"((?:RECTANGLE|ELLIPSE|FREEHAND)[ \t]+-?\d.*)",
    re.IGNORECASE | re.ASCII,
)
_COMMENTS = ("#", "//", ";")
_OPENING_LINES = 5


def recognises(file: InputFile) -> bool:
    """Whether one of its first lines defines an interest area."""
    lines = [line for line in re.split(r"[\r\n]+", file.head_text) if _has_content(line)]
    if len(lines) > 1 and _is_header(*lines[:2]):
        return False  # a table, which may have more columns than such a file has
    return any(_LINE.match(line) for line in lines[:_OPENING_LINES])


def read(file: InputFile, hints: Hints) -> Contents:
    """One stimulus, named for the file, with its areas in reading order."""
    encoding, warning = find_encoding(file, hints.encoding)
    contents = Contents("eyelink-ias", warnings=[warning] if warning else [])
    written, times = _areas(file, encoding, contents)
    areas = in_order(written)
    if ids_repeat(areas):
        contents.warnings.append("Some areas share an id, so all are numbered again as written.")
    if len(times) > 1:
        contents.warnings.append(
            "Its areas appear at different times, but are all used for the whole trial. Check "
            "that they belong to one screen."
        )
    if not_rectangular := sum(not area.rectangular for area in areas):
        contents.notes["ellipses and polygons replaced by the box around them"] = not_rectangular
    contents.stimuli.append(Stimulus(file.stem, areas=as_areas(areas)))
    return contents


def _is_header(line: str, below: str) -> bool:
    names = line.split("\t")
    known = KNOWN_NAMES.intersection(map(plain_name, names))
    return len(names) == len(below.split("\t")) and len(known) >= 5


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith(_COMMENTS)


def _areas(file: InputFile, encoding: str, contents: Contents) -> tuple[list[Area], set[str]]:
    """The areas, and the distinct times at which they appear.

    A damaged area is an error, as its word would be missing from the text.
    """
    areas: list[Area] = []
    times = set()
    for number, line in enumerate(text_lines(file, encoding), 1):
        line = line.rstrip("\r\n").replace("\0", "")
        if not _has_content(line):
            continue
        match = _LINE.match(line)
        if match and (area := parse_area(match[2])):
            areas.append(area)
            times.add(" ".join(match[1].split()) or "0")
        elif match or areas or contents.notes.total() >= _OPENING_LINES:
            cure = "Write a shape, an id, left, top, right, bottom and a label, or start it with #"
            raise BadFile(file.name, "this is not an interest area", cure, number)
        else:
            contents.notes["lines above the first area, left out"] += 1
        if len(areas) > MAX_TEXT_CHARACTERS:
            problem = f"it has more than {MAX_TEXT_CHARACTERS:,} areas"
            raise BadFile(file.name, problem, "Write one file for each screen", number)
    if not areas:
        raise BadFile(file.name, "it has no interest areas", "Export them again")
    return areas, times
