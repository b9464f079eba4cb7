"""The versions of an experiment's item, and the words in which they differ."""

from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
from sqlalchemy.orm import Session

from gazelens.arrays import Mask
from gazelens.importing.statements import natural_order
from gazelens.saliency.maps import Maps
from gazelens.saliency.saliency_map import SaliencyMap
from gazelens.saliency.sources import EVERY, Source
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.corpora.items import item_versions, version_keys
from gazelens.text.words import Item
from gazelens.wording import count


@dataclass(frozen=True, eq=False)
class Version:
    """One wording of an experiment's item."""

    item: Item
    maps: Maps  # of this version alone
    differs: Mask  # for each word: whether another version lacks it there
    condition: str | None  # the first that it was read in; None if nobody read it

    def map_of(self, source: Source) -> SaliencyMap:
        """The source's map. Gaze pools the conditions, since each version has different ones."""
        if source.kind == "gaze" and len(self.maps.corpus.conditions) > 1:
            source = source.qualified(condition=EVERY)
        return self.maps.get(source)


def versions_of(maps: Maps, item: Item) -> list[Version]:
    """All versions of the item, itself too, ordered by name. Empty if it has one wording."""
    if item.version_of is None:
        return []
    keys = version_keys(maps.session, maps.corpus.id, item.id)
    maps_by_key = {key: maps.only([key]) for key in keys}
    words_by_key = {key: maps_by_key[key].items[0].text.words for key in keys}
    versions = []
    for key, version_maps in maps_by_key.items():
        other_wordings = [words for other_key, words in words_by_key.items() if other_key != key]
        differs = _differing_words(words_by_key[key], other_wordings)
        condition = min((trial.condition for trial in version_maps.trials), default=None)
        versions.append(Version(version_maps.items[0], version_maps, differs, condition))
    return sorted(versions, key=lambda version: natural_order(version.item.version or ""))


def size_in_words(session: Session, corpus: Corpus) -> str:
    """Such as "16 items", or "16 items on 32 texts" where each has two versions."""
    versions = item_versions(session, corpus.id)
    items = corpus.items - len(versions) + len({item_id for item_id, _ in versions.values()})
    if items == corpus.items:
        return count(items, "item")
    return f"{count(items, 'item')} on {count(corpus.items, 'text')}"


def _differing_words(words: list[str], other_wordings: list[list[str]]) -> Mask:
    differs = np.zeros(len(words), dtype=bool)
    for wording in other_wordings:
        matcher = SequenceMatcher(a=words, b=wording, autojunk=False)
        for operation, start, end, _, _ in matcher.get_opcodes():
            if operation != "equal":
                differs[start:end] = True
    return differs
