"""Put maps that were made elsewhere onto the items of a corpus."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.contents import NumberedWords, ScoredTokens
from gazelens.formats.files import BadFile
from gazelens.importing.annotations.numbering import base_of, by_word
from gazelens.importing.dataset import Dataset
from gazelens.importing.recordings.linking import ItemNames
from gazelens.text.align import pool
from gazelens.text.areas import spelling
from gazelens.text.locating import match_characters
from gazelens.text.words import Item, Text
from gazelens.wording import count

MAX_MAPS = 200  # in one import; each becomes a run
Scores = NumberedWords | ScoredTokens  # one map's, for one text
_Match = tuple[Scores, list[Item]]


class MapPlacer:
    """Adds maps, as a value for each word of an item, and warnings to `dataset`."""

    def __init__(self, items: Sequence[Item], dataset: Dataset) -> None:
        self.dataset = dataset
        self._by_key = {item.key: item for item in items if len(item.text)}
        self._names = ItemNames(self._by_key.values())
        self._by_spelling: dict[str, list[Item]] = {}
        for item in self._by_key.values():
            self._by_spelling.setdefault(spelling(item.text.content), []).append(item)

    def add(self, file: str, maps: Sequence[Scores]) -> None:
        """One file's scores. Raises `BadFile` if they could land on the wrong words."""
        if len({scores.whose for scores in maps} | self.dataset.maps.keys()) > MAX_MAPS:
            advice = "Split the file, or name the right column with --column source=NAME"
            raise BadFile(file, f"it brings more than {MAX_MAPS} maps", advice)
        matches = [(scores, self._items(scores)) for scores in maps]
        if lost := [scores for scores, items in matches if not items]:
            self.dataset.warnings.append(
                f"{file}: the corpus has no text for {count(len(lost), 'set')} of scores, first "
                f"{_describe(lost[0])}. Import the texts first, and name them as the corpus does."
            )
        if prompts := list(_prompts(matches)):
            self.dataset.warnings.append(
                f"{file}: what stands around the text in {count(len(prompts), 'input')} was taken "
                f"for a prompt and left out, first “{prompts[0][:80]}”."
            )
        for name, item, values in _placed(file, matches):
            by_item = self.dataset.maps.setdefault(" ".join(name.split())[:200], {})
            if item.key in by_item:
                problem = f"the map {name[:60]!r} scores item {item.key} twice"
                raise BadFile(file, problem, "Keep one, or give each map a name of its own")
            by_item[item.key] = values

    def _items(self, scores: Scores) -> list[Item]:
        if isinstance(scores, NumberedWords):
            return self._items_by_name(scores)
        return self._items_by_content(scores)

    def _items_by_name(self, scores: NumberedWords) -> list[Item]:
        named = [self._names.find(role, name) for role, name in scores.names.items()]
        if not named:
            return []
        items = [self._by_key[key] for key in sorted(set.intersection(*named))]
        # Versions of a text may share their source's id, which then is the key of one of them.
        exact = [item for item in items if item.text.key in scores.names.values()]
        return exact or items

    def _items_by_content(self, scores: ScoredTokens) -> list[Item]:
        shown = spelling(scores.content)
        items = (
            self._by_spelling.get(shown, [])
            or self._longest_inside(scores.content)
            or self._misspelt(scores.content.split())
        )
        # Of several, those with the very text, and then those whose question is in the input.
        items = [item for item in items if item.text.content in scores.content] or items
        asked = [item for item in items if item.question and spelling(item.question) in shown]
        return asked or items

    def _longest_inside(self, content: str) -> list[Item]:
        """The items on the longest text that is a part of an input with a prompt."""
        shown, tokens = spelling(content), _tokens(content)
        inside = sorted((text for text in self._by_spelling if text in shown), key=len)
        for text in reversed(inside):
            alike = self._by_spelling[text]
            if items := [item for item in alike if _tokens(item.text.content) in tokens]:
                return items
        return []

    def _misspelt(self, words: Sequence[str]) -> list[Item]:
        """A long text, with a word in 500 spelled otherwise. In a short one, that is a version."""
        return [
            item
            for item in self._by_key.values()
            if len(item.text) == len(words)
            and 500 * sum(map(str.__ne__, words, item.text.words)) <= len(words)
        ]


def _tokens(content: str) -> str:
    """Words and marks between spaces, so that a short text is not found inside other words."""
    tokens = re.findall(r"\w+|[^\w\s]", unicodedata.normalize("NFKC", content).casefold())
    return f" {' '.join(tokens)} "


def _prompts(matches: Sequence[_Match]) -> Iterator[str]:
    for scores, items in matches:
        if isinstance(scores, ScoredTokens) and items:
            content, text = scores.content, items[0].text.content
            if spelling(content) != spelling(text) and spelling(text) in spelling(content):
                yield _tokens(content).replace(_tokens(text), " … ", 1).strip()


def _describe(scores: Scores) -> str:
    if isinstance(scores, ScoredTokens):
        return f"“{scores.content.strip()[:40]}”"
    return f"{', '.join(scores.names.values())} (line {scores.lines[0]:,})"


def _placed(file: str, matches: Sequence[_Match]) -> Iterator[tuple[str, Item, Floats]]:
    """Each map's name, an item, and a value for each of its words."""
    pairs = [(scores, item) for scores, items in matches for item in items]
    numbered = [(scores, item.text) for scores, item in pairs if isinstance(scores, NumberedWords)]
    base = base_of(file, numbered) if numbered else 0
    for scores, item in pairs:
        if isinstance(scores, NumberedWords):
            yield scores.whose, item, by_word(file, scores, item.text, base)
        else:
            yield scores.whose, item, _on_words(scores, item.text)


def _on_words(scores: ScoredTokens, text: Text) -> Floats:
    """A word's pieces are summed, and it keeps its largest score of all steps, with its sign."""
    match = match_characters(scores.content, text)
    inside, bounds = [], []  # of the tokens that are in the text: their numbers, and their spans
    for number, (start, end) in enumerate(scores.spans.tolist()):
        offsets = match.offsets[start:end]
        offsets = offsets[offsets >= 0]
        if len(offsets):
            inside.append(number)
            bounds.append((offsets.min(), offsets.max() + 1))
    spans = np.array(bounds, int).reshape(-1, 2)
    steps = np.array([pool(step[inside], spans, text.spans) for step in scores.values])
    largest = steps[np.nan_to_num(np.abs(steps), nan=-1).argmax(axis=0), np.arange(len(text))]
    return np.where(match.trusted, largest, np.nan)
