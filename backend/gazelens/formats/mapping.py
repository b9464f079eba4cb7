"""Put maps that were made elsewhere onto the items of a corpus."""

from collections.abc import Iterator, Sequence

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.contents import NumberedWords, ScoredTokens
from gazelens.formats.dataset import Dataset
from gazelens.formats.files import BadFile
from gazelens.formats.linking import ids_of, plain_name
from gazelens.formats.numbering import base_of, by_word
from gazelens.text.align import pool
from gazelens.text.areas import spelling
from gazelens.text.locating import match_characters
from gazelens.text.words import Item, Text
from gazelens.wording import count

MAX_MAPS = 200  # in one import; each becomes a run


class MapPlacer:
    def __init__(self, items: Sequence[Item], dataset: Dataset) -> None:
        self.dataset = dataset
        self._named: dict[tuple[str, str], list[Item]] = {}
        self._spelled: dict[str, list[Item]] = {}
        for item in (item for item in items if len(item.text)):
            self._spelled.setdefault(spelling(item.text.content), []).append(item)
            for role in ("item_id", "text_id"):
                for name in set(map(plain_name, ids_of(item, role))):
                    self._named.setdefault((role, name), []).append(item)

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
        for name, item, values in _placed(file, found):
            own = self.dataset.maps.setdefault(" ".join(name.split())[:200], {})
            if own.setdefault(item.key, values) is not values:
                problem = f"the map {name[:60]!r} scores item {item.key} twice"
                raise BadFile(file, problem, "Keep one, or give each map a name of its own")

    def _items(self, scores: NumberedWords | ScoredTokens) -> list[Item]:
        if isinstance(scores, NumberedWords):
            named = [self._named.get((r, plain_name(name)), []) for r, name in scores.names.items()]
            return [
                item for own in named[:1] for item in own if all(item in each for each in named)
            ]
        shown = spelling(scores.content)
        texts = [shown] if shown in self._spelled else [t for t in self._spelled if t in shown]
        items = self._spelled.get(max(texts, key=len, default=""), [])
        items = [i for i in items if i.text.content in scores.content] or items
        return [i for i in items if i.question and spelling(i.question) in shown] or items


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
