"""The preview's control for each option of `gazelens import`.

An import's messages are written once, and name options. Pages name the controls in their place.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from gazelens.formats.contents import TableKind
from gazelens.formats.reading import ImportSettings
from gazelens.formats.tables import ROLES
from gazelens.gaze.detection import Detection


@dataclass(frozen=True)
class Control:
    """How the preview shows one option."""

    label: str
    path: tuple[str, ...]  # to its value in the import's settings
    options: Mapping[Any, str] = field(default_factory=dict)  # without any, the value is typed
    default: str = "guess"  # what holds while it has no value
    is_number: bool = False
    pattern: str = ""  # of what is typed
    example: str = ""

    @property
    def name(self) -> str:
        """As in the keys of an import's questions."""
        return self.path[-1]

    def value_in(self, settings: ImportSettings) -> Any:
        """The option's present value."""
        return reduce(getattr, self.path, settings)


_KINDS = {
    "fixations": "a fixation",
    "samples": "a raw sample",
    "measures": "a word with its measures",
    "areas": "a word box",
    "texts": "a text",
    "keystrokes": "a key press",
    "features": "a word with its features",
    "misreadings": "a word that was misread or not",
    "maps": "a word with its score in a map",
}
_UNITS = {"ms": "milliseconds", "s": "seconds", "us": "microseconds"}
CONTROLS = {
    "--kind": Control("Each row is", ("hints", "kind"), _KINDS),
    "--time-unit": Control("Times are in", ("hints", "time_unit"), _UNITS),
    "--index-base": Control("Numbers count from", ("hints", "index_base"), {0: "0", 1: "1"}),
    "--decimal": Control("Decimal mark", ("hints", "decimal"), {".": "point", ",": "comma"}),
    "--eye": Control("Eye", ("hints", "eye"), {"left": "left", "right": "right"}, "choose for me"),
    "--condition-from": Control(
        "Condition from", ("condition_from",), default="its usual column or variable"
    ),
    "--samples": Control(
        "Fixations",
        ("hints", "samples"),
        {False: "the tracker's own, if any", True: "detect from samples"},
        default="",
    ),
    "--screen": Control(
        "Screen in pixels",
        ("hints", "screen"),
        default="as in the file",
        pattern=r"\s*[1-9]\d*\D+[1-9]\d*\s*",
        example="1920x1080",
    ),
    "--y-axis": Control("y grows", ("hints", "y_axis"), {"up": "upwards", "down": "downwards"}),
    "--origin": Control(
        "Positions count from",
        ("hints", "origin"),
        {"top-left": "the top left", "bottom-left": "the bottom left", "centre": "the middle"},
    ),
    "--position-unit": Control(
        "Positions are in",
        ("hints", "position_unit"),
        {
            "px": "pixels",
            "deg": "degrees",
            "fraction": "shares of the screen",
            "norm": "PsychoPy's norm",
            "height": "PsychoPy's height",
        },
    ),
    "--onset-message": Control(
        "The text appears at the message", ("onset_message",), default="a usual one"
    ),
    "--encoding": Control("Encoding", ("hints", "encoding")),
    "--sheet": Control("Sheet of a workbook", ("hints", "sheet")),
    "--language": Control("Language code", ("language",), default=""),
    "--detection": Control(
        "Pixels per degree",
        ("detection", "pixels_per_degree"),
        default="as in the file",
        is_number=True,
    ),
}
BUTTONS = {"--areas": "Add word boxes", "--texts": "Add texts"}
_COMMANDS = {"gazelens corpus language": "“Language code” on its page “Data and export”"}

# An option with what may follow it: NAME=VALUE, a placeholder, a mark, a list of its values, or a
# word, which counts only if it is one of its values. In brackets, VALUE runs to their end.
_MENTION = re.compile(
    r"(?P<verb>\b[Gg]ive (?!\S+ one of))?(?:\bthe )?(?<![^\s(])"
    r"(?P<bracketed>(?<=\())?(?P<flag>--[a-z]+(?:-[a-z]+)*)"
    r"(?: (?P<name>\w+)=(?(bracketed)(?:[^()]|\([^()]*\))*|[\w+]*)"
    r"| [A-Z][A-Zx,]*\b| \. or --decimal ,| \(\w+(?:, \w+)+\)"
    r"| (?P<word>\w+))?"
)


def naming_controls(message: object, kind: TableKind | None = None) -> str:
    """An import's message with the preview's controls in place of the options that it names.

    A role's title depends on the `kind` of its table.
    """
    text = _MENTION.sub(lambda mention: _reworded(mention, kind), str(message))
    for command, place in _COMMANDS.items():
        text = text.replace(command, place)
    return text


def _reworded(mention: re.Match[str], kind: TableKind | None) -> str:
    flag, name, word = mention["flag"], mention["name"], mention["word"]
    suffix = f" {word}" if word else ""
    if flag == "--column":
        control = _column_control(name, kind)
    elif flag == "--detection" and name in Detection.model_fields:
        control = f"“{Detection.model_fields[name].title}”"
    elif flag in BUTTONS:
        control = f"“{BUTTONS[flag]}”"
    elif flag in CONTROLS:
        control = f"“{CONTROLS[flag].label}”"
        options = {str(value): title for value, title in CONTROLS[flag].options.items()}
        if word in options:
            suffix = f" {'to' if mention['verb'] else 'set to'} “{options[word]}”"
        elif word and mention.string.startswith(")", mention.end()):
            suffix = f": {word}"
    else:
        return mention[0]
    verb = {"Give ": "Set ", "give ": "set ", None: ""}[mention["verb"]]
    return verb + control + suffix


def _column_control(role: str | None, kind: TableKind | None) -> str:
    likeliest_first = [ROLES[kind], *ROLES.values()] if kind else ROLES.values()
    for roles in likeliest_first:
        if role in roles:
            return f"“{roles[role]}” under “Columns”"
    return "the lists under “Columns”"


def flags_in(messages: Iterable[object]) -> set[str]:
    """The options that these messages name, such as --eye."""
    return {mention["flag"] for message in messages for mention in _MENTION.finditer(str(message))}


def roles_in(messages: Iterable[str]) -> list[str]:
    """The roles that these messages ask a --column for, in their order."""
    mentions = (mention for message in messages for mention in _MENTION.finditer(message))
    return list(
        dict.fromkeys(mention["name"] for mention in mentions if mention["flag"] == "--column")
    )
