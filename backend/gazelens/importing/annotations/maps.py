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


class MapPlacer:
    def __init__(self, items: Sequence[Item], dataset: Dataset) -> None:
        self.dataset = dataset
        self._by_key = {item.key: item for item in items if len(item.text)}
        self._names = ItemNames(self._by_key.values())
        self._spelled: dict[str, list[Item]] = {}
        for item in self._by_key.values():
            self._spelled.setdefault(spelling(item.text.content), []).append(item)

    def add(self, file: str, maps: Sequence[NumberedWords | ScoredTokens]) -> None:
        if len({each.whose for each in maps} | self.dataset.maps.keys()) > MAX_MAPS:
            cure = "Split the file, or name the right column with --column source=NAME"
            raise BadFile(file, f"it brings more than {MAX_MAPS} maps", cure)
        found = [(each, self._items(each)) for each in maps]
        if lost := [each for each, items in found if not items]:
            self.dataset.warnings.append(
                f"{file}: the corpus has no text for {count(len(lost), 'set')} of scores, first "
                f"{_called(lost[0])}. Import the texts first, and name them as the corpus does."
            )
        if prompts := list(_prompts(found)):
            self.dataset.warnings.append(
                f"{file}: what stands around the text in {count(len(prompts), 'input')} was taken "
                f"for a prompt and left out, first “{prompts[0][:80]}”."
            )
        for name, item, values in _placed(file, found):
            own = self.dataset.maps.setdefault(" ".join(name.split())[:200], {})
            if own.setdefault(item.key, values) is not values:
                problem = f"the map {name[:60]!r} scores item {item.key} twice"
                raise BadFile(file, problem, "Keep one, or give each map a name of its own")

    def _items(self, scores: NumberedWords | ScoredTokens) -> list[Item]:
        return self._named(scores) if isinstance(scores, NumberedWords) else self._shown(scores)

    def _named(self, scores: NumberedWords) -> list[Item]:
        named = [self._names.find(role, name) for role, name in scores.names.items()]
        items = [self._by_key[key] for key in sorted(set.intersection(*named or [set()]))]
        # Versions of a text may share their source's id, which then is the key of one of them.
        own = [item for item in items if item.text.key in scores.names.values()]
        return own or items

    def _shown(self, scores: ScoredTokens) -> list[Item]:
        shown = spelling(scores.content)
        items = self._spelled.get(shown, [])
        if not items:  # then the longest text inside it
            tokens = _tokens(scores.content)
            for text in sorted((t for t in self._spelled if t in shown), key=len):
                own = self._spelled[text]
                items = [i for i in own if _tokens(i.text.content) in tokens] or items
        items = items or self._misspelt(scores.content.split())
        items = [i for i in items if i.text.content in scores.content] or items
        return [i for i in items if i.question and spelling(i.question) in shown] or items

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
    found = re.findall(r"\w+|[^\w\s]", unicodedata.normalize("NFKC", content).casefold())
    return f" {' '.join(found)} "


def _prompts(found: Sequence[tuple[NumberedWords | ScoredTokens, list[Item]]]) -> Iterator[str]:
    for scores, items in found:
        if isinstance(scores, ScoredTokens) and items:
            content, text = scores.content, items[0].text.content
            if spelling(content) != spelling(text) and spelling(text) in spelling(content):
                yield _tokens(content).replace(_tokens(text), " … ", 1).strip()


def _called(scores: NumberedWords | ScoredTokens) -> str:
    if isinstance(scores, ScoredTokens):
        return f"“{scores.content.strip()[:40]}”"
    return f"{', '.join(scores.names.values())} (line {scores.lines[0]:,})"


def _placed(
    file: str, found: Sequence[tuple[NumberedWords | ScoredTokens, list[Item]]]
) -> Iterator[tuple[str, Item, Floats]]:
    pairs = [(each, item) for each, items in found for item in items]
    numbered = [(each, item.text) for each, item in pairs if isinstance(each, NumberedWords)]
    base = base_of(file, numbered) if numbered else 0
    for each, item in pairs:
        if isinstance(each, NumberedWords):
            yield each.whose, item, by_word(file, each, item.text, base)
        else:
            yield each.whose, item, _on_words(each, item.text)


def _on_words(scores: ScoredTokens, text: Text) -> Floats:
    """A word's pieces are summed, and it keeps its largest score of all steps, with its sign."""
    match = match_characters(scores.content, text)
    places = [own[own >= 0] for own in (match.offsets[a:b] for a, b in scores.spans.tolist())]
    inside = [number for number, own in enumerate(places) if len(own)]
    spans = np.array([(places[n].min(), places[n].max() + 1) for n in inside], int).reshape(-1, 2)
    steps = np.array([pool(step[inside], spans, text.spans) for step in scores.values])
    largest = steps[np.nan_to_num(np.abs(steps), nan=-1).argmax(axis=0), np.arange(len(text))]
    return np.where(match.trusted, largest, np.nan)
