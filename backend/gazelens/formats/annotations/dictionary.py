"""A tag dictionary: a word and a part of speech that it can have, one pair a line."""

import re
import unicodedata

import numpy as np

from gazelens.formats.contents import Contents, Hints
from gazelens.formats.decoding import find_encoding, numbered_lines, opening_lines
from gazelens.formats.files import MAX_TABLE_WORDS, BadFile, InputFile
from gazelens.text.word_tables import COARSE_TAGS, WordTable, coarse_tag

# From the right, since a word can be a comma. Spreadsheets add quotes and empty cells.
_PAIR = re.compile(r'(?P<word>.+)(?P<mark>[\t,;]) *(?P<quote>"?)(?P<tag>[^\s,;"]+)(?P=quote)')
_SPACED = re.compile(r"(?P<word>\S+)(?P<mark> +)(?P<quote>)(?P<tag>\S+)")
_HEADER = re.compile(r"\W*(words?|tokens?|forms?)\W+(tags?|u?pos)\W*", re.IGNORECASE)
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')


def _pair(line: str) -> tuple[str, str] | None:
    """The word and its tag as written."""
    line = line.rstrip().rstrip("\t,;").strip()
    if not (match := _PAIR.fullmatch(line) or _SPACED.fullmatch(line)):
        return None
    word = match["word"].strip()
    quoted = _QUOTED.fullmatch(word)
    if quoted and (match["quote"] or match["mark"] in ",;" or '"' in quoted[1]):
        word = quoted[1].replace('""', '"')
    return None if "\t" in word else (unicodedata.normalize("NFC", word), match["tag"])


def recognises(file: InputFile) -> bool:
    lines = [line for line in opening_lines(file) if not _HEADER.fullmatch(line)]
    pairs = [pair for pair in map(_pair, lines) if pair and coarse_tag(pair[1])]
    # Tokenised sentences end in "." too, and a table of labelled texts has a header of its own.
    is_table = bool(lines and re.search(r"\b(text|sentence|label)\b", lines[0], re.IGNORECASE))
    is_table = is_table and _pair(lines[0]) not in pairs
    words = [
        word for word, tag in pairs if word.count(" ") < 3 and not re.search(r"\w[,;]\w", word)
    ]
    telling = any(tag not in (".", "X") for _, tag in pairs)
    return len(words) > 0.7 * len(lines) and telling and not is_table


def read(file: InputFile, hints: Hints) -> Contents:
    encoding, warning = find_encoding(file, hints.encoding)
    rows: dict[str, int] = {}
    cells = []
    for number, line in numbered_lines(file, encoding):
        if not line.strip(" \t,;") or _HEADER.fullmatch(line):
            continue
        if (pair := _pair(line)) is None:
            cure = "Write a word, a tab and one tag; a word with two tags takes two lines"
            raise BadFile(file.name, "this is not a line of a tag dictionary", cure, number)
        if (tag := coarse_tag(pair[1])) is None:
            cure = f"Use a tag of Universal Dependencies, or one of: {' '.join(COARSE_TAGS[::-1])}"
            raise BadFile(file.name, f"{pair[1][:40]!r} is no universal tag", cure, number)
        cells.append((rows.setdefault(pair[0], len(rows)), COARSE_TAGS.index(tag)))
        if len(rows) > MAX_TABLE_WORDS:
            problem = f"it has more than {MAX_TABLE_WORDS:,} words"
            raise BadFile(file.name, problem, "Split it into several files")
    values = np.zeros((len(rows), len(COARSE_TAGS)))
    values[tuple(np.array(cells, dtype=int).reshape(-1, 2).T)] = 1
    table = WordTable("dictionary", file.name, COARSE_TAGS, list(rows), values)
    return Contents("tag-dictionary", word_tables=[table], warnings=[warning] if warning else [])
