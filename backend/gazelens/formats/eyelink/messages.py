"""What the messages of one trial in an ASC file say: variables, the answer, and the screen."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import PureWindowsPath

from gazelens.formats.contents import Areas
from gazelens.formats.eyelink.areas import (
    Area,
    as_areas,
    in_order,
    parse_area,
    parse_character,
    spell,
)
from gazelens.formats.eyelink.events import Events, Message

Value = str | int | float
_VARIABLE = re.compile(r"(?:(?:!V\s+)?TRIAL_VAR|var)\s+(\S+)\s*(.*)", re.ASCII)
_LABELS = re.compile(r"(?:!V\s+)?TRIAL_VAR_LABELS\s+(.*)")
_VALUES = re.compile(r"(?:!V\s+)?TRIAL_VAR_DATA\s+(.*)")
_OUTCOME = re.compile(r"(TRIAL_RESULT|QUESTION_ANSWER)\s+(.+)")
_AREA_FILE = re.compile(r"!V\s+IAREA\s+FILE\s+(.+)")
_AREA = re.compile(r"!V\s+IAREA\s+(.*)")
_IMAGE = re.compile(r"!V\s+IMGLOAD\s+\S+\s+(.+)")
_PICTURE = re.compile(r".*?\.(png|jpe?g|bmp|gif|tiff?|pcx)\b", re.IGNORECASE)
_CHARACTER = re.compile(r"REGION\s+CHAR\s")
_ABORTED = re.compile(r"TRIAL[ _](ABORTED|REPEATED|ERROR)\b")
_EYETRACK_ID = re.compile(r"([A-Z]\d+)I(\d{1,9})D(\d{1,9})")
# Numbers that would not be written back the same, such as 007 or item 1.10, stay text.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d{1,20})?", re.ASCII)


@dataclass
class Description:
    variables: dict[str, Value] = field(default_factory=dict)
    messages: list[tuple[float, str]] = field(default_factory=list)
    characters: list[Area] = field(default_factory=list)
    areas: list[Area] = field(default_factory=list)
    area_files: list[tuple[float, str]] = field(default_factory=list)  # with the time of each
    images: list[tuple[float, str]] = field(default_factory=list)
    item: str | None = None  # what EyeTrack's sentence and its question have in common
    aborted: bool = False

    @cached_property
    def layout(self) -> tuple[str | None, Areas | None]:
        """The text, if its characters are given, and the areas."""
        if self.characters:
            return spell(self.characters)
        return None, as_areas(in_order(self.areas)) if self.areas else None

    def variable(self, *names: str) -> str | None:
        found = {name.lower(): str(value) for name, value in self.variables.items()}
        return next((found[name] for name in names if name in found), None)

    def answer(self) -> tuple[str | None, bool | None]:
        """A variable named `correct` is left alone: it is as often the right key as the score."""
        pressed, right = self.variable("trial_result"), self.variable("question_answer")
        if pressed is not None and right is not None:
            return pressed, pressed == right
        score = (self.variable("accuracy", "acc", "is_correct") or "").lower()
        scores = {"1": True, "true": True, "0": False, "false": False}
        return self.variable("response"), scores.get(score)

    def picture(self, start: float, end: float) -> str | None:
        """The image that was up for longest, or else the only one that a variable names."""
        if shown := sorted(self.images):
            times = [min(max(time, start), end) for time, _ in shown] + [end]
            lengths = [later - time for time, later in pairwise(times)]
            return shown[lengths.index(max(lengths))][1]
        values = map(str, self.variables.values())
        named = {_base(value).stem for value in values if _PICTURE.fullmatch(value)}
        return named.pop() if len(named) == 1 else None


def variable_labels(events: Events) -> list[str]:
    """The older way to write variables names them once, and gives each trial a row of values."""
    found = (_LABELS.match(message.text) for message in events.messages)
    return next((match[1].split() for match in found if match), [])


def describe(name: str, messages: list[Message], labels: list[str], events: Events) -> Description:
    found = Description()
    if coded := _EYETRACK_ID.fullmatch(name):
        found.variables |= {
            "condition": coded[1],
            "item": int(coded[2]),
            "dependent": int(coded[3]),
        }
        found.item = name.rpartition("D")[0]
    for message in messages:
        if not (_variables(found, message, labels, events) or _display(found, message, events)):
            _event(found, message, events)
    found.messages.sort(key=lambda message: message[0])
    return found


def _variables(found: Description, message: Message, labels: list[str], events: Events) -> bool:
    if single := _VARIABLE.match(message.text):
        if single[2]:
            found.variables[single[1]] = _value(single[2])
    elif row := _VALUES.match(message.text):
        if len(values := row[1].split()) == len(labels):
            found.variables.update(zip(labels, map(_value, values), strict=True))
        else:
            events.fault("rows of variables that do not fit their labels, left out", message.line)
    else:
        return False
    return True


def _display(found: Description, message: Message, events: Events) -> bool:
    if _CHARACTER.match(message.text):
        _character(found, message, events)
    elif named := _AREA_FILE.match(message.text):
        found.area_files.append((message.time, _base(named[1]).name))
    elif defined := _AREA.match(message.text):
        if area := parse_area(defined[1]):
            found.areas.append(area)
        else:
            events.fault("damaged interest areas, left out", message.line)
    else:
        return False
    return True


def _character(found: Description, message: Message, events: Events) -> None:
    if not (character := parse_character(message.text)):
        events.fault("damaged REGION CHAR messages, left out", message.line)
    elif character not in found.characters[-1:]:
        if found.characters and character.id <= found.characters[-1].id:
            events.fault("texts replaced within a trial, of which the last is used", message.line)
            found.characters.clear()
        found.characters.append(character)


def _event(found: Description, message: Message, events: Events) -> None:
    text = message.text
    if outcome := _OUTCOME.match(text):
        found.variables[outcome[1].lower()] = _value(outcome[2])
    elif _ABORTED.match(text):
        found.variables["aborted"], found.aborted = 1, True
        events.fault("trials that the experiment aborted, imported as excluded", message.line)
    elif image := _IMAGE.match(text):
        picture = _PICTURE.match(image[1])
        found.images.append((message.time, _base(picture[0] if picture else image[1]).stem))
    if _marks_time(text):
        found.messages.append((message.time, text))


def _marks_time(text: str) -> bool:
    """Data Viewer's other commands only draw on its own display."""
    return not text.startswith("!V") or bool(_IMAGE.match(text))


def _base(path: str) -> PureWindowsPath:
    return PureWindowsPath(re.split(r"[/\\]", path.strip("\"' "))[-1])


def _value(text: str) -> Value:
    if len(text) > 1 and text[0] == text[-1] == '"' and '"' not in text[1:-1]:
        return text[1:-1]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if not number[2]:
        return int(text)
    return float(text) if str(float(text)) == text else text
