"""CoNLL-U (https://universaldependencies.org/format.html): sentences with tags and trees.

The conllu library parses ids, heads, comments and the MISC field. Lines are split here, because
`conllu.parse` also splits at two spaces, which shifts the columns of a form that has them, and its
errors name no line. Lemmas, features and enhanced dependencies are not read.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from conllu.exceptions import ParseException
from conllu.parser import (
    DEFAULT_FIELDS,
    parse_dict_value,
    parse_id_value,
    parse_int_value,
    parse_pair_value,
)

from gazelens.formats.annotations.tagsets import universal_tag
from gazelens.formats.contents import Contents, Hints, Segmented
from gazelens.formats.decoding import find_encoding, numbered_lines
from gazelens.formats.files import MAX_TEXT_CHARACTERS, BadFile, InputFile
from gazelens.formats.naming import UniqueNames
from gazelens.text.syntax import UNKNOWN_HEAD, Token
from gazelens.text.words import Item, Text
from gazelens.wording import count

_FIELDS = len(DEFAULT_FIELDS)
_SPACE = re.compile(r"\s*")
# How GUM and DISRPT mark the first token of a discourse unit, in any case.
_STARTS_UNIT = re.compile(r"(^|\|)(Discourse=|BeginSeg=Yes|Seg=B-seg)", re.IGNORECASE)
_HUMAN_SUMMARY = re.compile(r"\(human\d*\)\s*(.+)")
_CORRECT_HEAD = "Give the number of a word of its sentence, 0 for the root, or _ for none"


@dataclass
class _SurfaceToken:
    """A token as it is written: "zum" is one, with the syntactic words "zu" and "dem"."""

    form: str
    space_after: bool
    words: list[Token] = field(default_factory=list)  # as yet without their spans
    starts_unit: bool = False


@dataclass
class _Sentence:
    line: int
    comments: dict[str, str] = field(default_factory=dict)
    tokens: list[_SurfaceToken] = field(default_factory=list)
    word_lines: list[int] = field(default_factory=list)
    multiword_end: int = 0  # the id of the last word of the latest multiword token


def recognises(file: InputFile) -> bool:
    """Whether its first line after the comments is the first word of a sentence."""
    lines = (line.strip() for line in re.split(r"[\r\n]", file.head_text))
    cells = next((line for line in lines if line and not line.startswith("#")), "").split("\t")
    if len(cells) != _FIELDS or not re.fullmatch(r"1|1-\d+|0\.1", cells[0]):
        return False
    return bool(re.fullmatch(r"_|[A-Z]+", cells[3]) and re.fullmatch(r"_|-?\d+", cells[6]))


def read(file: InputFile, hints: Hints) -> Contents:
    """A text and a parse for each sentence, and each document that marks discourse units."""
    encoding, warning = find_encoding(file, hints.encoding)
    contents = Contents("conllu", warnings=[warning] if warning else [])
    contents.wants_texts = hints.kind == "texts"
    keys = UniqueNames()
    variables: dict[str, str] = {}
    mismatched_lines = []
    documents: list[list[tuple[_Sentence, Segmented]]] = []
    for number, sentence in enumerate(_sentences(file.name, numbered_lines(file, encoding)), 1):
        key = keys.claim(sentence.comments.get("sent_id") or f"{file.stem}-{number}")
        content, spans = _text_and_spans(file.name, sentence)
        if content != sentence.comments.get("text", content):
            mismatched_lines.append(sentence.line)
        newdocs = [value for name, value in sentence.comments.items() if name.startswith("newdoc")]
        if newdocs or not documents:
            documents.append([])
        if newdocs:
            variables = {"article": newdocs[0] or f"{file.stem}-{len(documents)}"}
        item = Item(key, Text.split(key, content), variables=variables)
        contents.items.append(item)
        contents.parses[key] = [_words(file.name, sentence, spans)]
        pieces = {"edu": _discourse_units(sentence, content, spans), "sentence": [content]}
        documents[-1].append((sentence, Segmented(item, pieces)))
    if not contents.items:
        raise BadFile(file.name, "it has no sentences", "Check that it is a CoNLL-U file")
    for document in documents:
        if any(token.starts_unit for sentence, _ in document for token in sentence.tokens):
            contents.segmented.append(_document(file.stem, document))
    if mismatched_lines:
        contents.warnings.append(
            f"{file.name}: in {count(len(mismatched_lines), 'sentence')} the tokens do not spell "
            "the text comment, so the text was made from the tokens "
            f"(first on line {mismatched_lines[0]:,})."
        )
    return contents


def _words(name: str, sentence: _Sentence, spans: list[tuple[int, int]]) -> list[Token]:
    """The syntactic words, each with the span of its surface token."""
    words = [
        word._replace(start=start, end=end)
        for token, (start, end) in zip(sentence.tokens, spans, strict=True)
        for word in token.words
    ]
    _check_tree(name, words, sentence.word_lines)
    return words


def _discourse_units(sentence: _Sentence, content: str, spans: list[tuple[int, int]]) -> list[str]:
    later_tokens = zip(sentence.tokens[1:], spans[1:], strict=True)
    starts = [start for token, (start, _) in later_tokens if token.starts_unit]
    return [content[start:end] for start, end in pairwise([0, *starts, len(content)])]


def _document(file_stem: str, sentences: list[tuple[_Sentence, Segmented]]) -> Segmented:
    """The sentences as one text, with GUM's human-written summaries as its references."""
    content = ""
    pieces: dict[str, list[str]] = {"edu": [], "sentence": []}
    for sentence, part in sentences:
        starts_paragraph = any(name.startswith("newpar") for name in sentence.comments)
        content += "\n\n" if starts_paragraph else " "
        content += part.item.text.content
        for unit, unit_pieces in pieces.items():
            unit_pieces.extend(part.pieces[unit])
    comments = sentences[0][0].comments
    summaries = []
    for name, value in comments.items():
        if "summary" in name and (summary := _HUMAN_SUMMARY.fullmatch(value)):
            summaries.append(summary[1])
    key = comments.get("newdoc id") or comments.get("newdoc_id") or file_stem
    item = Item(key, Text.split(key, content.lstrip()), references=tuple(summaries))
    return Segmented(item, pieces, [part for _, part in sentences])


def _sentences(name: str, lines: Iterable[tuple[int, str]]) -> Iterator[_Sentence]:
    sentence = _Sentence(1)
    for number, line in lines:
        if not line.strip():
            if sentence.tokens:
                yield sentence
                sentence = _Sentence(number + 1)
            continue
        # A comment or a first word also ends a sentence, for files that lost their blank lines.
        if line.startswith(("#", "1-", "1\t")) and sentence.tokens and sentence.tokens[-1].words:
            yield sentence
            sentence = _Sentence(number)
        if line.startswith("#"):
            key, value = parse_pair_value(line[1:])
            sentence.comments[key] = value or ""
        else:
            _add_line(name, number, line, sentence)
    if sentence.tokens:
        yield sentence


def _add_line(name: str, number: int, line: str, sentence: _Sentence) -> None:
    """Add a word or a multiword token to the sentence."""
    cells = line.rstrip().split("\t")
    fields = dict(zip(DEFAULT_FIELDS, cells, strict=False))
    try:
        token_id = parse_id_value(fields["id"])
    except (ParseException, ValueError):
        token_id = None
    if len(cells) != _FIELDS or token_id is None or not fields["form"].strip():
        cure = f"Give each word a number, a form and {_FIELDS} fields in all, separated by tabs"
        raise BadFile(name, "this is not a line of CoNLL-U", cure, number)
    if isinstance(token_id, tuple):
        _, separator, last_id = token_id
        if separator == ".":  # an empty node, such as 2.1, is not in the text
            return
        sentence.tokens.append(_surface_token(fields))
        sentence.multiword_end = last_id
    else:
        sentence.word_lines.append(number)
        if token_id != len(sentence.word_lines):  # heads would point at the wrong words
            problem = f"word {len(sentence.word_lines)} of the sentence has the number {token_id}"
            cure = "Number each sentence's words from 1, without gaps"
            raise BadFile(name, problem, cure, number)
        if token_id > sentence.multiword_end:
            sentence.tokens.append(_surface_token(fields))
        sentence.tokens[-1].words.append(_word(name, number, fields))
    if _STARTS_UNIT.search(fields["misc"]):
        sentence.tokens[-1].starts_unit = True


def _surface_token(fields: dict[str, str]) -> _SurfaceToken:
    misc = parse_dict_value(fields["misc"]) or {}
    return _SurfaceToken(fields["form"].strip(), space_after=misc.get("SpaceAfter") != "No")


def _word(name: str, number: int, fields: dict[str, str]) -> Token:
    """A syntactic word, as yet without its span."""
    form, tag, head_text, relation = (
        fields[key].strip() for key in ("form", "upos", "head", "deprel")
    )
    try:
        head = parse_int_value(head_text)
        is_valid = head is None or head >= 0
    except (ParseException, ValueError):
        is_valid = False
    if not is_valid:
        problem = f"the head {head_text[:40]!r} is no word's number"
        raise BadFile(name, problem, _CORRECT_HEAD, number)
    if head is None:
        head = UNKNOWN_HEAD
    return Token(0, 0, form, universal_tag(tag), head, relation.strip("_"))


def _check_tree(name: str, words: list[Token], lines: list[int]) -> None:
    """Refuse a head beyond the sentence, and a cycle of heads."""
    for word, line in zip(words, lines, strict=True):
        if word.head > len(words):
            problem = f"the head is word {word.head}, in a sentence of {count(len(words), 'word')}"
            raise BadFile(name, problem, _CORRECT_HEAD, line)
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


def _text_and_spans(name: str, sentence: _Sentence) -> tuple[str, list[tuple[int, int]]]:
    """The text comment if the tokens spell it, else a text made of them; and their spans in it."""
    content = sentence.comments.get("text", "")
    if (spans := _token_spans(content, sentence.tokens)) is None:
        forms = (f"{token.form} " if token.space_after else token.form for token in sentence.tokens)
        content = "".join(forms).strip()
        spans = _token_spans(content, sentence.tokens) or []
    if len(content) > MAX_TEXT_CHARACTERS:
        problem = f"a sentence is longer than {MAX_TEXT_CHARACTERS:,} characters"
        raise BadFile(name, problem, "Put a blank line after each sentence", sentence.line)
    return content, spans


def _token_spans(content: str, tokens: list[_SurfaceToken]) -> list[tuple[int, int]] | None:
    """None unless the tokens spell the content, apart from white space."""
    spans, end = [], 0
    for token in tokens:
        start = gap.end() if (gap := _SPACE.match(content, end)) else end
        if not content.startswith(token.form, start):
            return None
        end = start + len(token.form)
        spans.append((start, end))
    return None if content[end:].strip() else spans
