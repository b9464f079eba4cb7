"""The versions of an experiment's item, side by side."""

from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from gazelens.arrays import Mask
from gazelens.importing.statements import natural_order
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.sources import EVERY, Source
from gazelens.store.corpora.items import version_keys
from gazelens.text.words import Item


@dataclass(frozen=True, eq=False)
class Version:
    item: Item
    maps: Maps  # of this version alone
    differs: Mask  # for each word: whether another version lacks it there
    condition: str | None  # the first that it was read in

    def map_of(self, source: Source) -> SaliencyMap:
        """Each version was read in conditions of its own."""
        if source.kind == "gaze" and len(self.maps.corpus.conditions) > 1:
            source = source.qualified(condition=EVERY)
        return self.maps.get(source)


def differing_words(words: list[str], others: list[list[str]]) -> Mask:
    differs = np.zeros(len(words), dtype=bool)
    for other in others:
        for change, start, end, *_ in SequenceMatcher(None, words, other, False).get_opcodes():
            differs[start:end] |= change != "equal"
    return differs


def versions_of(maps: Maps, item: Item) -> list[Version]:
    """Empty if it has one wording."""
    if item.version_of is None:
        return []
    parts = [maps.only([key]) for key in version_keys(maps.session, maps.corpus.id, item.id)]
    versions = []
    for part in parts:
        others = [other.items[0].text.words for other in parts if other is not part]
        differs = differing_words(part.items[0].text.words, others)
        condition = min((trial.condition for trial in part.trials), default=None)
        versions.append(Version(part.items[0], part, differs, condition))
    return sorted(versions, key=lambda version: natural_order(version.item.version or ""))
