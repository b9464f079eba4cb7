"""Tag dictionaries: which tags a word type may have. A word that is not listed may have any."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Ints, Mask
from gazelens.text.word_tables import COARSE_TAGS, WordTable, word_type

# Table 8.2 of Barrett (2018). A word of the class X may be in any chunk.
_CHUNK_RULES = {
    **dict.fromkeys(("DET", "NOUN", "PRON", "NUM"), ("NP",)),
    "VERB": ("VP",),
    ".": ("O",),
    "ADJ": ("NP", "ADJP"),
    "ADV": ("NP", "VP", "ADVP"),
    "PRT": ("NP", "PRT"),
    "CONJ": ("O", "NP"),
    "ADP": ("PP", "VP", "SBAR"),
}
CHUNKS = tuple(dict.fromkeys(chunk for own in _CHUNK_RULES.values() for chunk in own))


@dataclass(frozen=True, eq=False)
class Dictionary:
    entries: dict[str, Mask]  # over COARSE_TAGS

    @classmethod
    def of_tables(cls, tables: Sequence[WordTable]) -> "Dictionary":
        words = [word for table in tables for word in table.words]
        return cls._united(words, np.vstack([table.values for table in tables]) > 0)

    @classmethod
    def of_text(cls, forms: Sequence[str], tags: Ints) -> "Dictionary":
        return cls._united(forms, np.eye(len(COARSE_TAGS), dtype=bool)[tags])

    @classmethod
    def _united(cls, words: Sequence[str], tags: Mask) -> "Dictionary":
        entries: dict[str, Mask] = {}
        for word, own in zip(map(word_type, words), tags, strict=True):
            entries[word] = entries[word] | own if word in entries else own
        return cls({word: own for word, own in entries.items() if own.any()})

    def most_frequent(self, size: int, text: Sequence[str]) -> "Dictionary":
        """Cut down to the entries that are most frequent in a text."""
        ranked = (word for word, _ in Counter(map(word_type, text)).most_common())
        kept = [word for word in ranked if word in self.entries][:size]
        return Dictionary({word: self.entries[word] for word in kept})

    def lists(self, forms: Sequence[str]) -> Mask:
        return np.array([word_type(form) in self.entries for form in forms], dtype=bool)

    def allowed(self, forms: Sequence[str]) -> Mask:
        """(tokens, COARSE_TAGS). Dictionaries seldom list punctuation, which is plain to see."""
        anything, mark = np.ones(len(COARSE_TAGS), dtype=bool), np.array(COARSE_TAGS) == "."
        return np.array(
            [
                self.entries.get(word_type(form), anything if any(map(str.isalnum, form)) else mark)
                for form in forms
            ]
        )


def allowed_chunks(tags: Mask) -> Mask:
    """(tokens, CHUNKS), from the tags that each token may have."""
    rules = [[chunk in _CHUNK_RULES.get(tag, CHUNKS) for chunk in CHUNKS] for tag in COARSE_TAGS]
    return np.asarray(tags @ np.array(rules))
