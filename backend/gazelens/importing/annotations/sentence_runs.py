"""Find the runs of a treebank's sentences that spell other texts, and move their tokens there."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate

import numpy as np

from gazelens.text.locating import ngram_similarity
from gazelens.text.syntax import Parse
from gazelens.text.words import Text

# A double quote is two single ones, as the Penn Treebank writes it.
_QUOTES = dict.fromkeys("`´‘’‚‹›", "'") | dict.fromkeys('"“”„«»', "''")  # noqa: RUF001
_NEAR = 0.6  # how alike a run and a text must be for a near miss
_PROBE = 16  # letters of a text by which a near miss is looked for


@cache
def _fold(character: str) -> str:
    if character.isspace() or unicodedata.category(character) == "Cf":
        return ""
    return _QUOTES.get(character) or unicodedata.normalize("NFD", character)


def _letters(content: str) -> str:
    return "".join(map(_fold, content))


def _letters_before(content: str) -> list[int]:
    """For each offset, the end included: how many of `_letters` come before it."""
    return list(accumulate(map(len, map(_fold, content)), initial=0))


def _common_prefix_length(first: str, second: str) -> int:
    for index, (letter, other) in enumerate(zip(first, second, strict=False)):
        if letter != other:
            return index
    return min(len(first), len(second))


def moved_onto(text: Text, parsed: Sequence[tuple[Text, Parse]]) -> Parse:
    """The parses of texts that together spell this one, as one parse with offsets into it."""
    if len(parsed) == 1 and parsed[0][0].content == text.content:
        return parsed[0][1]
    sizes = np.diff(_letters_before(text.content))
    offset_of_letter = [*np.repeat(np.arange(len(sizes)), sizes).tolist(), len(text.content)]
    moved: Parse = []
    done = 0
    for source, parse in parsed:
        before = _letters_before(source.content)
        for sentence in parse:
            moved.append([])
            for token in sentence:
                first, stop = done + before[token.start], done + before[token.end]
                end = offset_of_letter[stop - 1] + 1 if stop > first else offset_of_letter[first]
                moved[-1].append(token._replace(start=offset_of_letter[first], end=end))
        done += before[-1]
    return moved


class SentenceRuns:
    """Finds consecutive sentences that together are a text. White space and the shape of quotation
    marks do not count; everything else does."""

    def __init__(self, sentences: Sequence[Text]) -> None:
        pieces = [_letters(sentence.content) for sentence in sentences]
        self._all_letters = "".join(pieces)
        self._bounds = list(accumulate(map(len, pieces), initial=0))

    def spelling(self, texts: Sequence[Text]) -> Iterator[tuple[Text, range]]:
        """Every run of sentences, by their numbers, with each text that it spells."""
        by_letters: dict[str, list[Text]] = {}
        for text in texts:
            by_letters.setdefault(_letters(text.content), []).append(text)
        ordered, bounds = sorted(by_letters), self._bounds
        for first, start in enumerate(bounds[:-1]):
            for stop in range(first + 1, len(bounds)):
                run = self._all_letters[start : bounds[stop]]
                at = bisect_left(ordered, run)
                if not run or at == len(ordered) or not ordered[at].startswith(run):
                    break
                yield from ((text, range(first, stop)) for text in by_letters.get(run, ()))

    def near_miss(self, text: Text) -> tuple[int, str] | None:
        """If a run nearly spells the text: the number of the sentence, and the text's word, at
        which they first differ."""
        letters = _letters(text.content)
        size = max(1, min(_PROBE, len(letters) // 3))
        for offset in np.linspace(0, len(letters) - size, 5).astype(int).tolist():
            if (position := self._all_letters.find(letters[offset : offset + size])) < 0:
                continue
            start, stop = (
                self._nearest_bound(position - offset + shift) for shift in (0, len(letters))
            )
            run = self._all_letters[start:stop]
            if ngram_similarity(letters, run) >= _NEAR:
                same = _common_prefix_length(letters, run)
                ends = np.array(_letters_before(text.content))[text.spans[:, 1]]
                word = min(int(np.searchsorted(ends, same, side="right")), len(text) - 1)
                sentence = bisect_left(self._bounds, min(start + same + 1, stop)) - 1
                return sentence, text.words[word]
        return None

    def _nearest_bound(self, place: int) -> int:
        at = bisect_left(self._bounds, place)
        return min(self._bounds[max(at - 1, 0) : at + 1], key=lambda bound: abs(bound - place))
