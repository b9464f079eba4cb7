"""CoNLL-2000's chunk files: a word, its tag and its chunk a line; an empty line ends a sentence."""

import re
from collections.abc import Iterator
from itertools import accumulate

from gazelens.formats.annotations.tagsets import universal_tag
from gazelens.formats.contents import Contents, Hints
from gazelens.formats.decoding import find_encoding, numbered_lines, opening_lines
from gazelens.formats.files import MAX_TEXT_CHARACTERS, BadFile, InputFile
from gazelens.text.syntax import Token
from gazelens.text.words import Item, Text
from gazelens.wording import count, first_few

_CHUNK = re.compile(r"O|[BI]-\S+")
_HEADER = re.compile(r"(words?|tokens?|forms?)\s+\S+\s+chunk\S*", re.IGNORECASE)
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LCB-": "{", "-RCB-": "}", "-LSB-": "[", "-RSB-": "]"}


def _unescape(form: str) -> str:
    """The Penn Treebank names its brackets, and puts a backslash before / and *."""
    return _BRACKETS.get(form) or re.sub(r"\\([/*])", r"\1", form)


def _is_token(cells: list[str]) -> bool:
    return len(cells) == 3 and bool(_CHUNK.fullmatch(cells[2]))


def recognises(file: InputFile) -> bool:
    """Whether most of its opening lines are a word, a tag and a chunk label."""
    rows = [line.split() for line in opening_lines(file) if not _HEADER.fullmatch(line.strip())]
    chunks = [cells[2] for cells in rows if _is_token(cells)]
    return len(chunks) > 0.7 * len(rows) and set(chunks) != {"O"}


def read(file: InputFile, hints: Hints) -> Contents:
    """A text and a parse for each sentence, with the tags of Universal Dependencies."""
    encoding, warning = find_encoding(file, hints.encoding)
    contents = Contents("conll2000", warnings=[warning] if warning else [])
    contents.wants_texts = hints.kind == "texts"
    unknown_tags = []
    for number, (line, rows) in enumerate(_sentences(file, encoding), 1):
        key, content = f"{file.stem}-{number}", " ".join(row[0] for row in rows)
        if len(content) > MAX_TEXT_CHARACTERS:
            problem = f"a sentence is longer than {MAX_TEXT_CHARACTERS:,} characters"
            raise BadFile(file.name, problem, "Put a blank line after each sentence", line)
        starts = accumulate((len(row[0]) + 1 for row in rows), initial=0)
        tokens = [
            Token(start, start + len(form), form, universal_tag(tag), chunk=chunk)
            for start, (form, tag, chunk) in zip(starts, rows, strict=False)
        ]
        unknown_tags += [row[1] for row, token in zip(rows, tokens, strict=True) if not token.tag]
        contents.items.append(Item(key, Text.split(key, content)))
        contents.parses[key] = [tokens]
    if unknown_tags:
        contents.warnings.append(
            f"{file.name}: {count(len(unknown_tags), 'token')} got no part of speech, as these "
            f"tags are neither the Penn Treebank's nor Universal Dependencies': "
            f"{first_few(unknown_tags)}"
        )
    return contents


def _sentences(file: InputFile, encoding: str) -> Iterator[tuple[int, list[list[str]]]]:
    """Each sentence's first line and its rows. There are no comments: # is the pound sign."""
    rows: list[list[str]] = []
    first_line = 0
    for number, line in numbered_lines(file, encoding):
        if _is_token(cells := line.split()):
            if not rows:
                first_line = number
            rows.append([_unescape(cells[0]), *cells[1:]])
        elif cells and not _HEADER.fullmatch(line.strip()):
            cure = "Write a word, its tag and its chunk (B-NP, I-NP or O), with spaces between them"
            raise BadFile(file.name, "this is not a line of a chunk file", cure, number)
        elif rows:
            yield first_line, rows
            rows = []
    if rows:
        yield first_line, rows
