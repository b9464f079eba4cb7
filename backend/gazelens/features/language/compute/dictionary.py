"""Tag dictionaries, and the chunks that follow from a word's possible tags."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Ints, Mask
from gazelens.text.word_tables import COARSE_TAGS, WordTable, word_type

# Table 8.2 of Barrett (2018). A word of the class X may be in any chunk.
_CHUNKS_OF_TAG = {
    **dict.fromkeys(("DET", "NOUN", "PRON", "NUM"), ("NP",)),
    "VERB": ("VP",),
    ".": ("O",),
    "ADJ": ("NP", "ADJP"),
    "ADV": ("NP", "VP", "ADVP"),
    "PRT": ("NP", "PRT"),
    "CONJ": ("O", "NP"),
    "ADP": ("PP", "VP", "SBAR"),
}
CHUNKS = tuple(dict.fromkeys(chunk for chunks in _CHUNKS_OF_TAG.values() for chunk in chunks))


@dataclass(frozen=True, eq=False)
class TagDictionary:
    """Which tags a word type may have. A word that is not listed may have any."""

    entries: dict[str, Mask]  # by word type, over COARSE_TAGS

    @classmethod
    def from_tables(cls, tables: Sequence[WordTable]) -> "TagDictionary":
        """The union of word tables of the kind "dictionary"."""
        words = [word for table in tables for word in table.words]
        return cls._from_rows(words, np.vstack([table.values for table in tables]) > 0)

    @classmethod
    def from_tagged_text(cls, forms: Sequence[str], tags: Ints) -> "TagDictionary":
        """Every tag that a word has in a text. `tags` are indices into COARSE_TAGS."""
        return cls._from_rows(forms, np.eye(len(COARSE_TAGS), dtype=bool)[tags])

    @classmethod
    def _from_rows(cls, words: Sequence[str], rows: Mask) -> "TagDictionary":
        entries: dict[str, Mask] = {}
        for word, tags in zip(map(word_type, words), rows, strict=True):
            entries[word] = entries[word] | tags if word in entries else tags
        return cls({word: tags for word, tags in entries.items() if tags.any()})

    def most_frequent(self, size: int, forms: Sequence[str]) -> "TagDictionary":
        """Cut down to the `size` entries that are most frequent in a text."""
        ranked = (word for word, _ in Counter(map(word_type, forms)).most_common())
        words = [word for word in ranked if word in self.entries][:size]
        return TagDictionary({word: self.entries[word] for word in words})

    def is_listed(self, forms: Sequence[str]) -> Mask:
        """(tokens,): whether each has an entry."""
        return np.array([word_type(form) in self.entries for form in forms], dtype=bool)

    def allowed_tags(self, forms: Sequence[str]) -> Mask:
        """(tokens, COARSE_TAGS). An unlisted form without letters or digits is punctuation, which
        dictionaries seldom list."""
        any_tag = np.ones(len(COARSE_TAGS), dtype=bool)
        punctuation = np.array(COARSE_TAGS) == "."
        rows = []
        for form in forms:
            if_unlisted = any_tag if any(map(str.isalnum, form)) else punctuation
            rows.append(self.entries.get(word_type(form), if_unlisted))
        return np.array(rows)


def allowed_chunks(allowed_tags: Mask) -> Mask:
    """(tokens, CHUNKS), from (tokens, COARSE_TAGS)."""
    rules = [np.isin(CHUNKS, _CHUNKS_OF_TAG.get(tag, CHUNKS)) for tag in COARSE_TAGS]
    return np.asarray(allowed_tags @ np.array(rules))
