"""A Translog-II log, streamed into plain lists. Nothing is interpreted yet."""

import io
import math
import re
from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.parsers.expat import ErrorString
from xml.sax import ContentHandler, SAXParseException
from xml.sax.xmlreader import AttributesImpl

from defusedxml import DefusedXmlException
from defusedxml.expatreader import DefusedExpatParser

from gazelens.formats.contents import Contents, Hints
from gazelens.formats.decoding import find_encoding
from gazelens.formats.files import MAX_ROWS, MAX_TEXT_CHARACTERS, BadFile, InputFile

MAX_KEYSTROKES = 1_000_000
_MAX_DEPTH = 50
_BLOCK = 2**20
_MAX_TAG_BLOCKS = 4  # expat reads an unfinished tag again with every block
_TEXTS = {"Subject", "SourceTextUTF8", "TargetTextUTF8", "FinalText", "FinalTextUTF8"}
_CHARACTER_LISTS = {"SourceTextChar", "TargetTextChar", "TranslationChar", "FinalTextChar"}
# .NET writes references to control characters, which XML 1.0 forbids.
_CONTROL = re.compile(r"&#x(?:[0-8BCEF]|1[0-9A-F]);")
_USE_ORIGINAL = "Use the log as Translog-II saved it"


class FixEvent(NamedTuple):
    """A <Fix> element: the start or the end of a piece of a fixation. Times are ms."""

    is_start: bool
    time: float
    window: int  # 1 for the source, 2 for the target
    cursor: int | None  # the character that Translog says was fixated
    x: float
    y: float
    duration: float  # NaN if the element has none


class Edit(NamedTuple):
    """What one key removed and added at a character offset. The time is in ms."""

    time: float
    cursor: int
    removed: str
    added: str


class Character(NamedTuple):
    """A character with its box on the screen, in pixels."""

    value: str
    box: tuple[float, float, float, float]  # left, top, width, height


@dataclass
class Log:
    """A log's elements, in the order of the file."""

    languages: dict[str, str] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    # By list and cursor. Some logs have a list twice over.
    characters: dict[str, dict[int, Character]] = field(default_factory=lambda: defaultdict(dict))
    fixes: list[FixEvent] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    key_events: int = 0
    messages: list[tuple[float, str]] = field(default_factory=list)
    # Time, x, y and pupil size, one sample after the other; and the tracker's own clock.
    samples: dict[str, "array[float]"] = field(
        default_factory=lambda: {"left": array("d"), "right": array("d")}
    )
    tracker_times: "array[float]" = field(default_factory=lambda: array("d"))


def parse(file: InputFile, hints: Hints, contents: Contents, with_samples: bool) -> Log:
    """Stream the XML, refusing DTDs and entities. A warning on its encoding goes to `contents`."""
    encoding = _encoding(file, hints, contents)
    parser = DefusedExpatParser(forbid_dtd=True)
    handler = _Handler(file, parser, with_samples)
    parser.setContentHandler(handler)
    try:
        with io.TextIOWrapper(file.open(), encoding) as stream:
            _feed(stream, parser, handler)
    except SAXParseException as error:
        cause = ErrorString(getattr(error.getException(), "code", 2))
        where = f" inside <{handler.path[-1][:40]}>" if handler.path else ""
        problem = f"it is not well-formed XML ({cause}{where})"
        cure = "Mend it in a text editor, or use the log as Translog-II saved it"
        raise BadFile(file.name, problem, cure, error.getLineNumber()) from None
    except DefusedXmlException:
        raise handler.bad_file(
            "it declares a DTD or entities, which are refused", _USE_ORIGINAL
        ) from None
    except UnicodeError:
        cure = "Name its encoding, or save it again as UTF-8"
        raise BadFile(file.name, f"part of it is not {encoding} text", cure) from None
    return handler.log


def _encoding(file: InputFile, hints: Hints, contents: Contents) -> str:
    """The bytes come before the declaration, which editors leave as it was."""
    encoding, warning = find_encoding(file, hints.encoding)
    declared = re.match(r"""\s*<\?xml[^>]*encoding=["']([\w-]+)""", file.head_text)
    if warning and declared and not declared[1].lower().startswith("utf"):
        return find_encoding(file, declared[1])[0]
    if warning and warning not in contents.warnings:
        contents.warnings.append(warning)
    return encoding


def _feed(stream: io.TextIOBase, parser: DefusedExpatParser, handler: "_Handler") -> None:
    first = True
    while block := stream.read(_BLOCK) + stream.readline(_BLOCK):
        handler.blocks_without_event += 1
        if handler.blocks_without_event > _MAX_TAG_BLOCKS:
            raise handler.bad_file("one tag goes on for megabytes", _USE_ORIGINAL)
        parser.feed(_CONTROL.sub("\ufffd", block.lstrip() if first else block))
        first = False
    parser.close()


class _Handler(ContentHandler):
    def __init__(self, file: InputFile, parser: DefusedExpatParser, with_samples: bool) -> None:
        super().__init__()
        self.log = Log()
        self.path: list[str] = []
        self.blocks_without_event = 0
        self._file, self._parser, self._with_samples = file, parser, with_samples
        self._elements = self._typed = 0

    def bad_file(self, problem: str, cure: str) -> BadFile:
        return BadFile(self._file.name, problem, cure, self._parser.getLineNumber())

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        parent = self.path[-1] if self.path else ""
        self.path.append(name)
        self._elements += 1
        self.blocks_without_event = 0
        if self._elements > MAX_ROWS or len(self.path) > _MAX_DEPTH:
            raise self.bad_file("it has more elements, or deeper ones, than any log", _USE_ORIGINAL)
        if name in _TEXTS:
            self.log.texts[name] = ""
        elif parent == "Events":
            self._event(name, attrs)
        elif name == "CharPos" and parent in _CHARACTER_LISTS:
            self._character(self.log.characters[parent], attrs)
        elif name == "Languages":
            self.log.languages = dict(attrs.items())

    def endElement(self, name: str) -> None:
        self.path.pop()

    def characters(self, content: str) -> None:
        self.blocks_without_event = 0
        if (name := self.path[-1]) in _TEXTS:
            self.log.texts[name] += content
            self._check_length(len(self.log.texts[name]))

    def _check_length(self, length: int) -> None:
        if length > MAX_TEXT_CHARACTERS:
            problem = f"a text in it is longer than {MAX_TEXT_CHARACTERS:,} characters"
            raise self.bad_file(problem, "Record shorter texts")

    def _number(self, attrs: AttributesImpl, name: str, default: float = 0.0) -> float:
        """Translog leaves out an attribute whose value is 0."""
        if not (text := attrs.get(name)):
            return default
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not abs(value) < 1e15:
            if self.path[-1] == "Eye":
                return math.nan
            raise self.bad_file(f"{name}={text[:40]!r} is not a number", "Correct that attribute")
        return value

    def _cursor(self, attrs: AttributesImpl) -> int:
        return int(max(-1, min(self._number(attrs, "Cursor"), 2**31 - 1)))

    def _character(self, characters: dict[int, Character], attrs: AttributesImpl) -> None:
        left, top, width, height = (
            self._number(attrs, attribute) for attribute in ("X", "Y", "Width", "Height")
        )
        # One character for one cursor position, so that offsets stay true.
        value = (attrs.get("Value") or " ")[-1]
        characters.setdefault(self._cursor(attrs), Character(value, (left, top, width, height)))
        self._check_length(len(characters))

    def _event(self, name: str, attrs: AttributesImpl) -> None:
        if name == "Eye" and self._with_samples:
            self._sample(attrs)
        elif name == "Fix":
            time, window, x, y = (
                self._number(attrs, attribute) for attribute in ("Time", "Win", "X", "Y")
            )
            cursor = self._cursor(attrs) if "Cursor" in attrs else None
            duration = self._number(attrs, "Dur", math.nan)
            is_start = "Block" in attrs or "Dur" in attrs
            self.log.fixes.append(FixEvent(is_start, time, int(window), cursor, x, y, duration))
        elif name == "Key":
            self._key(attrs)
        elif name == "System":
            self.log.messages.append((self._number(attrs, "Time"), attrs.get("Value") or ""))

    def _sample(self, attrs: AttributesImpl) -> None:
        time = self._number(attrs, "Time")
        self.log.tracker_times.append(self._number(attrs, "TT"))
        for eye, values in self.log.samples.items():
            x, y = self._number(attrs, f"X{eye[0]}"), self._number(attrs, f"Y{eye[0]}")
            pupil = self._number(attrs, f"p{eye[0]}", math.nan)
            values.extend((time, math.nan if pupil <= 0 or x == y == 0 else x, y, pupil))

    def _key(self, attrs: AttributesImpl) -> None:
        self.log.key_events += 1
        removed, added = _change(attrs)
        self._typed += len(removed) + len(added)
        if self._typed > MAX_KEYSTROKES:
            problem = f"more than {MAX_KEYSTROKES:,} characters were typed or deleted in it"
            raise self.bad_file(problem, "Record shorter sessions")
        if removed or added:
            time = self._number(attrs, "Time")
            self.log.edits.append(Edit(time, max(0, self._cursor(attrs)), removed, added))


def _change(attrs: AttributesImpl) -> tuple[str, str]:
    """What a key removed and added. `Text` is the selection, which typing replaces."""
    kind, value, selected = (attrs.get(name) or "" for name in ("Type", "Value", "Text"))
    if kind == "edit":
        pasted = attrs.get("Paste") or ""
        is_cut = value.lower() in ("[ctrl+x]", "[shift+delete]")
        removed = selected if pasted or is_cut else ""
        return removed, pasted.replace("\r\n", "\n")
    added = {"insert": value, "return": "\n", "delete": ""}.get(kind)
    if added is None:  # a key that only moves the cursor
        return "", ""
    return selected, added
