"""Find a corpus, say what it offers, raise its revision, and read its items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVarTuple

import numpy as np
from sqlalchemy import Select, delete, func, select
from sqlalchemy.orm import Session

from gazelens.arrays import Ints
from gazelens.catalogue.entries import About
from gazelens.errors import GazelensError, NotFound
from gazelens.gaze.trials import POINTER, RECORDED_WITH, TARGET_LANGUAGE, language_code
from gazelens.store.accounts.access import access_of
from gazelens.store.accounts.users import has_accounts
from gazelens.store.engines import STREAMED
from gazelens.store.locks import ROW_LOCK, is_writing, lock_corpus
from gazelens.store.packing import unpack
from gazelens.store.schema import (
    CorpusRow,
    ItemRow,
    ReaderRow,
    SummaryRow,
    TextRow,
)
from gazelens.text.words import Item, Text

Columns = TypeVarTuple("Columns")


_NAMED = ItemRow.__table__.alias("named")
MAX_LEVELS = 24  # of a variable that is offered as a choice


@dataclass(frozen=True)
class Variable:
    """A free variable of a corpus's trials."""

    kind: str  # bool, int, float or str
    levels: tuple[str, ...]  # empty if there are too many to offer as a choice


def level(value: Any) -> str:
    """A variable's value as a filter spells it."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


@dataclass(frozen=True)
class Corpus:
    """A corpus at one revision without its excluded trials, and what there is to choose from."""

    id: str
    name: str
    revision: int
    about: About
    items: int
    words: int
    trials: int
    readers: tuple[str, ...]
    simulated: bool
    labels: tuple[str, ...]
    has_questions: bool
    measures: tuple[str, ...]
    conditions: tuple[str, ...]
    repetitions: tuple[int, ...]
    groups: tuple[str, ...]
    has_answers: bool  # whether readers' responses are scored
    variables: dict[str, Variable]
    recipe: dict[str, Any]

    def levels(self, variable: str) -> tuple[str, ...]:
        """A variable's values as filters spell them; empty if it is unknown or has too many."""
        return self.variables[variable].levels if variable in self.variables else ()

    @property
    def has_pointer_data(self) -> bool:
        return POINTER in self.levels(RECORDED_WITH)

    @property
    def implied_condition(self) -> str | None:
        """The condition of a gaze source that names none: the only one, not counting pointer data.
        None if there are several."""
        names = [name for name in self.conditions if name != POINTER or not self.has_pointer_data]
        names = names or list(self.conditions)
        return names[0] if len(names) == 1 else None

    @property
    def translations(self) -> list[str]:
        """The other languages that people wrote in."""
        written = {language_code(name) for name in self.levels(TARGET_LANGUAGE)}
        return sorted(written - {self.about.language})


def corpus_rows(session: Session) -> Sequence[CorpusRow]:
    """The corpora that the session's user may see, oldest first."""
    query = select(CorpusRow).where(access_of(session).corpora())
    return session.scalars(query.order_by(CorpusRow.created_at)).all()


def find_corpus(session: Session, name: str, changing: bool = True) -> CorpusRow | None:
    """The corpus of this name; None if there is none that the user may see.

    A writing session locks the name, and needs the right to change the corpus. One that only adds
    or removes what derives from the corpus passes `changing=False`.
    """
    access = access_of(session)
    if is_writing(session):
        lock_corpus(session, name)
    row = session.scalar(select(CorpusRow).where(CorpusRow.name == name, access.corpora()))
    if row and changing and is_writing(session):
        access.require_manager(row)
    return row


def corpus_row(session: Session, name: str, changing: bool = True) -> CorpusRow:
    """As `find_corpus`, but it raises NotFound in place of returning None."""
    row = find_corpus(session, name, changing)
    if row is None:
        names = ", ".join(row.name for row in corpus_rows(session))
        advice = f"Choose from: {names}." if names else "Add one with `gazelens corpus add`."
        if has_accounts(session):  # others may read this message, as a job's error
            advice = "It may have been deleted, or be private to its owner."
        raise NotFound(f"There is no corpus {name!r}. {advice}")
    return row


def name_is_taken(session: Session, name: str) -> bool:
    """Whether any corpus has this name, even one that the user may not see."""
    return session.scalar(select(CorpusRow.id).where(CorpusRow.name == name)) is not None


def require_free_name(session: Session, name: str) -> None:
    """Raise if any corpus has this name."""
    if name_is_taken(session, name):
        raise GazelensError(f"The name {name} is taken on this server. Choose another.")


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


def touch(session: Session, corpus_id: str) -> int:
    """Raise a corpus's revision, and return it. Every change to its data ends with this: views
    follow, and results go stale."""
    session.flush()
    corpus = session.get_one(CorpusRow, corpus_id, populate_existing=True, with_for_update=ROW_LOCK)
    corpus.revision += 1
    session.execute(delete(SummaryRow).filter_by(corpus_id=corpus_id))  # they hold readers' data
    session.flush()
    return corpus.revision
