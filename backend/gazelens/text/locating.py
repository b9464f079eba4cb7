"""Find where the pieces of one rendering of a text lie in another.

A screen's labels and a text file may differ in white space, in quotation marks or by a few
words. Both are reduced to their visible characters, and those are matched in order.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

import numpy as np

from gazelens.arrays import Ints, Mask, Spans
from gazelens.text.align import overlaps, owners
from gazelens.text.areas import spelling
from gazelens.text.words import Text

# The share of a word's characters that must be found for it to count as the same word.
_SAME_WORD = 0.6
_MISREAD = 0.5  # the same for a label that stands between the word's own neighbours
_EXACT_UP_TO = 3000  # characters; beyond this, matching skips the most frequent ones as anchors


def visible(content: str) -> str:
    """The text in Unicode's composed form (NFC), without any white space."""
    return "".join(unicodedata.normalize("NFC", content).split())


@lru_cache(maxsize=4096)
def _four_grams(content: str) -> frozenset[str]:
    letters = visible(content).casefold()
    return frozenset(letters[n : n + 4] for n in range(max(1, len(letters) - 3)))


def ngram_similarity(one: str, other: str) -> float:
    """The Jaccard similarity of two texts' character 4-grams, from 0 to 1. Fast, but rough."""
    a, b = _four_grams(one), _four_grams(other)
    return len(a & b) / len(a | b)


def _base_characters(content: str) -> tuple[list[str], Ints]:
    """Visible characters without case or accents, which old encodings lose, and their offsets."""
    offsets = [
        offset
        for offset, character in enumerate(content)
        if not character.isspace() and not unicodedata.combining(character)
    ]
    characters = [unicodedata.normalize("NFD", content[n])[0].casefold() for n in offsets]
    return characters, np.array(offsets, dtype=int)


@dataclass(frozen=True, eq=False)
class Match:
    """How a source's rendering of a text lines up with the text."""

    offsets: Ints  # for each character of the source, its offset in the text or -1
    trusted: Mask  # the words of the text that the source really has


@lru_cache(maxsize=256)
def match_characters(source: str, text: Text) -> Match:
    """Aligns the source to the text.

    White space in the source goes with the character after it, an accent with the one before.
    """
    source_characters, source_offsets = _base_characters(source)
    text_characters, text_offsets = _base_characters(text.content)
    partner, agrees = _align(source_characters, text_characters, text_offsets)
    is_accent = np.array([unicodedata.combining(character) > 0 for character in source], dtype=int)
    base = np.searchsorted(source_offsets, np.arange(len(source))) - is_accent
    trailing_space = partner[-1] if len(partner) else -1
    offsets = np.append(partner, trailing_space)[base]
    return Match(offsets, _trusted_words(text, text_characters, text_offsets, agrees))


def _align(source: list[str], target: list[str], target_offsets: Ints) -> tuple[Ints, Mask]:
    """Each source character's offset in the target or -1, and which target characters agree."""
    partner, agrees = np.full(len(source), -1), np.zeros(len(target), dtype=bool)
    for operation, start, end, target_start, target_end in _edit_operations(source, target):
        old, new = source[start:end], target[target_start:target_end]
        if operation in ("equal", "replace") and len(old) == len(new):
            partner[start:end] = target_offsets[target_start:target_end]
            # Any punctuation mark agrees with any other.
            agrees[target_start:target_end] = [
                a == b or not (a.isalnum() or b.isalnum()) for a, b in zip(old, new, strict=True)
            ]
        elif operation == "delete" and len(old) == 1 and start > 0 and not old[0].isalnum():
            partner[start] = partner[start - 1]  # a line's hyphen, or what is left of an accent
    return partner, agrees


def _trusted_words(text: Text, characters: list[str], offsets: Ints, agrees: Mask) -> Mask:
    """Letters and digits decide; punctuation only in a word that has nothing else."""
    word = owners(np.column_stack([offsets, offsets + 1]), text.spans)
    is_letter = np.array([character.isalnum() for character in characters], dtype=bool)
    has_letters = np.bincount(word[is_letter & (word >= 0)], minlength=len(text) + 1) > 0
    decides = (word >= 0) & (is_letter | ~has_letters[word])
    agreeing = np.bincount(word[decides], agrees[decides], len(text))
    return agreeing >= _SAME_WORD * np.bincount(word[decides], minlength=len(text))


def _edit_operations(source: list[str], target: list[str]) -> list[tuple[str, int, int, int, int]]:
    """difflib's opcodes: an operation, its range in the source and its range in the target."""
    if source == target:
        return [("equal", 0, len(source), 0, len(target))]
    matcher = SequenceMatcher(None, source, target, autojunk=len(target) > _EXACT_UP_TO)
    return list(matcher.get_opcodes())


def locate(source: str, spans: Spans, text: Text) -> Spans:
    """Each span of the source as a span within one word of the text, or (-1, -1).

    A span over two words gets none: its gaze could not be divided between them.
    """
    return _locate(source, spans.astype(np.int64).tobytes(), text).copy()


@lru_cache(maxsize=2048)  # each reader of a text brings the same areas
def _locate(source: str, packed_spans: bytes, text: Text) -> Spans:
    spans = np.frombuffer(packed_spans, np.int64).reshape(-1, 2)
    match = match_characters(source, text)
    located = np.full((len(spans), 2), -1, dtype=np.int32)
    for index, (start, end) in enumerate(spans.tolist()):
        non_space = [n for n in range(start, min(end, len(source))) if not source[n].isspace()]
        offsets = match.offsets[non_space] if non_space else match.offsets[start : start + 1]
        matched = offsets[offsets >= 0]
        if len(matched) and len(matched) >= _SAME_WORD * len(offsets):
            located[index] = matched.min(), matched.max() + 1
    pairs = overlaps(located, text.spans)
    has_letters = np.array([any(map(str.isalnum, word)) for word in text.words], dtype=bool)
    on_several_words = np.bincount(pairs.span, has_letters[pairs.word], len(spans)) > 1
    word = owners(located, text.spans)
    located[(word < 0) | on_several_words | ~np.append(match.trusted, False)[word]] = -1
    is_stray = (located[:, 0] < 0) & [bool(source[a:b].strip()) for a, b in spans.tolist()]
    located[np.isin(word, _words_in_gaps(located, is_stray, text))] = -1
    kept = located[:, 0] >= 0
    located[kept] = np.clip(located[kept], text.spans[word[kept], :1], text.spans[word[kept], 1:])
    return located


def _words_in_gaps(located: Spans, is_stray: Mask, text: Text) -> Ints:
    """The words with letters in a gap that a stray span leaves, such as a garbled character.

    Their other spans would give them only a part of their gaze.
    """
    if not is_stray.any():
        return np.zeros(0, dtype=int)
    before = np.maximum.accumulate(np.maximum(located[:, 1], 0))
    starts = np.where(located[:, 0] < 0, len(text.content), located[:, 0])
    after = np.minimum.accumulate(starts[::-1])[::-1]
    gaps = set(zip(before[is_stray].tolist(), after[is_stray].tolist(), strict=True))
    letters = [n for start, end in gaps for n in range(start, end) if text.content[n].isalnum()]
    offsets = np.array(letters, dtype=int)
    return owners(np.column_stack([offsets, offsets + 1]), text.spans)


def join_labels(labels: Sequence[str], gap: str) -> tuple[str, Spans]:
    """The labels one after another, and the span of each."""
    lengths = np.array([len(label) for label in labels], dtype=np.int32)
    ends = np.cumsum(lengths + len(gap)) - len(gap)
    return gap.join(labels), np.column_stack([ends - lengths, ends]).astype(np.int32)


@lru_cache(maxsize=256)
def place_labels(labels: tuple[str, ...], text: Text) -> Ints:
    """The word of each label, or -1. Labels may be misread, stray, or pieces of a word."""
    label_keys, word_keys = list(map(spelling, labels)), list(map(spelling, text.words))
    placed = np.full(len(labels), -1)
    for operation, start, end, first_word, end_word in _edit_operations(label_keys, word_keys):
        if operation == "equal":
            placed[start:end] = np.arange(first_word, end_word)
        elif operation == "replace":
            passage = Text.split("", " ".join(text.words[first_word:end_word]))
            word = _place_differing(labels[start:end], passage)
            placed[start:end] = np.where(word >= 0, word + first_word, -1)
    return placed


def _place_differing(labels: Sequence[str], text: Text) -> Ints:
    if len(labels) == len(text) == 1:
        similarity = SequenceMatcher(None, spelling(labels[0]), spelling(text.content)).ratio()
        shorter, longer = sorted((len(labels[0].strip()), len(text.content)))
        if similarity >= _MISREAD and shorter >= _MISREAD * longer:
            return np.zeros(1, dtype=int)
    return owners(locate(*join_labels(labels, " "), text), text.spans)
