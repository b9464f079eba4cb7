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
    spell_text,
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
class TrialDescription:
    """What a trial's messages say. Times are the tracker's, in ms."""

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
            return spell_text(self.characters)
        if self.areas:
            return None, as_areas(in_order(self.areas))
        return None, None

    def variable(self, *names: str) -> str | None:
        """The value of the first of these lower-case names that the trial has, as text."""
        by_name = {name.lower(): str(value) for name, value in self.variables.items()}
        return next((by_name[name] for name in names if name in by_name), None)

    def answer(self) -> tuple[str | None, bool | None]:
        """The response and whether it was correct, each None if unknown.

        A variable named `correct` is left alone: it is as often the right key as the score.
        """
        pressed, expected = self.variable("trial_result"), self.variable("question_answer")
        if pressed is not None and expected is not None:
            return pressed, pressed == expected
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
        names = {_file_name(value).stem for value in values if _PICTURE.fullmatch(value)}
        return names.pop() if len(names) == 1 else None


def variable_labels(events: Events) -> list[str]:
    """The names in TRIAL_VAR_LABELS, the older form, under which each trial has a row of values."""
    matches = (_LABELS.match(message.text) for message in events.messages)
    return next((match[1].split() for match in matches if match), [])


def describe_trial(
    name: str, messages: list[Message], labels: list[str], events: Events
) -> TrialDescription:
    """Interpret a trial's messages, and note damaged ones in `events`.

    `labels` are the file's `variable_labels`.
    """
    description = TrialDescription()
    if eyetrack_id := _EYETRACK_ID.fullmatch(name):
        description.variables |= {
            "condition": eyetrack_id[1],
            "item": int(eyetrack_id[2]),
            "dependent": int(eyetrack_id[3]),
        }
        description.item = name.rpartition("D")[0]
    for message in messages:
        if not (
            _take_variables(description, message, labels, events)
            or _take_display(description, message, events)
        ):
            _take_event(description, message, events)
    description.messages.sort(key=lambda message: message[0])
    return description


def _take_variables(
    description: TrialDescription, message: Message, labels: list[str], events: Events
) -> bool:
    """Whether the message sets variables, which are then recorded."""
    if single := _VARIABLE.match(message.text):
        if single[2]:
            description.variables[single[1]] = _value(single[2])
    elif row := _VALUES.match(message.text):
        if len(values := row[1].split()) == len(labels):
            description.variables.update(zip(labels, map(_value, values), strict=True))
        else:
            events.note("rows of variables that do not fit their labels, left out", message.line)
    else:
        return False
    return True


def _take_display(description: TrialDescription, message: Message, events: Events) -> bool:
    """Whether the message defines characters or interest areas, which are then recorded."""
    if _CHARACTER.match(message.text):
        _take_character(description, message, events)
    elif area_file := _AREA_FILE.match(message.text):
        description.area_files.append((message.time, _file_name(area_file[1]).name))
    elif definition := _AREA.match(message.text):
        if area := parse_area(definition[1]):
            description.areas.append(area)
        else:
            events.note("damaged interest areas, left out", message.line)
    else:
        return False
    return True


def _take_character(description: TrialDescription, message: Message, events: Events) -> None:
    if not (character := parse_character(message.text)):
        events.note("damaged REGION CHAR messages, left out", message.line)
    elif character not in description.characters[-1:]:
        if description.characters and character.id <= description.characters[-1].id:
            events.note("texts replaced within a trial, of which the last is used", message.line)
            description.characters.clear()
        description.characters.append(character)


def _take_event(description: TrialDescription, message: Message, events: Events) -> None:
    text = message.text
    if outcome := _OUTCOME.match(text):
        description.variables[outcome[1].lower()] = _value(outcome[2])
    elif _ABORTED.match(text):
        description.variables["aborted"], description.aborted = 1, True
        events.note("trials that the experiment aborted, imported as excluded", message.line)
    elif image := _IMAGE.match(text):
        picture = _PICTURE.match(image[1])
        description.images.append(
            (message.time, _file_name(picture[0] if picture else image[1]).stem)
        )
    if _marks_time(text):
        description.messages.append((message.time, text))


def _marks_time(text: str) -> bool:
    """Data Viewer's other commands only draw on its own display."""
    return not text.startswith("!V") or bool(_IMAGE.match(text))


def _file_name(path: str) -> PureWindowsPath:
    return PureWindowsPath(re.split(r"[/\\]", path.strip("\"' "))[-1])


def _value(text: str) -> Value:
    if len(text) > 1 and text[0] == text[-1] == '"' and '"' not in text[1:-1]:
        return text[1:-1]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if not number[2]:
        return int(text)
    return float(text) if str(float(text)) == text else text
