"""A text's layers of annotation: parts of speech, parses, sentences and discourse units."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from gazelens.importing.statements import CORPUS_TAGS, SYNTAX
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.corpora.items import ids_by_key, of_items
from gazelens.store.corpora.summaries import load_summary, save_summary
from gazelens.store.corpora.trials import insert_rows
from gazelens.store.packing import ColumnValues
from gazelens.store.schema import AnnotationRow, ItemRow, TextRow, new_id
from gazelens.text.syntax import Parse, Token, word_tags
from gazelens.text.words import Text

_TAGGING = "tagging"
# What came with the corpus's files, whoever made it. A simulated corpus's copy has no import.
IS_IMPORTED = AnnotationRow.import_id.is_not(None) | (AnnotationRow.annotator == CORPUS_TAGS)


def load_tags(
    session: Session, corpus_id: str, keys: Sequence[str] | None = None, layer: str = "pos"
) -> dict[str, tuple[str, list[Any]]]:
    """By text key: who tagged it, and each word's part of speech or the number of its unit.

    `keys` limits it to the texts of these items.
    """
    query = (
        select(TextRow.key, AnnotationRow.annotator, AnnotationRow.values)
        .join_from(AnnotationRow, TextRow)
        .join(ItemRow)
        .where(AnnotationRow.layer == layer)
    )
    rows = session.execute(of_items(query, corpus_id, keys))
    return {key: (annotator, tags) for key, annotator, tags in rows}


def load_parses(
    session: Session, corpus_id: str, keys: Sequence[str] | None = None
) -> dict[str, tuple[str, Parse]]:
    """By text key, for the items with these keys: who parsed it, and the parse."""
    return {
        key: (annotator, [[Token(*token) for token in sentence] for sentence in parse])
        for key, (annotator, parse) in load_tags(session, corpus_id, keys, SYNTAX).items()
    }


def annotators(session: Session, corpus_id: str, layer: str) -> list[str]:
    """Who made this layer of the corpus's texts, in alphabetical order."""
    query = select(AnnotationRow.annotator).filter_by(layer=layer).join(TextRow).distinct()
    return sorted(session.scalars(query.where(TextRow.corpus_id == corpus_id)))


def annotated_texts(
    session: Session, corpus_id: str, layer: str, imported_only: bool = False
) -> set[str]:
    """The keys of the texts that have this layer; with `imported_only`, from the corpus's files."""
    query = select(TextRow.key).filter_by(corpus_id=corpus_id).join(AnnotationRow)
    query = query.where(AnnotationRow.layer == layer)
    return set(session.scalars(query.where(IS_IMPORTED) if imported_only else query))


def save_tags(
    session: Session,
    corpus_id: str,
    annotator: str,
    tags: Mapping[str, list[Any]],
    layer: str = "pos",
    import_id: str | None = None,
) -> None:
    """Add or replace a layer: a value for each word, by text key. Unknown texts are ignored.

    Tags are not the corpus's data, so its revision stays.
    """
    mark_retagged(session, corpus_id)
    text_ids = ids_by_key(session, TextRow, corpus_id)
    tagged = set(
        session.scalars(
            select(AnnotationRow.text_id)
            .join(TextRow)
            .where(TextRow.corpus_id == corpus_id, AnnotationRow.layer == layer)
        )
    )
    common = {"layer": layer, "annotator": annotator, "import_id": import_id}
    rows: list[ColumnValues] = [
        {"text_id": text_ids[key], "values": values, **common}
        for key, values in tags.items()
        if key in text_ids
    ]
    insert_rows(session, AnnotationRow, [row for row in rows if row["text_id"] not in tagged])
    if changed := [row for row in rows if row["text_id"] in tagged]:
        session.execute(update(AnnotationRow), changed)


def save_tagged(
    session: Session, corpus_id: str, tagger: str, parses: Mapping[Text, Parse]
) -> None:
    """Store a tagger's parses as the layers of parts of speech and of syntax. They never replace
    what came with the corpus."""
    layers: dict[str, Mapping[str, list[Any]]] = {
        "pos": {text.key: word_tags(parse, text) for text, parse in parses.items()},
        SYNTAX: {text.key: parse for text, parse in parses.items()},
    }
    for layer, by_text in layers.items():
        imported = annotated_texts(session, corpus_id, layer, imported_only=True)
        new = {key: annotation for key, annotation in by_text.items() if key not in imported}
        save_tags(session, corpus_id, tagger, new, layer)


def mark_retagged(session: Session, corpus_id: str) -> None:
    """Give the corpus a new `tagging_id`, which invalidates what is cached from its earlier
    tags."""
    save_summary(session, corpus_id, _TAGGING, {"id": new_id()})


def tagging_id(session: Session, corpus: Corpus) -> str | None:
    """An id for cache keys. Within a revision, it changes whenever the tags do; None until they
    first do."""
    summary = load_summary(session, corpus.id, corpus.revision, _TAGGING)
    return summary["id"] if summary else None
