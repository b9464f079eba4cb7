"""Ways to sort words into slices, such as by length or by the quarters of an uploaded column."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.ragged import Rows
from gazelens.text.word_tables import word_type

NO_SLICE = -1
_MAX_VALUES = 8  # a column with more distinct numbers is cut into quarters
_MAX_NAMES = 40
_STOPS = frozenset(".!?…。！？؟।")  # noqa: RUF001


class Slice(NamedTuple):
    """The names of one slice."""

    level: str  # as an address has it
    title: str  # as a sentence has it, such as "proper nouns"


@dataclass(frozen=True, eq=False)
class Slicing:
    """Slices that do not overlap."""

    slices: Sequence[Slice]
    codes: Ints  # (words,): the place of each word's slice in `slices`, or NO_SLICE

    def words_of(self, level: str) -> Mask:
        """No word, if there is no such slice."""
        for code, names in enumerate(self.slices):
            if names.level == level:
                members: Mask = self.codes == code
                return members
        return np.zeros(len(self.codes), dtype=bool)

    def spread(self, owners: Ints) -> "Slicing":
        """From a slicing of items or of forms to one of words. `owners` has each word's."""
        return Slicing(self.slices, self.codes[owners])


def _slicing(titles: Mapping[str, str], codes: Ints) -> Slicing:
    return Slicing([Slice(*names) for names in titles.items()], codes.astype(np.int8))


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character).startswith("P")


def type_of(form: str) -> str:
    """In lower case and without the punctuation around it, unless that is all there is."""
    punctuation = "".join(filter(_is_punctuation, form))
    return word_type(form.strip(punctuation) or form)


def by_type(forms: Sequence[str]) -> Slicing:
    """Of forms, by `type_of`."""
    numbers: dict[str, int] = {}
    codes = [numbers.setdefault(type_of(form), len(numbers)) for form in forms]
    return Slicing([Slice(name, name) for name in numbers], np.array(codes, dtype=np.int32))


def by_length(forms: Sequence[str]) -> Slicing:
    """Of forms. Punctuation counts, as it does in the length baseline."""
    ranges = ("1-2", "3-4", "5-6", "7-8", "9-10")
    titles = {name: f"words of {name.replace('-', ' or ')} characters" for name in ranges}
    titles["11-"] = "words of 11 or more characters"
    lengths = np.array([len(form) for form in forms], dtype=int)
    return _slicing(titles, np.digitize(lengths, (3, 5, 7, 9, 11)))


def by_frequency(zipf: Floats) -> Slicing:
    """From Zipf values, which are NaN in a language without a word list."""
    titles = {
        "0-3": "very rare words (Zipf below 3)",
        "3-4": "rare words (Zipf 3 to 4)",
        "4-5": "fairly common words (Zipf 4 to 5)",
        "5-6": "common words (Zipf 5 to 6)",
        "6-": "very common words (Zipf 6 or more)",
    }
    return _slicing(titles, np.where(np.isnan(zipf), NO_SLICE, np.digitize(zipf, (3, 4, 5, 6))))


def by_punctuation(forms: Sequence[str]) -> Slicing:
    """Of forms, by the marks that they end in."""
    titles = {
        "none": "words without final punctuation",
        "stop": "words with a final stop (.?!)",
        "other": "words with other final punctuation",
    }
    codes = []
    for form in forms:
        stem = form.rstrip("".join(filter(_is_punctuation, form)))
        ending = form[len(stem) :]
        if not ending:
            codes.append(0)
        else:
            codes.append(2 if _STOPS.isdisjoint(ending) else 1)
    return _slicing(titles, np.array(codes, dtype=int))


def by_position(rows: Rows) -> Slicing:
    """A text's first word, its last, and between them the quarter that a word lies in."""
    titles = {"first": "a text's first word"}
    for number, name in enumerate(("first", "second", "third", "last"), 1):
        titles[f"q{number}"] = f"inner words in a text's {name} quarter"
    titles["last"] = "a text's last word"
    lengths = rows.lengths[rows.row]
    index = np.arange(len(lengths)) - rows.starts[rows.row]
    codes = 1 + (4 * index + 2) // lengths  # by the word's middle
    codes[index == lengths - 1] = 5
    codes[index == 0] = 0
    return _slicing(titles, codes)


def by_name(names: Sequence[str | None], title: str) -> Slicing:
    """A slice for each of the commonest names. `title` comes before the name in a slice's."""
    counts = Counter(name for name in names if name)
    common = sorted(sorted(counts, key=lambda name: (-counts[name], name))[:_MAX_NAMES])
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(common)}
    codes = np.array([numbers.get(name, NO_SLICE) for name in names], dtype=int)
    return _slicing({name: f"{title} {name}" for name in common}, codes)


def by_number(values: Floats, title: str) -> Slicing:
    """A slice for each value if there are few, and else for each quarter. Ties stay together.

    `title` comes before the value or the range in a slice's.
    """
    known = np.isfinite(values)
    rounded = np.round(values[known], 12)  # a mean over readers of one number is not quite it
    upper_edges = np.unique(rounded)
    is_cut = len(upper_edges) > _MAX_VALUES
    if is_cut:
        upper_edges = np.unique(np.quantile(rounded, (0.25, 0.5, 0.75, 1), method="lower"))
    bins = np.searchsorted(upper_edges, rounded)
    titles = {}
    for number, highest in enumerate(upper_edges.tolist()):
        lowest = float(rounded[bins == number].min())
        span = " to ".join(dict.fromkeys(f"{end:z.4g}" for end in (lowest, highest)))
        level = f"q{number + 1}" if is_cut else repr(highest).removesuffix(".0")
        titles[level] = f"{title} {span}"
    codes = np.full(len(values), NO_SLICE)
    codes[known] = bins
    return _slicing(titles, codes)


def by_membership(inside: Ints, place: str) -> Slicing:
    """`inside` is 1 for the words in a place, 0 for the rest of their text, and else NO_SLICE."""
    return _slicing({"outside": f"words outside {place}", "inside": f"words in {place}"}, inside)
