"""A word without its punctuation, and the part of a long text that a list shows."""

import unicodedata
from collections.abc import Sequence

from gazelens.text.word_tables import word_type
from gazelens.text.words import Text

EXCERPT_WORDS = 60
_WORDS_BEFORE_MATCH = 15


def bare_span(form: str) -> tuple[int, int]:
    """The characters of a word without the punctuation around it; all, if it has nothing else."""
    kept = [i for i, character in enumerate(form) if unicodedata.category(character)[0] != "P"]
    return (kept[0], kept[-1] + 1) if kept else (0, len(form))


def bare_type(form: str) -> str:
    """What the occurrences of a word share: “Film,” and “film” are one type."""
    start, end = bare_span(form)
    return word_type(form[start:end])


def matching_words(text: Text, terms: Sequence[str]) -> list[int]:
    """The indices of the words that contain any of these case-folded terms."""
    if not terms:
        return []
    return [i for i, word in enumerate(text.words) if any(t in word.casefold() for t in terms)]


def excerpt(words: int, matches: Sequence[int]) -> range:
    """The indices of a text's first words, or of those around a search's first match."""
    start = 0
    if matches and matches[0] >= EXCERPT_WORDS:
        start = min(matches[0] - _WORDS_BEFORE_MATCH, words - EXCERPT_WORDS)
    return range(start, min(words, start + EXCERPT_WORDS))
