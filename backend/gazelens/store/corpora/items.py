"""Read a corpus's items: whole, as an outline, or by key and position."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVarTuple

import numpy as np
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from gazelens.arrays import Ints
from gazelens.store.engines import STREAMED
from gazelens.store.packing import unpack
from gazelens.store.schema import ItemRow, ReaderRow, TextRow
from gazelens.text.words import Item, Text

Columns = TypeVarTuple("Columns")
_NAMED = ItemRow.__table__.alias("named")


def of_items(
    query: Select[*Columns], corpus_id: str, keys: Sequence[str] | None
) -> Select[*Columns]:
    """Limit a query that joins items to a corpus, and to some of its items if named."""
    if keys is None:
        return query.where(ItemRow.corpus_id == corpus_id)
    # Given the corpus here, SQLite would walk all its items in order to save a sort.
    named = select(_NAMED.c.id).where(_NAMED.c.corpus_id == corpus_id, _NAMED.c.key.in_(keys))
    return query.where(ItemRow.id.in_(named))


@dataclass(frozen=True, eq=False)
class Outline:
    """Items in their order, without their content."""

    keys: list[str]
    lengths: Ints  # in words
    texts: Ints  # the same number for items on one text, and for the versions of one item
    positions: Ints


def load_outline(session: Session, corpus_id: str, keys: Sequence[str] | None = None) -> Outline:
    """The outline of these items, or of all."""
    unit = func.coalesce(ItemRow.version_of, TextRow.key)
    query = select(ItemRow.key, TextRow.word_count, unit, ItemRow.position).join(TextRow)
    query = of_items(query, corpus_id, keys).order_by(ItemRow.position)
    rows = [] if keys == [] else session.execute(query).all()
    units = [row[2] for row in rows]
    unit_numbers = {key: number for number, key in enumerate(sorted(set(units)))}
    return Outline(
        keys=[row[0] for row in rows],
        lengths=np.array([row[1] for row in rows], dtype=int),
        texts=np.array([unit_numbers[key] for key in units], dtype=int),
        positions=np.array([row[3] for row in rows], dtype=int),
    )


def item_position(session: Session, corpus_id: str, key: str) -> int:
    """An item's place in the corpus's order. Positions count from 1, and may have gaps."""
    query = select(ItemRow.position).filter_by(corpus_id=corpus_id, key=key)
    return session.execute(query).scalar_one()


def keys_at(session: Session, corpus_id: str, positions: Sequence[int]) -> list[str]:
    """The keys of the items at these positions, all of which must exist."""
    query = select(ItemRow.position, ItemRow.key).where(ItemRow.position.in_(positions))
    key_at = dict(session.execute(of_items(query, corpus_id, None)).all())
    return [key_at[position] for position in positions]


def searchable_items(session: Session, corpus_id: str) -> Iterator[tuple[str, list[str]]]:
    """In their order: each item's key, text and question as one string, and its labels."""
    query = select(ItemRow.key, TextRow.content, ItemRow.question, ItemRow.labels).join(TextRow)
    query = of_items(query, corpus_id, None).order_by(ItemRow.position)
    for key, content, question, labels in session.execute(query, execution_options=STREAMED):
        yield f"{key} {content} {question or ''}", labels


def first_items(session: Session, corpus_id: str, texts: Sequence[str]) -> dict[str, str]:
    """By text key, the key of the text's first item."""
    query = select(TextRow.key, ItemRow.key).join_from(ItemRow, TextRow)
    query = of_items(query.where(TextRow.key.in_(texts)), corpus_id, None)
    return dict(session.execute(query.order_by(ItemRow.position.desc())).all())


def item_sizes(session: Session, corpus_id: str) -> list[tuple[str, int]]:
    """Each item's key and number of words, shortest first."""
    query = select(ItemRow.key, TextRow.word_count).join(TextRow)
    rows = session.execute(
        of_items(query, corpus_id, None).order_by(TextRow.word_count, ItemRow.position)
    )
    return [(key, words) for key, words in rows]


def load_items(session: Session, corpus_id: str, keys: Sequence[str] | None = None) -> list[Item]:
    """These items, or all, in the corpus's order. Unknown keys are ignored."""
    text = (TextRow.key.label("text_key"), TextRow.content, TextRow.words)
    query = of_items(select(*ItemRow.__table__.columns, *text).join(TextRow), corpus_id, keys)
    return [
        Item(
            item.key,
            Text(item.text_key, item.content, unpack(item.words)["spans"]),
            item.question,
            tuple(item.choices),
            tuple(item.labels),
            tuple((start, end) for start, end in item.answer_spans),
            tuple(item.references),
            item.variables,
            {name: (first, last) for name, (first, last) in item.regions.items()},
            item.version_of,
            item.version,
        )
        for item in session.execute(query.order_by(ItemRow.position))
    ]


def has_versions(session: Session, corpus_id: str) -> bool:
    """Whether any item has several wordings, as in an experiment."""
    query = select(ItemRow.id).filter_by(corpus_id=corpus_id).where(ItemRow.version_of.is_not(None))
    return bool(session.scalar(select(query.exists())))


def item_versions(session: Session, corpus_id: str) -> dict[str, tuple[str, str]]:
    """By key, the id and the version of the items that have versions."""
    query = select(ItemRow.key, ItemRow.version_of, ItemRow.version).filter_by(corpus_id=corpus_id)
    rows = session.execute(query.where(ItemRow.version_of.is_not(None)))
    return {key: (str(item_id), str(version)) for key, item_id, version in rows}


def version_keys(session: Session, corpus_id: str, item_id: str) -> Sequence[str]:
    """The keys of the versions that share this item id, in the corpus's order."""
    query = select(ItemRow.key).filter_by(corpus_id=corpus_id, version_of=item_id)
    return session.scalars(query.order_by(ItemRow.position)).all()


def ids_by_key(
    session: Session, table: type[TextRow | ItemRow | ReaderRow], corpus_id: str
) -> dict[str, str]:
    """The database ids of a corpus's texts, items or readers, by their keys."""
    query = select(table.key, table.id).where(table.corpus_id == corpus_id)
    return dict(session.execute(query).all())


def item_keys(session: Session, corpus_id: str) -> Sequence[str]:
    """The keys of all items, in the corpus's order."""
    query = of_items(select(ItemRow.key), corpus_id, None)
    return session.scalars(query.order_by(ItemRow.position)).all()
