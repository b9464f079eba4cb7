"""The other places in a corpus that have the same word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazelens.arrays import Ints
from gazelens.features.texts.compute import bare_type
from gazelens.saliency.layers import layers_by_item
from gazelens.saliency.maps import Maps
from gazelens.saliency.sources import Source
from gazelens.text.words import Item

_SHOWN = 20


class Occurrence(NamedTuple):
    item: Item
    word: int  # its index in the text
    values: list[float]  # in each source


class Occurrences(NamedTuple):
    """Items on one text each count, since their maps differ."""

    total: int  # without the inspected one
    shown: list[Occurrence]  # the next ones in the corpus's order, which wraps around


def other_occurrences(maps: Maps, item: Item, word: int, sources: Sequence[Source]) -> Occurrences:
    """It takes one pass over the texts for each revision, and loads only the shown items' maps."""
    types = maps.cached("bare word types", lambda: _type_numbers(maps))
    starts = np.append(0, np.cumsum(maps.outline.lengths))
    inspected = starts[maps.outline.keys.index(item.key)] + word
    places = np.flatnonzero(types == types[inspected])
    following = np.concatenate([places[places > inspected], places[places < inspected]])[:_SHOWN]
    if not len(following):
        return Occurrences(0, [])
    numbers = np.searchsorted(starts, following, side="right") - 1
    keys = [maps.outline.keys[number] for number in numbers]
    subset = maps.only(list(dict.fromkeys(keys)))
    items = {other.key: other for other in subset.items}
    layers = [layers_by_item(subset, subset.get(source)) for source in sources]
    shown = [
        Occurrence(items[key], index, [float(by_key[key].values[index]) for by_key in layers])
        for key, index in zip(keys, (following - starts[numbers]).tolist(), strict=True)
    ]
    return Occurrences(len(places) - 1, shown)


def _type_numbers(maps: Maps) -> Ints:
    """(words,): the same number for the words of one type."""
    by_type: dict[str, int] = {}
    by_form: dict[str, int] = {}
    by_part = []
    for part in maps.parts():
        forms = [form for item in part.items for form in item.text.words]
        for form in set(forms).difference(by_form):
            by_form[form] = by_type.setdefault(bare_type(form), len(by_type))
        by_part.append(np.array([by_form[form] for form in forms], dtype=np.int32))
    return np.concatenate(by_part)
