"""How a corpus's texts divide into words, sentences or elementary discourse units (EDUs).

Units come from the corpus's files or from a segmenter. Sentences are otherwise found by rule.
"""

import numpy as np

from gazelens.arrays import Ints
from gazelens.importing.statements import CORPUS_TAGS
from gazelens.saliency.maps import Maps
from gazelens.store.corpora.annotations import annotators, load_tags
from gazelens.text.units import Unit, sentences


def segmentations(part: Maps, unit: Unit) -> dict[str, Ints]:
    """By item key, the number of each word's unit. An item without discourse units is absent."""
    if unit == "word":
        return {item.key: np.arange(len(item.text)) for item in part.items}
    stored, by_item = load_tags(part.session, part.corpus.id, part.keys, unit), {}
    for item in part.items:
        if item.text.key in stored:
            by_item[item.key] = np.array(stored[item.text.key][1], dtype=int)
        elif unit == "sentence":
            by_item[item.key] = sentences(item.text)
    return by_item


def edu_origins(maps: Maps) -> list[str]:
    """Who made the discourse units, for use in a sentence. Empty if no text has any."""
    names = annotators(maps.session, maps.corpus.id, "edu")
    return ["the corpus's own files" if name == CORPUS_TAGS else name for name in names]
