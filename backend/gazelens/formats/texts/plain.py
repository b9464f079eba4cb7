"""Plain text. Blank lines separate texts; without any, the file is one text."""

import re

from gazelens.formats.contents import Contents, Hints
from gazelens.formats.decoding import find_encoding, whole_text
from gazelens.formats.files import MAX_ROWS, MAX_TEXT_CHARACTERS, BadFile, InputFile
from gazelens.formats.unread import UnknownFormat
from gazelens.text.words import Item, Text

_OPENING_CHARACTERS = 20_000
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f\ud800-\udfff]")
# An assignment, the edge of a block, or fields with no space after their separator.
_CODE_OR_DATA = re.compile(r"^\s*[\w.$]{1,80}\s*(<-|=)|[{}]\s*$|([,;|\t]-?\d[\d.]*){2}[,;|\t]")
_MARKUP = re.compile(r'\s*(<\?xml|<!doctype|<html|%PDF-|\{\\rtf|\{\s*"|\[\s*[\[{])', re.IGNORECASE)


def recognises(file: InputFile) -> bool:
    """Whether it opens with text that is neither markup nor binary."""
    encoding, _ = find_encoding(InputFile.of(file.name, file.head))
    return _is_prose(file.head.decode(encoding, "replace"))


def read(file: InputFile, hints: Hints) -> Contents:
    """One item for each paragraph, named for the file."""
    encoding, warning = find_encoding(file, hints.encoding)
    content = re.sub(r"\r\n?", "\n", whole_text(file, encoding)).removesuffix("\x1a")
    if not content.strip():
        raise BadFile(file.name, "it is empty", "Choose a file that holds a text")
    if not _is_prose(content):
        raise BadFile(file.name, "it is not plain text", "Save the text as a .txt file in UTF-8")
    if hints.kind != "texts" and not _has_words(content[:_OPENING_CHARACTERS]):
        problem = "it holds numbers or code rather than a text, in no format that Gazelens knows"
        cure = "Export data as a table with a header row; if it is a text, add it with --texts"
        raise UnknownFormat(file.name, problem, cure)
    paragraphs = _paragraphs(file.name, content)
    items = []
    for number, paragraph in enumerate(paragraphs, 1):
        key = f"{file.stem}-{number}" if len(paragraphs) > 1 else file.stem
        items.append(Item(key, Text.split(key, paragraph)))
    return Contents("text", items=items, warnings=[warning] if warning else [])


def _has_words(content: str) -> bool:
    """Most of what stands between spaces has letters, and few lines look like code or data."""
    pieces = [piece for piece in content.split() if any(map(str.isalnum, piece))]
    words = sum(any(map(str.isalpha, piece)) for piece in pieces)
    lines = [line for line in content.splitlines() if line.strip()]
    code_lines = sum(_CODE_OR_DATA.search(line) is not None for line in lines)
    return 2 * words > len(pieces) and 3 * code_lines < len(lines)


def _is_prose(content: str) -> bool:
    return bool(content.strip()) and not _MARKUP.match(content) and not _CONTROL.search(content)


def _paragraphs(name: str, content: str) -> list[str]:
    if content.count("\n") > MAX_ROWS:
        raise BadFile(name, f"it has more than {MAX_ROWS:,} lines", "Split it into several files")
    parts, line = [], 1
    for part in re.split(r"(?<=\n)[^\S\n]*(?=\n)", content):
        if len(text := part.strip()) > MAX_TEXT_CHARACTERS:
            problem = f"a text is longer than {MAX_TEXT_CHARACTERS:,} characters"
            cure = "Divide it into shorter texts with blank lines"
            raise BadFile(name, problem, cure, line + 1 if part.startswith("\n") else line)
        if text:
            parts.append(text)
        line += part.count("\n")
    return parts
