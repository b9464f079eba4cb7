"""A model's input: token ids that remember where in the text each came from."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gazelens.arrays import Floats, Ints, Mask, Spans
from gazelens.attribution.scores import Segment, TokenScores
from gazelens.text.align import owners
from gazelens.text.words import Item, split_words


@dataclass(frozen=True, eq=False)
class Window:
    """One sequence that the model takes: a whole input, or a part of a long one."""

    ids: Ints
    type_ids: Ints
    segment: Ints
    spans: Spans
    word: Ints  # the token's word within its segment, or -1
    copy: int = 0  # which option, or which token to predict, if the text is read once for each
    # A language model's outputs for this window are those of these tokens, at this position.
    asked: tuple[int, ...] = ()
    at: int = -1

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, keep: Mask) -> "Window":
        ids, type_ids, segment, spans, word = (column[keep] for column in self._columns)
        return replace(self, ids=ids, type_ids=type_ids, segment=segment, spans=spans, word=word)

    @property
    def _columns(self) -> tuple[Ints, ...]:
        return self.ids, self.type_ids, self.segment, self.spans, self.word

    def opened_by(self, token: int) -> "Window":
        """With a special token in front."""
        firsts = (token, 0, Segment.SPECIAL, 0, -1)
        pairs = zip(self._columns, firsts, strict=True)
        ids, type_ids, segment, spans, word = (np.insert(c, 0, first, axis=0) for c, first in pairs)
        return Window(ids, type_ids, segment, spans, word)

    def touching(self, spans: Sequence[tuple[int, int]]) -> Mask:
        """The tokens of the text that share a character with any of the spans."""
        touches = np.zeros(len(self), dtype=bool)
        for start, end in spans:
            touches |= (self.spans[:, 0] < end) & (self.spans[:, 1] > start)
        touches &= self.segment == Segment.TEXT
        return touches

    def with_spaces(self, owner: Ints) -> Ints:
        """Each token's owner (or -1), with a token of white space given to the one after it.

        A byte-level tokenizer may give the space before a word a token of its own. Deleting words
        without these would leave runs of spaces, which no text has.
        """
        owner = owner.copy()
        spaces = (self.word[:-1] < 0) & (self.segment[:-1] == self.segment[1:])
        for space in np.flatnonzero(spaces)[::-1]:
            owner[space] = owner[space + 1]
        return owner

    def without(self, tokens: Mask, replacement: int | None) -> "Window":
        """The tokens replaced by one id, or deleted if there is none."""
        if replacement is None and not tokens.all():
            return self.take(~tokens)
        if replacement is None:  # a model with no special tokens cannot run on nothing
            return replace(self.take(np.arange(len(self)) == 0), ids=np.zeros(1, dtype=np.int64))
        return replace(self, ids=np.where(tokens, replacement, self.ids))

    def random(self, seed: int, *more: int) -> np.random.Generator:
        """Seeded by the tokens too, so that batching and the device change nothing."""
        return np.random.default_rng([seed, zlib.crc32(self.ids.astype("<i8").tobytes()), *more])

    def scored(self, values: Floats) -> TokenScores:
        return TokenScores(self.segment, self.spans, values.astype(np.float32))


@dataclass(frozen=True, eq=False)
class WordFeatures:
    """A window's words (the question's too) as things that can be switched off."""

    window: Window
    feature: Ints  # of each token, or -1
    segment: Ints
    spans: Spans

    @classmethod
    def of(cls, window: Window) -> "WordFeatures":
        in_word = window.word >= 0
        keys = np.column_stack([window.segment, window.word])[in_word]
        unique, inverse = np.unique(keys, axis=0, return_inverse=True)
        feature = np.full(len(window), -1)
        feature[in_word] = inverse
        spans = [window.spans[feature == index] for index in range(len(unique))]
        reach = np.array([(own[:, 0].min(), own[:, 1].max()) for own in spans], dtype=np.int32)
        return cls(window, feature, unique[:, 0].astype(np.int8), reach.reshape(-1, 2))

    def __len__(self) -> int:
        return len(self.segment)

    def keeping(self, present: Mask, replacement: int | None) -> Window:
        feature = self._with_spaces if replacement is None else self.feature
        return self.window.without(~np.append(present, True)[feature], replacement)

    @cached_property
    def _with_spaces(self) -> Ints:
        return self.window.with_spaces(self.feature)

    def scored(self, values: Floats) -> TokenScores:
        return TokenScores(self.segment, self.spans, values.astype(np.float32))


@dataclass(frozen=True, eq=False)
class Piece:
    """A stretch of a model's input."""

    segment: Segment
    content: str
    words: Spans

    @classmethod
    def of(cls, segment: Segment, content: str) -> "Piece":
        """A prompt has no words, so that no method removes any of it."""
        fixed = segment in (Segment.SPECIAL, Segment.PROMPT)
        return cls(segment, content, split_words("" if fixed else content))

    @classmethod
    def of_text(cls, item: Item) -> "Piece":
        return cls(Segment.TEXT, item.text.content, item.text.spans)


def encode(tokenizer: Any, item: Item, with_question: bool) -> Window:
    """The whole input, however long."""
    asks = [[Piece.of(Segment.QUESTION, item.question)]] if with_question and item.question else []
    return encode_pieces(tokenizer, [*asks, [Piece.of_text(item)]])


def encode_pieces(tokenizer: Any, sequences: Sequence[Sequence[Piece]], **settings: bool) -> Window:
    """One or two sequences. Each is tokenised as one string, as the model would be given it."""
    encoding = tokenizer(
        *("".join(piece.content for piece in pieces) for pieces in sequences),
        return_offsets_mapping=True,
        return_token_type_ids=True,
        truncation=False,
        padding=False,
        verbose=False,
        **{"split_special_tokens": True, **settings},  # "[SEP]" in a text is text
    )
    offsets = np.array(encoding["offset_mapping"], dtype=np.int32).reshape(-1, 2)
    sequence = np.array([-1 if index is None else index for index in encoding.sequence_ids()])
    segment = np.full(len(offsets), Segment.SPECIAL, dtype=np.int8)
    word, spans = np.full(len(offsets), -1, dtype=np.int32), np.zeros_like(offsets)
    for index, pieces in enumerate(sequences):
        ends = np.cumsum([len(piece.content) for piece in pieces])
        starts = np.append(0, ends[:-1])
        # A token that reaches over two pieces goes with a word if it holds one.
        owner = np.minimum(np.searchsorted(ends, offsets[:, 1]), len(pieces) - 1)
        for number, piece in reversed(list(enumerate(pieces if pieces[1:] else ()))):
            owner[owners(offsets - starts[number], piece.words) >= 0] = number
        for number, piece in enumerate(pieces):
            own = (sequence == index) & (owner == number)
            segment[own] = piece.segment
            spans[own] = np.clip(offsets[own] - starts[number], 0, len(piece.content))
            word[own] = owners(spans[own], piece.words)
    ids = np.array(encoding["input_ids"], dtype=np.int64)
    return Window(ids, np.array(encoding["token_type_ids"], dtype=np.int64), segment, spans, word)


def split_window(whole: Window, limit: int, overlap: bool) -> list[Window]:
    """Windows of at most `limit` tokens that cover the text, cut between words where possible.

    Each repeats the special tokens and the question. Disjoint windows are of about equal
    length; overlapping ones start half a window apart. Empty if the question leaves no room.
    """
    if len(whole) <= limit:
        return [whole]
    positions = np.flatnonzero(whole.segment == Segment.TEXT)
    total = len(positions)
    room = limit - (len(whole) - total)
    if room < max(2, limit // 8):
        return []
    cuts = np.append(np.flatnonzero(np.diff(whole.word[positions])) + 1, total)

    def cut(start: int, wanted: int) -> int:
        """The word boundary within reach that is nearest to the wanted length."""
        reachable = cuts[(cuts > start) & (cuts <= start + room)]
        if not len(reachable):
            return start + room
        return int(reachable[np.argmin(np.abs(reachable - start - wanted))])

    windows: list[Window] = []
    start = end = 0
    while end < total:
        left = total - start
        end = cut(start, room if overlap else left // -(-left // room))
        keep = whole.segment != Segment.TEXT
        keep[positions[start:end]] = True
        windows.append(whole.take(keep))
        start = min(cut(start, room // 2), end) if overlap else end
    return windows
