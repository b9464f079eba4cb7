"""What the texts and items alone say of each word, from one pass over the corpus."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Ints
from gazelens.features.words.compute import slicing
from gazelens.features.words.compute.search import Halves, independent_texts
from gazelens.features.words.compute.slicing import NO_SLICE, Slicing
from gazelens.saliency.maps import Maps
from gazelens.store.corpora.corpus import level
from gazelens.text.align import covered
from gazelens.text.baselines import zipf
from gazelens.text.words import Item


@dataclass(frozen=True, eq=False)
class CorpusWords:
    """The words are in the order of the corpus's maps. Slicings are by the name of their facet."""

    halves: Halves
    types: Slicing
    built_in: dict[str, Slicing]  # frequency, length, position and punctuation
    places: dict[str, Slicing]  # the answer span and the regions
    of_items: dict[str, Slicing]  # labels, versions and variables; their codes are (items,)


def corpus_words(maps: Maps) -> CorpusWords:
    """Cached by the corpus's revision."""
    return maps.cached("words of the corpus", lambda: _load(maps))


def _load(maps: Maps) -> CorpusWords:
    rows = maps.rows
    form_numbers: dict[str, int] = {}
    wording_numbers: dict[str, int] = {}
    forms, wordings = np.zeros(len(rows.row), dtype=np.int32), np.zeros(len(rows), dtype=int)
    places: dict[str, Ints] = defaultdict(lambda: np.full(len(forms), NO_SLICE, dtype=np.int8))
    columns: dict[str, list[object]] = defaultdict(lambda: [None] * len(rows))
    items = (item for part in maps.parts() for item in part.items)
    for number, item in enumerate(items):
        words = slice(rows.starts[number], rows.starts[number] + len(item.text))
        forms[words] = [form_numbers.setdefault(w, len(form_numbers)) for w in item.text.words]
        wordings[number] = wording_numbers.setdefault(item.text.key, len(wording_numbers))
        for facet, inside in _places(item).items():
            places[facet][words] = inside
        for facet, value in _item_columns(item).items():
            columns[facet][number] = value

    distinct, language = list(form_numbers), maps.corpus.about.language
    zipfs = np.array([zipf(form, language) for form in distinct], dtype=float)
    of_items = {facet: _by_column(facet, columns[facet]) for facet in sorted(columns)}
    return CorpusWords(
        halves=Halves.of(independent_texts(maps.texts, wordings)[rows.row]),
        types=slicing.by_type(distinct).spread(forms),
        built_in={
            "frequency": slicing.by_frequency(zipfs).spread(forms),
            "length": slicing.by_length(distinct).spread(forms),
            "position": slicing.by_position(rows),
            "punctuation": slicing.by_punctuation(distinct).spread(forms),
        },
        places={
            facet: slicing.by_membership(places[facet], f"the {facet_words(facet)}")
            for facet in sorted(places)
        },
        of_items={facet: sliced for facet, sliced in of_items.items() if len(sliced.slices) > 1},
    )


def facet_words(facet: str) -> str:
    """Such as "region target" for region:target, and "genre" for variable:genre."""
    return facet.removeprefix("variable:").replace("region:", "region ", 1)


def _places(item: Item) -> Mapping[str, Ints]:
    """For each place that the item has, 1 for the words inside it and 0 for the others."""
    places = {}
    if item.answer_spans:
        spans = np.array(item.answer_spans, dtype=int)
        places["answer"] = covered(spans, item.text.spans).astype(np.int8)
    for name, (first, last) in item.regions.items():
        inside = np.zeros(len(item.text), dtype=np.int8)
        inside[first : last + 1] = 1
        places[f"region:{name}"] = inside
    return places


def _item_columns(item: Item) -> Mapping[str, object]:
    variables = {f"variable:{name}": value for name, value in item.variables.items()}
    return {"label": ", ".join(item.labels) or None, "version": item.version, **variables}


def _by_column(facet: str, values: Sequence[object]) -> Slicing:
    title = f"texts with {facet_words(facet)}"
    if all(value is None or type(value) in (int, float) for value in values):
        return slicing.by_number(np.array(values, dtype=float), title)
    return slicing.by_name([None if value is None else level(value) for value in values], title)
