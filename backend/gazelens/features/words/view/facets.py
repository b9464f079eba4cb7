"""All that a corpus's words can be sliced by: what Gazelens knows, and what the user uploaded."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from gazelens.features.words.compute import slicing
from gazelens.features.words.compute.slicing import NO_SLICE, Slice, Slicing
from gazelens.features.words.view.corpus_words import corpus_words, facet_words
from gazelens.gaze.measures import is_imported
from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps
from gazelens.saliency.sources import Source
from gazelens.store.corpora.annotations import load_parses, load_tags, tagging_id
from gazelens.store.corpora.word_tables import load_word_tables
from gazelens.text.syntax import NO_WORD, TAG_NAMES, Parse, relation_of, token_words
from gazelens.text.word_tables import WordTable
from gazelens.text.words import Text

_BUILT_IN_TITLES = {
    "frequency": "Frequency",
    "length": "Length",
    "position": "Position in the text",
    "punctuation": "Punctuation",
}
_WORDS, _UPLOADED, _TEXTS = "Words", "Uploaded", "Whole texts"


@dataclass(frozen=True, eq=False)
class Facet:
    """One way to slice the words."""

    title: str
    group: str  # in the menu
    load: Callable[[], Slicing]
    depends_on: Hashable = None  # beside the corpus's revision, for the keys of caches
    is_searched: bool = True

    @property
    def of_whole_texts(self) -> bool:
        return self.group == _TEXTS


@dataclass(frozen=True, eq=False)
class _Syntax:
    tags: Slicing
    relations: Slicing
    taggers: list[str]


def facets_of(maps: Maps, choices: Choices, compared: tuple[Source, Source]) -> dict[str, Facet]:
    """By the name that `by` takes. The search leaves out a column that is one of the `compared`
    maps, since they are bound to differ at its ends."""
    words, syntax = corpus_words(maps), _syntax(maps)
    tagging = tagging_id(maps.session, maps.corpus)
    facets = {}
    if syntax.taggers:
        facets["pos"] = Facet("Part of speech", _WORDS, lambda: syntax.tags, tagging)
    for name, title in _BUILT_IN_TITLES.items():
        if (words.built_in[name].codes != NO_SLICE).any():
            facets[name] = Facet(title, _WORDS, partial(words.built_in.__getitem__, name))
    if syntax.relations.slices:
        facets["relation"] = Facet("Dependency relation", _WORDS, lambda: syntax.relations, tagging)
    for name in words.places:
        facets[name] = Facet(facet_words(name), _UPLOADED, partial(words.places.__getitem__, name))
    facets.update(_imported_measures(maps, choices, compared))
    facets.update(_table_columns(maps))
    facets.update(_imported_maps(maps))
    for name, of_items in words.of_items.items():
        # A text's differences sum to 0, so there is nothing to find in a slice of whole texts.
        load = partial(of_items.spread, maps.rows.row)
        facets[name] = Facet(facet_words(name), _TEXTS, load, is_searched=False)
    return facets


def taggers_of(maps: Maps) -> list[str]:
    """Who made the corpus's parts of speech. Empty if it has none."""
    return _syntax(maps).taggers


def _by_source(maps: Maps, source: Source, name: str) -> Slicing:
    return maps.cached(
        ("words by", source, name),
        lambda: slicing.by_number(maps.get(source).values, f"words with {name}"),
    )


def _imported_measures(
    maps: Maps, choices: Choices, compared: tuple[Source, Source]
) -> Iterator[tuple[str, Facet]]:
    """The readers' mean of each, in the chosen trials, whether or not they skipped the word."""
    shown = {source.name for source in compared if source.kind == "gaze"}
    for name in filter(is_imported, maps.corpus.measures):
        source = choices.applied(maps, Source("gaze", name)).qualified(skipped=None)
        load = partial(_by_source, maps, source, name)
        yield f"measure:{name}", Facet(name, _UPLOADED, load, source, name not in shown)


def _imported_maps(maps: Maps) -> Iterator[tuple[str, Facet]]:
    """They are not searched, or a pin's finding would change with each later import."""
    for run in maps.runs:
        if run.is_imported:
            load = partial(_by_source, maps, Source("run", run.id), run.row.model)
            yield f"map:{run.id}", Facet(run.row.model, _UPLOADED, load, is_searched=False)


def _table_columns(maps: Maps) -> Iterator[tuple[str, Facet]]:
    """Of the tables that have a row for each word form, such as norms."""

    def load_all() -> dict[str, tuple[str, Slicing]]:
        columns = {}
        for table in load_word_tables(maps.session, maps.corpus.id, "features"):
            for column, of_types in _by_columns(table, types):
                columns[f"table:{table.name}:{column}"] = f"{column} ({table.name})", of_types
        return columns

    types = corpus_words(maps).types
    for name, (title, of_types) in maps.cached("columns of word tables", load_all).items():
        yield name, Facet(title, _UPLOADED, partial(of_types.spread, types.codes))


def _by_columns(table: WordTable, types: Slicing) -> Iterator[tuple[str, Slicing]]:
    """For each column, a slicing of the corpus's word types."""
    values = table.by_type().look_up([names.level for names in types.slices])
    for column, of_types in zip(table.columns, values.T, strict=True):
        yield column, slicing.by_number(of_types, f"words with {column}")


def _syntax(maps: Maps) -> _Syntax:
    # Tagging a corpus anew does not raise its revision.
    key = ("syntax of words", tagging_id(maps.session, maps.corpus))
    return maps.cached(key, lambda: _load_syntax(maps))


def _load_syntax(maps: Maps) -> _Syntax:
    numbers = {tag: number for number, tag in enumerate(TAG_NAMES)}
    tags: list[int] = []
    relations: list[str | None] = []
    taggers: set[str] = set()
    for part in maps.parts():
        tagged = load_tags(maps.session, maps.corpus.id, part.keys)
        parses = load_parses(maps.session, maps.corpus.id, part.keys)
        taggers |= {tagger for tagger, _ in tagged.values()}
        for item in part.items:
            _, of_text = tagged.get(item.text.key, ("", [None] * len(item.text)))
            tags += [NO_SLICE if tag is None else numbers.get(tag, numbers["X"]) for tag in of_text]
            _, parse = parses.get(item.text.key, ("", []))
            relations += _word_relations(parse, item.text)
    slices = [Slice(tag, _plural(name)) for tag, name in TAG_NAMES.items()]
    return _Syntax(
        Slicing(slices, np.array(tags, dtype=np.int8)),
        slicing.by_name(relations, "words with the relation"),
        sorted(taggers),
    )


def _plural(name: str) -> str:
    return f"{name[:-1]}ies" if name.endswith("y") else f"{name}s"


def _word_relations(parse: Parse, text: Text) -> list[str | None]:
    """As with its tag, a word takes the relation of its first token that is not punctuation."""
    relations: list[str | None] = [None] * len(text)
    tokens = [token for sentence in parse for token in sentence]
    if not any(token.relation for token in tokens):
        return relations
    settled = set()
    for token, word in zip(tokens, token_words(parse, text).tolist(), strict=True):
        if word >= 0 and word not in settled:
            relations[word] = relation_of(token)
            if token.tag not in NO_WORD:
                settled.add(word)
    return relations
