"""SQuAD's JSON (1.1 and 2.0), and the same records one to a line, as Hugging Face saves them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from typing import TypeVar

from gazelens.formats.contents import Contents, Hints
from gazelens.formats.decoding import find_encoding, whole_text
from gazelens.formats.files import MAX_TEXT_CHARACTERS, BadFile, InputFile
from gazelens.formats.json_values import UNSTORABLE, json_values
from gazelens.formats.naming import UniqueNames
from gazelens.text.words import Item, Text
from gazelens.wording import count

T = TypeVar("T")
Record = dict[str, object]  # a JSON object from the file, not yet checked
_TYPE_NAMES: dict[type, str] = {dict: "an object", list: "a list", str: "a text"}
_TABLE_KEY = re.compile(r'"(options|choices|endings|answer|answer_?[0a]|label)"\s*:')


def recognises(file: InputFile) -> bool:
    """Whether it is JSON with at least two of SQuAD's keys."""
    head = file.head_text
    keys = {key for key in ("paragraphs", "context", "qas", "question") if f'"{key}"' in head}
    if "qas" not in keys and '"answers"' not in head and _TABLE_KEY.search(head):
        return False  # flat records with another task are a table
    return head.lstrip().startswith(("{", "[")) and len(keys) > 1


def read(file: InputFile, hints: Hints) -> Contents:
    """One item for each question, with its answers as character spans of the paragraph."""
    encoding, warning = find_encoding(file, hints.encoding)
    parser = _Parser(file)
    for article in _articles(file.name, whole_text(file, encoding)):
        parser.add_article(parser.expect(article, dict, "an article"))
    if not parser.items:
        raise BadFile(file.name, "it has no paragraphs", "Check that it is a SQuAD file")
    warnings = [warning] if warning else []
    if parser.unplaced:
        warnings.append(
            f"{file.name}: no span was marked for {count(len(parser.unplaced), 'answer')} that the "
            f"text does not have at the stated place (first in question {parser.unplaced[0]})."
        )
    return Contents("squad", items=parser.items, warnings=warnings, notes=parser.notes)


def _articles(name: str, content: str) -> Iterator[object]:
    for _, value in json_values(name, content):
        if isinstance(value, dict):
            value = value.get("data", value)
        yield from value if isinstance(value, list) else [value]


class _Parser:
    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.items: list[Item] = []
        self.texts: dict[str, Text] = {}
        self.text_keys, self.item_keys = UniqueNames(), UniqueNames()
        self.paragraph_counts: Counter[str] = Counter()
        self.notes: Counter[str] = Counter()
        self.unplaced: list[str] = []  # the item of each answer that is not in its text

    def expect(self, value: object, kind: type[T], what: str) -> T:
        if not isinstance(value, kind):
            where = f" after question {self.items[-1].key}" if self.items else ""
            problem = f"{what}{where} is missing or is not {_TYPE_NAMES[kind]}"
            raise BadFile(self.file.name, problem, "Check that it follows SQuAD's layout")
        return value

    def expect_string(self, value: object, what: str) -> str:
        return UNSTORABLE.sub("\ufffd", self.expect(value, str, what))

    def add_article(self, article: Record) -> None:
        title = self.expect_string(str(article.get("title") or ""), '"title"')
        if "context" in article:  # a flat record is article, paragraph and question in one
            self._add_paragraph(article, title)
            return
        for paragraph in self.expect_list(article.get("paragraphs"), "paragraphs"):
            self._add_paragraph(self.expect(paragraph, dict, "a paragraph"), title)

    def _add_paragraph(self, paragraph: Record, title: str) -> None:
        text = self._text(self.expect_string(paragraph.get("context"), '"context"'), title)
        if text is None:
            self.notes["empty paragraphs left out"] += 1
            return
        variables: Record = {"title": title} if title else {}
        if paragraph.get("qas"):
            for question in self.expect_list(paragraph["qas"], "qas"):
                self._add_question(text, self.expect(question, dict, "a question"), variables)
        elif "question" in paragraph:
            self._add_question(text, paragraph, variables)
        else:
            self.items.append(Item(self.item_keys.claim(text.key), text, variables=variables))

    def expect_list(self, value: object, key: str) -> list[object]:
        return self.expect(value, list, f'"{key}"')

    def _text(self, content: str, title: str) -> Text | None:
        if len(content) > MAX_TEXT_CHARACTERS:
            problem = f"a paragraph is longer than {MAX_TEXT_CHARACTERS:,} characters"
            raise BadFile(self.file.name, problem, "Split it into shorter paragraphs")
        if content.strip() and content not in self.texts:
            name = title or self.file.stem
            self.paragraph_counts[name] += 1
            key = self.text_keys.claim(f"{name}-{self.paragraph_counts[name]}")
            self.texts[content] = Text.split(key, content)
        return self.texts.get(content)

    def _add_question(self, text: Text, record: Record, variables: Record) -> None:
        question_id = record.get("id")
        name = text.key if question_id in (None, "") else self.expect_string(str(question_id), "id")
        key = self.item_keys.claim(name)
        question = self.expect_string(record.get("question"), '"question"').strip()
        spans = []
        for answer, start in self._answers(record.get("answers") or []):
            if span := self._span(text.content, answer, start):
                spans.append(span)
            else:
                self.unplaced.append(key)
        if "is_impossible" in record:
            variables = {**variables, "is_impossible": record["is_impossible"] in (True, "true")}
        answer_spans = tuple(dict.fromkeys(spans))
        item = Item(key, text, question or None, answer_spans=answer_spans, variables=variables)
        self.items.append(item)

    def _answers(self, answers: object) -> Iterator[tuple[str, object]]:
        if isinstance(answers, dict):  # Hugging Face has one list of texts and one of starts
            texts = self.expect_list(answers.get("text"), "text")
            starts = self.expect_list(answers.get("answer_start", []), "answer_start")
            pairs = zip_longest(texts, starts[: len(texts)])
            answers = [{"text": text, "answer_start": start} for text, start in pairs]
        for entry in self.expect_list(answers, "answers"):
            answer = self.expect(entry, dict, "an answer")
            yield (
                self.expect_string(answer.get("text"), "an answer's text"),
                answer.get("answer_start"),
            )

    def _span(self, content: str, answer: str, start: object) -> tuple[int, int] | None:
        """An offset that misses its answer is mended only if the text has that answer once."""
        if not answer.strip():
            return None
        if match := re.fullmatch(r"(\d{1,9})(\.0)?", str(start)):
            offset = int(match[1])
            if content.startswith(answer, offset):
                return offset, offset + len(answer)
        if content.count(answer) != 1:
            return None
        self.notes["answers found at another place than stated"] += 1
        return content.index(answer), content.index(answer) + len(answer)
