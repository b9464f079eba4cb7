"""CoNLL-U (https://universaldependencies.org/format.html): sentences with tags and trees.

Lemmas, features and enhanced dependencies are not read.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from gazelens.formats.annotations.tagsets import universal_tag
from gazelens.formats.contents import Contents, Hints, Segmented
from gazelens.formats.decoding import find_encoding, numbered_lines
from gazelens.formats.files import MAX_TEXT_CHARACTERS, BadFile, InputFile
from gazelens.text.syntax import UNKNOWN_HEAD, Token
from gazelens.text.words import Item, Text
from gazelens.wording import count

_FIELDS = 10
_ID = re.compile(r"(\d{1,9})(?:([-.])(\d{1,9}))?", re.ASCII)
_SPACE = re.compile(r"\s*")
_STARTS_UNIT = re.compile(
    r"(^|\|)(Discourse=|BeginSeg=Yes|Seg=B-seg)", re.IGNORECASE
)  # GUM, DISRPT
_HUMAN_SUMMARY = re.compile(r"\(human\d*\)\s*(.+)")
_HEADS = "Give the number of a word of its sentence, 0 for the root, or _ for none"


@dataclass
class _Token:
    """As it is written: "zum" is one token with the words "zu" and "dem"."""

    form: str
    space_after: bool
    words: list[Token] = field(default_factory=list)  # as yet without their spans
    starts_unit: bool = False


@dataclass
class _Sentence:
    line: int
    comments: dict[str, str] = field(default_factory=dict)
    tokens: list[_Token] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # of its words
    covered: int = 0  # the last word of the latest multiword token


def recognises(file: InputFile) -> bool:
    lines = (line.strip() for line in re.split(r"[\r\n]", file.head_text))
    cells = next((line for line in lines if line and not line.startswith("#")), "").split("\t")
    if len(cells) != _FIELDS or not re.fullmatch(r"1|1-\d+|0\.1", cells[0]):
        return False
    return bool(re.fullmatch(r"_|[A-Z]+", cells[3]) and re.fullmatch(r"_|-?\d+", cells[6]))


def read(file: InputFile, hints: Hints) -> Contents:
    encoding, warning = find_encoding(file, hints.encoding)
    contents = Contents("conllu", warnings=[warning] if warning else [])
    contents.wants_texts = hints.kind == "texts"
    uses: Counter[str] = Counter()
    variables: dict[str, str] = {}
    rebuilt = []
    documents: list[list[tuple[_Sentence, Segmented]]] = []
    for number, sentence in enumerate(_sentences(file.name, numbered_lines(file, encoding)), 1):
        key = wanted = sentence.comments.get("sent_id") or f"{file.stem}-{number}"
        while uses[key]:
            uses[wanted] += 1
            key = f"{wanted}-{uses[wanted]}"
        uses[key] = 1
        content, spans = _locate(file.name, sentence)
        if content != sentence.comments.get("text", content):
            rebuilt.append(sentence.line)
        text = Text.split(key, content)
        named = [value for name, value in sentence.comments.items() if name.startswith("newdoc")]
        if named or not documents:
            documents.append([])
        if named:
            variables = {"article": named[0] or f"{file.stem}-{len(documents)}"}
        contents.items.append(Item(key, text, variables=variables))
        pairs = zip(sentence.tokens[1:], spans[1:], strict=True)
        cuts = [0, *(start for token, (start, _) in pairs if token.starts_unit), len(content)]
        pieces = {"edu": [content[a:b] for a, b in pairwise(cuts)], "sentence": [content]}
        documents[-1].append((sentence, Segmented(contents.items[-1], pieces)))
        words = [
            word._replace(start=span[0], end=span[1])
            for token, span in zip(sentence.tokens, spans, strict=True)
            for word in token.words
        ]
        _check_tree(file.name, words, sentence.lines)
        contents.parses[key] = [words]
    if not contents.items:
        raise BadFile(file.name, "it has no sentences", "Check that it is a CoNLL-U file")
    contents.segmented = [
        _document(file.stem, own)
        for own in documents
        if any(token.starts_unit for sentence, _ in own for token in sentence.tokens)
    ]
    if rebuilt:
        contents.warnings.append(
            f"{file.name}: in {count(len(rebuilt), 'sentence')} the tokens do not spell the text "
            f"comment, so the text was made from the tokens (first on line {rebuilt[0]:,})."
        )
    return contents


def _document(name: str, sentences: list[tuple[_Sentence, Segmented]]) -> Segmented:
    comments, parts = sentences[0][0].comments, [part for _, part in sentences]
    content = "".join(
        ("\n\n" if any(key.startswith("newpar") for key in sentence.comments) else " ")
        + part.item.text.content
        for sentence, part in sentences
    ).lstrip()
    summaries = (
        _HUMAN_SUMMARY.fullmatch(value) for key, value in comments.items() if "summary" in key
    )
    key = comments.get("newdoc id") or comments.get("newdoc_id") or name
    item = Item(key, Text.split(key, content), references=tuple(m[1] for m in summaries if m))
    pieces = {unit: [p for part in parts for p in part.pieces[unit]] for unit in parts[0].pieces}
    return Segmented(item, pieces, parts)


def _sentences(name: str, lines: Iterable[tuple[int, str]]) -> Iterator[_Sentence]:
    sentence = _Sentence(1)
    for number, line in lines:
        # A comment or a first word also ends a sentence, for files that lost their blank lines.
        begins = line.startswith(("#", "1-", "1\t"))
        if sentence.tokens and ((begins and sentence.tokens[-1].words) or not line.strip()):
            yield sentence
            sentence = _Sentence(number + (not begins))
        if line.startswith("#"):
            key, _, value = line[1:].partition("=")
            sentence.comments[key.strip()] = value.strip()
        elif line.strip():
            _add_word(name, number, line.rstrip().split("\t"), sentence)
    if sentence.tokens:
        yield sentence


def _add_word(name: str, line: int, cells: list[str], sentence: _Sentence) -> None:
    match = _ID.fullmatch(cells[0])
    if len(cells) != _FIELDS or not match or not cells[1].strip():
        cure = f"Give each word a number, a form and {_FIELDS} fields in all, separated by tabs"
        raise BadFile(name, "this is not a line of CoNLL-U", cure, line)
    if match[2] == ".":  # an empty node, which is not written
        return
    if match[2] or not 0 < int(match[1]) <= sentence.covered:
        space_after = "SpaceAfter=No" not in cells[9].split("|")
        sentence.tokens.append(_Token(cells[1].strip(), space_after))
        sentence.covered = int(match[3] or 0)
    sentence.tokens[-1].starts_unit |= bool(_STARTS_UNIT.search(cells[9]))
    if match[2]:
        return
    sentence.lines.append(line)
    if int(match[1]) != len(sentence.lines):  # heads would point at the wrong words
        problem = f"word {len(sentence.lines)} of the sentence has the number {match[1]}"
        raise BadFile(name, problem, "Number each sentence's words from 1, without gaps", line)
    form, _, tag, _, _, head, relation = (cell.strip() for cell in cells[1:8])
    if not re.fullmatch(r"_|\d{1,9}", head, re.ASCII):
        raise BadFile(name, f"the head {head[:40]!r} is no word's number", _HEADS, line)
    number = UNKNOWN_HEAD if head == "_" else int(head)
    sentence.tokens[-1].words.append(
        Token(0, 0, form, universal_tag(tag), number, relation.strip("_"))
    )


def _check_tree(name: str, words: list[Token], lines: list[int]) -> None:
    for word, line in zip(words, lines, strict=True):
        if word.head > len(words):
            problem = f"the head is word {word.head}, in a sentence of {count(len(words), 'word')}"
            raise BadFile(name, problem, _HEADS, line)
    rooted = {0, UNKNOWN_HEAD}
    for number in range(1, len(words) + 1):
        path = set()
        while number not in rooted:
            if number in path:
                problem = f"the heads lead from “{words[number - 1].form}” back to it"
                cure = "Correct them so that every word leads to the root, whose head is 0"
                raise BadFile(name, problem, cure, lines[number - 1])
            path.add(number)
            number = words[number - 1].head
        rooted |= path


def _locate(name: str, sentence: _Sentence) -> tuple[str, list[tuple[int, int]]]:
    """The sentence's text, and each token's place in it."""
    content = sentence.comments.get("text", "")
    if (spans := _spans(content, sentence.tokens)) is None:
        content = "".join(token.form + " " * token.space_after for token in sentence.tokens).strip()
        spans = _spans(content, sentence.tokens) or []
    if len(content) > MAX_TEXT_CHARACTERS:
        problem = f"a sentence is longer than {MAX_TEXT_CHARACTERS:,} characters"
        raise BadFile(name, problem, "Put a blank line after each sentence", sentence.line)
    return content, spans


def _spans(content: str, tokens: list[_Token]) -> list[tuple[int, int]] | None:
    spans, end = [], 0
    for token in tokens:
        start = gap.end() if (gap := _SPACE.match(content, end)) else end
        if not content.startswith(token.form, start):
            return None
        end = start + len(token.form)
        spans.append((start, end))
    return None if content[end:].strip() else spans
