"""Find people in stored values: the rows that are their data, and their names in sentences."""

import re
from collections.abc import Collection, Iterable
from html import unescape
from typing import Any
from urllib.parse import unquote_plus

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.store.engines import STREAMED
from gazelens.store.schema import ID, CorpusRow, ItemRow, ReaderRow, TextRow

BLANK = "[deleted]"
_READER_FIELDS = ("reader", "readers", "author")
_SVG_TEXT = re.compile(r">([^<>]+)<")


def _any_of(names: Iterable[str]) -> str:
    """A pattern for any of these names. The longest come first, so that P1 is not found in P1-b."""
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"


def _whole_word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])")


def _ambiguous(session: Session, corpus: CorpusRow, keys: Collection[str]) -> set[str]:
    """Names that mean something else too: numbers, letters, items, and words of the texts."""
    ambiguous = {key for key in keys if len(key) == 1 or not any(map(str.isalpha, key))}
    ambiguous |= set(session.scalars(select(ItemRow.key).filter_by(corpus_id=corpus.id))) & set(
        keys
    )
    if unchecked := set(keys) - ambiguous:
        pattern = _whole_word(_any_of(unchecked))
        contents = select(TextRow.content).filter_by(corpus_id=corpus.id)
        for content in session.scalars(contents, execution_options=STREAMED):
            ambiguous.update(pattern.findall(content))
    return ambiguous


class Traces:
    """What identifies some readers of a corpus: their keys, the ids of their trials, and the names
    of their files."""

    def __init__(
        self,
        session: Session,
        corpus: CorpusRow,
        keys: Collection[str],
        ids: Collection[str],
        file_names: Collection[str] = (),
    ) -> None:
        self.keys, self.ids, self._file_names = set(keys), set(ids), file_names
        everyone = session.scalars(select(ReaderRow.key).filter_by(corpus_id=corpus.id))
        self._staying = {*everyone, corpus.name} - self.keys
        ambiguous = _ambiguous(session, corpus, keys)
        names = _any_of({*self._staying, *self.keys, *file_names} - ambiguous)
        labelled = rf"(?<=[Rr]eader[ =])(?:{_any_of(ambiguous)})"
        self._names = _whole_word(f"{names}|{labelled}")
        escaped_keys = {key.replace("%", "%25").replace(",", "%2C") for key in keys}
        self._qualifier = re.compile(rf"\breader=(?:{_any_of(self.keys | escaped_keys)})(?=$|[,&])")

    def occur_in(self, value: Any) -> bool:
        """Whether a JSON value has a row, a source or an address that is theirs."""
        if isinstance(value, str):
            if self.ids.intersection(ID.findall(value)):
                return True
            return any(self._qualifier.search(text) for text in (value, unquote_plus(value)))
        if isinstance(value, dict):
            return self._is_their_row(value) or self.occur_in([*value, *value.values()])
        return isinstance(value, list) and any(map(self.occur_in, value))

    def _is_their_row(self, row: dict[str, Any]) -> bool:
        named = [row.get(field) for field in _READER_FIELDS]
        if "reader" in row:  # a pair of readers
            named.append(row.get("other"))
        for value in named:
            for name in value if isinstance(value, list) else [value]:
                if isinstance(name, str) and name in self.keys:
                    return True
        return False

    def drawn_in(self, svg: str) -> bool:
        """Whether any text of an SVG picture names them."""
        return any(self.named_in(unescape(text)) for text in _SVG_TEXT.findall(svg))

    def named_in(self, text: str) -> bool:
        """Whether a text names them, or one of their files."""
        return self.blank(text) != text

    def blank(self, text: str) -> str:
        """The text with their names, and those of their files, replaced by BLANK."""
        return self._names.sub(lambda match: match[0] if match[0] in self._staying else BLANK, text)

    def blank_sentences(self, value: Any) -> Any:
        """Blank every sentence in a JSON value. A single word is left alone: it is a key of
        something else, such as the split `test`."""
        if isinstance(value, str):
            is_a_file = any(name in value for name in self._file_names)
            return self.blank(value) if " " in value or is_a_file else value
        if isinstance(value, dict):
            return {name: self.blank_sentences(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.blank_sentences(inner) for inner in value]
        return value
