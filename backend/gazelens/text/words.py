"""A text and its one fixed split into words."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gazelens.arrays import Spans

UNSPACED_LETTER = "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]"  # Thai, Lao, Japanese and Chinese


def split_words(content: str) -> Spans:
    """The spans of `content.split()`."""
    spans = [match.span() for match in re.finditer(r"\S+", content)]
    return np.array(spans, dtype=np.int32).reshape(-1, 2)


def fingerprint(content: str) -> str:
    """A hash that is equal for texts that differ only in white space or Unicode composition."""
    normal = " ".join(unicodedata.normalize("NFC", content).split())
    return hashlib.sha256(normal.encode()).hexdigest()


@dataclass(frozen=True, eq=False)
class Text:
    """A string and its words, as character spans in order. Its length is its number of words."""

    key: str
    content: str
    spans: Spans

    @classmethod
    def split(cls, key: str, content: str) -> "Text":
        """With words split at white space."""
        return cls(key, content, split_words(content))

    @cached_property
    def words(self) -> list[str]:
        return [self.content[start:end] for start, end in self.spans.tolist()]

    @cached_property
    def wording(self) -> tuple[str, bytes]:
        """Equal for texts in which every offset means the same."""
        return self.content, self.spans.astype("<i4").tobytes()

    def __len__(self) -> int:
        return len(self.spans)

    def without(self, words: Collection[int]) -> "Text":
        """The text with the words at these indices cut out.

        Of the white space around a cut, the longer side stays, and with it a paragraph's end.
        """
        if not words:
            return self
        content, gap = "", ""
        spans: list[tuple[int, int]] = []
        ends = [*self.spans[1:, 0].tolist(), len(self.content)]
        for index, (word, end) in enumerate(zip(self.words, ends, strict=True)):
            after = self.content[self.spans[index, 1] : end]
            if index in words:
                gap = max(gap, after, key=lambda space: (space.count("\n"), len(space)))
                continue
            if not spans:
                gap = self.content[: self.spans[0, 0]]
            content += gap + word
            spans.append((len(content) - len(word), len(content)))
            gap = after
        return Text(self.key, content, np.array(spans, dtype=np.int32).reshape(-1, 2))


@dataclass(frozen=True, eq=False)
class Item:
    """A text with its task. One text can have several items."""

    key: str
    text: Text
    question: str | None = None
    choices: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # any one of them is a right answer
    answer_spans: tuple[tuple[int, int], ...] = ()  # in characters
    references: tuple[str, ...] = ()
    variables: Mapping[str, Any] = field(default_factory=dict)
    regions: Mapping[str, tuple[int, int]] = field(default_factory=dict)  # first and last word
    # In an experiment, one item has a wording for each condition. Each is an Item of its own.
    version_of: str | None = None  # the id that they share
    version: str | None = None

    @property
    def id(self) -> str:
        """As its source names it. `key` tells its versions apart."""
        return self.version_of or self.key

    @property
    def right_choice(self) -> int | None:
        """Its index in `choices`, if the source names a valid one."""
        index = self.variables.get("right_choice")
        return int(index) if index is not None and index in range(len(self.choices)) else None
