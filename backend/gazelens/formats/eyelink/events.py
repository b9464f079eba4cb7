"""One pass over an EyeLink ASC file: its recording blocks, fixations and messages."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from gazelens.formats.eyelink.lines import Lines, measurement, milliseconds
from gazelens.formats.files import MAX_ROWS, BadFile

EYES = ("left", "right")  # in the order of a sample's columns
FIXATION_COLUMNS = 5  # onset, duration, x, y, pupil
_EYE = {"L": "left", "R": "right"}
# A duration is its end less its start plus one sample, and no tracker is slower than 50 Hz.
_MAX_SAMPLE_INTERVAL_MS = 20
_MESSAGE = re.compile(r"\s*MSG\s+(\S+)\s+(?:([-+]?\d{1,9})\s+(?=\S))?(.*)", re.ASCII)
_CALIBRATION = re.compile(r"(?:!CAL|.*>>>)\s+CALIBRATION\s+\(?(HV?)\d", re.ASCII)
_VALIDATION = re.compile(r"!CAL\s+VALIDATION\s+\S+\s+\S+\s+(LEFT|RIGHT)\s+\S+\s+ERROR\s+(\S+)")
_SCREEN = re.compile(r"(DISPLAY|GAZE)[_ ]COORDS[\s=]++(\S+)\s+(\S+)\s+(\S+)\s+(\S+)")
_HOUSEKEEPING = re.compile(
    r"!CAL|!CMD|!MODE|>>>|ELCL|(VALIDATE|DRIFTCORRECT|THRESHOLDS)\s+[LR]|DELAY\s+\d+\s+MS"
    r"|(RECCFG|PUPIL_DATA_TYPE|CAMERA_LENS_FOCAL_LENGTH|TRACKER_TIME|RETRACE_INTERVAL)\b"
)


class Message(NamedTuple):
    """A MSG line."""

    line: int
    time: float  # ms, less the offset that the message states
    text: str


@dataclass(eq=False)
class Block:
    """One recording, from START to END. Times are the tracker's, in ms."""

    line: int
    start: float
    eyes: tuple[str, ...]  # those that its samples have columns for
    horizontal: bool  # calibrated on one row of targets, so y means nothing
    end: float = math.inf
    end_line: float = math.inf
    rate: float = math.nan  # Hz
    sample_unit: str = "GAZE"
    fixations: dict[str, "array[float]"] = field(default_factory=dict)  # by eye, row after row


@dataclass
class Events:
    """All of a file but its samples."""

    blocks: list[Block] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    screens: dict[str, list[tuple[int, int]]] = field(default_factory=dict)  # DISPLAY or GAZE
    validation_errors: dict[str, list[float]] = field(default_factory=dict)  # degrees, by eye
    resolutions: list[float] = field(default_factory=list)  # pixels per degree across, by block
    notes: Counter[str] = field(default_factory=Counter)  # what was dropped or mended: how often
    first_lines: dict[str, int] = field(default_factory=dict)  # where each note first applied

    def note(self, what: str, line: int, count: int = 1) -> None:
        """Count something that was dropped or mended, for the user's warnings."""
        self.notes[what] += count
        self.first_lines.setdefault(what, line)


def read_events(lines: Lines) -> Events:
    """Scan the file once. Damaged lines are counted in `notes` and left out."""
    scanner = _Scanner(lines.file.name)
    handlers: dict[str, Callable[[int, list[str]], None]] = {
        "EFIX": scanner.fixation,
        "START": scanner.start,
        "END": scanner.end,
        "EVENTS": scanner.settings,
        "SAMPLES": scanner.settings,
    }
    for count, (number, line) in enumerate(lines.events()):
        if count >= MAX_ROWS:
            problem = f"it has more than {MAX_ROWS:,} events"
            raise BadFile(lines.file.name, problem, "Split it into several files", number)
        fields = line.split()
        keyword = fields[0] if fields else ""
        if keyword == "MSG":
            scanner.message(number, line)
        elif keyword in handlers:
            handlers[keyword](number, fields)
        elif keyword.startswith(">>>"):
            scanner.housekeeping(line)
    scanner.close_unended(math.inf)
    return scanner.events


class _Scanner:
    """A handler for each kind of line, which takes its number and its fields or text."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.events = Events()
        self.open_block: Block | None = None
        self.horizontal = False

    def start(self, number: int, fields: list[str]) -> None:
        time = milliseconds(fields[1]) if len(fields) > 1 else math.nan
        if not math.isnan(time):  # or it is a word of a message that ran over its line
            self.close_unended(number)
            self._begin(number, time, _eyes(fields))

    def end(self, number: int, fields: list[str]) -> None:
        if (
            self.open_block
            and len(fields) > 1
            and (time := milliseconds(fields[1])) >= self.open_block.start
        ):
            self.open_block.end, self.open_block.end_line = time, number
            self.open_block = None
        if "RES" in fields[:-1] and (scale := measurement(fields[fields.index("RES") + 1])) > 0:
            self.events.resolutions.append(scale)

    def close_unended(self, number: float) -> None:
        if self.open_block:
            self.open_block.end_line = number
            self.events.note(
                "recordings without an END, read as far as they go", self.open_block.line
            )

    def settings(self, number: int, fields: list[str]) -> None:
        """These lines say what the block holds; the RECCFG message can disagree with it."""
        if not self.open_block or len(fields) < 2:
            return
        if "RATE" in fields[:-1]:
            self.open_block.rate = measurement(fields[fields.index("RATE") + 1])
        if fields[0] == "SAMPLES":
            self.open_block.eyes = _eyes(fields) or self.open_block.eyes
            self.open_block.sample_unit = fields[1]
        elif fields[1] == "HREF":
            problem = "its fixations are in head-referenced units, not in pixels"
            raise BadFile(self.name, problem, "Convert it again without edf2asc's -eh", number)

    def fixation(self, number: int, fields: list[str]) -> None:
        is_complete = len(fields) >= 8 and fields[1] in _EYE
        onset, end, duration = map(milliseconds, fields[2:5]) if is_complete else [math.nan] * 3
        if not (
            duration > 0 and onset >= 0 and abs(end - onset - duration) <= _MAX_SAMPLE_INTERVAL_MS
        ):
            self.events.note("damaged fixation lines, left out", number)
            return
        rows = self._block_at(number, onset).fixations.setdefault(_EYE[fields[1]], array("d"))
        rows.extend((onset, duration, *map(measurement, fields[5:8])))

    def message(self, number: int, line: str) -> None:
        match = _MESSAGE.match(line)
        if not match or not (text := match[3].rstrip(" \t")):
            return
        time = milliseconds(match[1]) - int(match[2] or 0)
        if math.isnan(time):
            self.events.note("messages without a time, left out", number)
        elif _HOUSEKEEPING.match(text):
            self.housekeeping(text)
        elif screen := _SCREEN.match(text):
            self._screen(screen)
        else:
            self.events.messages.append(Message(number, time, text))

    def housekeeping(self, text: str) -> None:
        if calibration := _CALIBRATION.match(text):
            self.horizontal = calibration[1] == "H"
        elif (validation := _VALIDATION.match(text)) and (error := measurement(validation[2])) >= 0:
            self.events.validation_errors.setdefault(validation[1].lower(), []).append(error)

    def _screen(self, match: re.Match[str]) -> None:
        left, top, right, bottom = (
            measurement(coordinate.rstrip(",")) for coordinate in match.groups()[1:]
        )
        if right > left and bottom > top:
            size = _screen_side(right - left), _screen_side(bottom - top)
            self.events.screens.setdefault(match[1], []).append(size)

    def _begin(self, number: int, time: float, eyes: tuple[str, ...]) -> Block:
        self.open_block = Block(number, time, eyes, self.horizontal)
        self.events.blocks.append(self.open_block)
        return self.open_block

    def _block_at(self, number: int, onset: float) -> Block:
        if self.open_block:
            return self.open_block
        if self.events.blocks and (last := self.events.blocks[-1]).start <= onset <= last.end:
            return last
        self.events.note("recordings without a START, read from their first fixation", number)
        return self._begin(number, onset, ())


def _eyes(fields: list[str]) -> tuple[str, ...]:
    return tuple(eye for eye in EYES if eye.upper() in fields)


def _screen_side(extent: float) -> int:
    """The last pixel (1023) should be given, but many scripts give the size (1024)."""
    return round(extent) + round(extent) % 2
