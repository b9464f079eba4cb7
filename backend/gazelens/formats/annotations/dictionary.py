"""A tag dictionary: a word and a part of speech that it can have, one pair a line."""

import re
import unicodedata

import numpy as np

from gazelens.formats.contents import Contents, Hints
from gazelens.formats.decoding import find_encoding, numbered_lines, opening_lines
from gazelens.formats.files import MAX_TABLE_WORDS, BadFile, InputFile
from gazelens.text.word_tables import COARSE_TAGS, WordTable, coarse_tag

# From the right, since a word can be a comma. Spreadsheets add quotes and empty cells.
_DELIMITED_PAIR = re.compile(
    r'(?P<word>.+)(?P<separator>[\t,;]) *(?P<quote>"?)(?P<tag>[^\s,;"]+)(?P=quote)'
)
_SPACED_PAIR = re.compile(r"(?P<word>\S+)(?P<separator> +)(?P<quote>)(?P<tag>\S+)")
_HEADER = re.compile(r"\W*(words?|tokens?|forms?)\W+(tags?|u?pos)\W*", re.IGNORECASE)
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')


def _word_and_tag(line: str) -> tuple[str, str] | None:
    """The line's word and its tag as written, or None if it is no such pair."""
    line = line.rstrip().rstrip("\t,;").strip()
    if not (match := _DELIMITED_PAIR.fullmatch(line) or _SPACED_PAIR.fullmatch(line)):
        return None
    word = match["word"].strip()
    quoted = _QUOTED.fullmatch(word)
    if quoted and (match["quote"] or match["separator"] in ",;" or '"' in quoted[1]):
        word = quoted[1].replace('""', '"')
    return None if "\t" in word else (unicodedata.normalize("NFC", word), match["tag"])


def recognises(file: InputFile) -> bool:
    """Whether most of its opening lines are a word and a universal tag."""
    lines = [line for line in opening_lines(file) if not _HEADER.fullmatch(line)]
    pairs = [pair for pair in map(_word_and_tag, lines) if pair and coarse_tag(pair[1])]
    # Tokenised sentences end in "." too, and a table of labelled texts has a header of its own.
    is_table = bool(lines and re.search(r"\b(text|sentence|label)\b", lines[0], re.IGNORECASE))
    is_table = is_table and _word_and_tag(lines[0]) not in pairs
    words = [
        word for word, tag in pairs if word.count(" ") < 3 and not re.search(r"\w[,;]\w", word)
    ]
    has_word_tags = any(tag not in (".", "X") for _, tag in pairs)
    return len(words) > 0.7 * len(lines) and has_word_tags and not is_table


def read(file: InputFile, hints: Hints) -> Contents:
    """A word table of shape (words, COARSE_TAGS), with 1 where the word can have the tag."""
    encoding, warning = find_encoding(file, hints.encoding)
    row_of_word: dict[str, int] = {}
    cells = []
    for number, line in numbered_lines(file, encoding):
        if not line.strip(" \t,;") or _HEADER.fullmatch(line):
            continue
        if (pair := _word_and_tag(line)) is None:
            cure = "Write a word, a tab and one tag; a word with two tags takes two lines"
            raise BadFile(file.name, "this is not a line of a tag dictionary", cure, number)
        word, written_tag = pair
        if (tag := coarse_tag(written_tag)) is None:
            cure = f"Use a tag of Universal Dependencies, or one of: {' '.join(COARSE_TAGS[::-1])}"
            raise BadFile(file.name, f"{written_tag[:40]!r} is no universal tag", cure, number)
        cells.append((row_of_word.setdefault(word, len(row_of_word)), COARSE_TAGS.index(tag)))
        if len(row_of_word) > MAX_TABLE_WORDS:
            problem = f"it has more than {MAX_TABLE_WORDS:,} words"
            raise BadFile(file.name, problem, "Split it into several files")
    values = np.zeros((len(row_of_word), len(COARSE_TAGS)))
    values[tuple(np.array(cells, dtype=int).reshape(-1, 2).T)] = 1
    table = WordTable("dictionary", file.name, COARSE_TAGS, list(row_of_word), values)
    return Contents("tag-dictionary", word_tables=[table], warnings=[warning] if warning else [])
