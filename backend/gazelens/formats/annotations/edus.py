"""A text as one discourse unit a line: a .edus file, or GUM's .rsd, which numbers its lines."""

import re

from gazelens.formats.contents import Contents, Hints, Segmented
from gazelens.formats.decoding import find_encoding, whole_text
from gazelens.formats.files import MAX_TEXT_CHARACTERS, BadFile, InputFile
from gazelens.text.words import Item, Text

_SUFFIX = re.compile(r"\.(edus?|rsd)(\.txt)?(\.gz)?$", re.IGNORECASE)
_RSD_LINE = re.compile(r"\s*\d+\t([^\t]*\S[^\t]*)(\t.*)?")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x19\ud800-\udfff]")


def recognises(file: InputFile) -> bool:
    """Whether it is named .edus or .rsd: nothing else tells it from a text with short lines."""
    return bool(_SUFFIX.search(file.name))


def read(file: InputFile, hints: Hints) -> Contents:
    """Each document as a text, segmented into its elementary discourse units (EDUs)."""
    encoding, warning = find_encoding(file, hints.encoding)
    documents = _documents(file, encoding)
    contents = Contents("edus", warnings=[warning] if warning else [])
    name = _SUFFIX.sub("", file.name).rsplit("/", 1)[-1] or "text"
    for number, units in enumerate(documents, 1):
        key = f"{name}-{number}" if len(documents) > 1 else name
        content = " ".join(units)
        if len(content) > MAX_TEXT_CHARACTERS:
            problem = f"its text is longer than {MAX_TEXT_CHARACTERS:,} characters"
            raise BadFile(file.name, problem, "Give each text a file of its own")
        contents.segmented.append(Segmented(Item(key, Text.split(key, content)), {"edu": units}))
    return contents


def _documents(file: InputFile, encoding: str) -> list[list[str]]:
    """The units of each document. In an .rsd file, a new one begins at each unit numbered 1."""
    lines = re.split(r"\r\n|[\r\n]", whole_text(file, encoding).removesuffix("\x1a"))
    is_rsd = ".rsd" in file.name.lower()[-len(".rsd.txt.gz") :]
    documents: list[list[str]] = [[]]
    for number, line in enumerate(lines, 1):
        if not line.strip() or (is_rsd and line.startswith("#")):
            continue
        if _NOT_TEXT.search(line):
            raise BadFile(file.name, "it is not plain text", "Save it as text in UTF-8", number)
        if is_rsd:
            if not (match := _RSD_LINE.fullmatch(line)):
                cure = "Begin each line with the unit's number, a tab and its words"
                raise BadFile(file.name, "this is not a line of an .rsd file", cure, number)
            if documents[-1] and line.split()[0] == "1":
                documents.append([])
            line = match[1]
        documents[-1].append(line.strip())
    if not documents[0]:
        raise BadFile(file.name, "it has no discourse units", "Write one unit on each line")
    return documents
