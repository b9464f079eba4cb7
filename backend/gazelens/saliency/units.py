"""The units of a corpus's texts: from its files or a segmenter, and sentences by rule."""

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
    stored, found = load_tags(part.session, part.corpus.id, part.keys, unit), {}
    for item in part.items:
        if item.text.key in stored:
            found[item.key] = np.array(stored[item.text.key][1], dtype=int)
        elif unit == "sentence":
            found[item.key] = sentences(item.text)
    return found


def edu_origins(maps: Maps) -> list[str]:
    """As a sentence names them; empty if no text has discourse units."""
    names = annotators(maps.session, maps.corpus.id, "edu")
    return ["the corpus's own files" if name == CORPUS_TAGS else name for name in names]
