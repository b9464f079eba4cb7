"""SQuAD's JSON (1.1 and 2.0), and the same records one to a line, as Hugging Face saves them."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeVar

from gazelens.formats.contents import Contents, Hints
from gazelens.formats.decoding import find_encoding, whole_text
from gazelens.formats.files import MAX_TEXT_CHARACTERS, BadFile, InputFile
from gazelens.formats.json_values import UNSTORABLE, json_values
from gazelens.formats.naming import UniqueNames
from gazelens.text.words import Item, Text
from gazelens.wording import count

T = TypeVar("T")
Record = dict[str, Any]
_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "a text"}
_TABLE_KEY = re.compile(r'"(options|choices|endings|answer|answer_?[0a]|label)"\s*:')


def recognises(file: InputFile) -> bool:
    head = file.head_text
    keys = {key for key in ("paragraphs", "context", "qas", "question") if f'"{key}"' in head}
    if "qas" not in keys and '"answers"' not in head and _TABLE_KEY.search(head):
        return False  # flat records with another task are a table
    return head.lstrip().startswith(("{", "[")) and len(keys) > 1


def read(file: InputFile, hints: Hints) -> Contents:
    encoding, warning = find_encoding(file, hints.encoding)
    reader = _Reader(file)
    for article in _articles(file.name, whole_text(file, encoding)):
        reader.article(reader.checked(article, dict, "an article"))
    if not reader.items:
        raise BadFile(file.name, "it has no paragraphs", "Check that it is a SQuAD file")
    warnings = [warning] if warning else []
    if reader.unplaced:
        warnings.append(
            f"{file.name}: no span was marked for {count(len(reader.unplaced), 'answer')} that the "
            f"text does not have at the stated place (first in question {reader.unplaced[0]})."
        )
    return Contents("squad", items=reader.items, warnings=warnings, notes=reader.notes)


def _articles(name: str, content: str) -> Iterator[object]:
    for _, value in json_values(name, content):
        if isinstance(value, dict):
            value = value.get("data", value)
        yield from value if isinstance(value, list) else [value]


class _Reader:
    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.items: list[Item] = []
        self.texts: dict[str, Text] = {}
        self.text_keys, self.item_keys = UniqueNames(), UniqueNames()
        self.paragraphs: Counter[str] = Counter()
        self.notes: Counter[str] = Counter()
        self.unplaced: list[str] = []

    def checked(self, value: object, kind: type[T], what: str) -> T:
        if not isinstance(value, kind):
            where = f" after question {self.items[-1].key}" if self.items else ""
            problem = f"{what}{where} is missing or is not {_KINDS[kind]}"
            raise BadFile(self.file.name, problem, "Check that it follows SQuAD's layout")
        return value

    def string(self, value: object, what: str) -> str:
        return UNSTORABLE.sub("\ufffd", self.checked(value, str, what))

    def article(self, article: Record) -> None:
        title = self.string(str(article.get("title") or ""), '"title"')
        flat = "context" in article
        for entry in [article] if flat else self.listed(article.get("paragraphs"), "paragraphs"):
            paragraph = self.checked(entry, dict, "a paragraph")
            text = self._text(self.string(paragraph.get("context"), '"context"'), title)
            if text is None:
                self.notes["empty paragraphs left out"] += 1
                continue
            alone = [paragraph] if "question" in paragraph else []
            variables = {"title": title} if title else {}
            questions = self.listed(paragraph.get("qas") or alone, "qas")
            for question in questions:
                self._question(text, self.checked(question, dict, "a question"), variables)
            if not questions:
                self.items.append(Item(self.item_keys.claim(text.key), text, variables=variables))

    def listed(self, value: object, key: str) -> list[Any]:
        return self.checked(value, list, f'"{key}"')

    def _text(self, content: str, title: str) -> Text | None:
        if len(content) > MAX_TEXT_CHARACTERS:
            problem = f"a paragraph is longer than {MAX_TEXT_CHARACTERS:,} characters"
            raise BadFile(self.file.name, problem, "Split it into shorter paragraphs")
        if content.strip() and content not in self.texts:
            name = title or self.file.stem
            self.paragraphs[name] += 1
            key = self.text_keys.claim(f"{name}-{self.paragraphs[name]}")
            self.texts[content] = Text.split(key, content)
        return self.texts.get(content)

    def _question(self, text: Text, record: Record, variables: Record) -> None:
        named = record.get("id")
        key = self.item_keys.claim(
            text.key if named in (None, "") else self.string(str(named), "id")
        )
        question = self.string(record.get("question"), '"question"').strip()
        spans = []
        for answer, start in self._answers(record.get("answers") or []):
            if span := self._span(text.content, answer, start):
                spans.append(span)
            else:
                self.unplaced.append(key)
        if "is_impossible" in record:
            variables = {**variables, "is_impossible": record["is_impossible"] in (True, "true")}
        marked = tuple(dict.fromkeys(spans))
        self.items.append(Item(key, text, question or None, (), (), marked, (), variables))

    def _answers(self, answers: object) -> Iterator[tuple[str, object]]:
        if isinstance(answers, dict):  # Hugging Face has one list of texts and one of starts
            texts = self.listed(answers.get("text"), "text")
            starts = self.listed(answers.get("answer_start", []), "answer_start")
            pairs = zip(texts, [*starts, *[None] * len(texts)], strict=False)
            answers = [{"text": text, "answer_start": start} for text, start in pairs]
        for entry in self.listed(answers, "answers"):
            answer = self.checked(entry, dict, "an answer")
            yield self.string(answer.get("text"), "an answer's text"), answer.get("answer_start")

    def _span(self, content: str, answer: str, start: object) -> tuple[int, int] | None:
        """An offset that misses its answer is mended only if the text has that answer once."""
        if not answer.strip():
            return None
        if (match := re.fullmatch(r"(\d{1,9})(\.0)?", str(start))) and content.startswith(
            answer, place := int(match[1])
        ):
            return place, place + len(answer)
        if content.count(answer) != 1:
            return None
        self.notes["answers found at another place than stated"] += 1
        return content.index(answer), content.index(answer) + len(answer)
