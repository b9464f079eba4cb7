"""Read corpora, their items and their trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVarTuple

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from gazelens.catalogue.entries import About
from gazelens.errors import GazelensError, NotFound
from gazelens.gaze.measures import MEASURES
from gazelens.store.access import access_of
from gazelens.store.accounts import has_accounts
from gazelens.store.locks import ROW, is_writing, lock_corpus
from gazelens.store.packing import unpack
from gazelens.store.schema import (
    AnnotationRow,
    CorpusRow,
    ItemRow,
    ReaderRow,
    TextRow,
    TrialRow,
)
from gazelens.text.words import Item, Text

Columns = TypeVarTuple("Columns")


MAX_LEVELS = 24


@dataclass(frozen=True)
class Variable:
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


def corpus_rows(session: Session) -> Sequence[CorpusRow]:
    """Those that the session's user may see."""
    query = select(CorpusRow).where(access_of(session).corpora())
    return session.scalars(query.order_by(CorpusRow.created_at)).all()


def find_corpus(session: Session, name: str, changing: bool = True) -> CorpusRow | None:
    """A corpus that the user may not see does not exist for them.

    A writing session locks the name, and needs the right to change the corpus unless it only adds
    or removes what derives from it.
    """
    access = access_of(session)
    if is_writing(session):
        lock_corpus(session, name)
    row = session.scalar(select(CorpusRow).where(CorpusRow.name == name, access.corpora()))
    if row and changing and is_writing(session):
        access.require_manager(row)
    return row


def corpus_row(session: Session, name: str, changing: bool = True) -> CorpusRow:
    row = find_corpus(session, name, changing)
    if row is None:
        names = ", ".join(row.name for row in corpus_rows(session))
        cure = f"Choose from: {names}." if names else "Add one with `gazelens corpus add`."
        if has_accounts(session):  # others may read this message, as a job's error
            cure = "It may have been deleted, or be private to its owner."
        raise NotFound(f"There is no corpus {name!r}. {cure}")
    return row


def name_is_taken(session: Session, name: str) -> bool:
    """By anyone: names are the one thing that private corpora have in common."""
    return session.scalar(select(CorpusRow.id).where(CorpusRow.name == name)) is not None


def require_free_name(session: Session, name: str) -> None:
    if name_is_taken(session, name):
        raise GazelensError(f"The name {name} is taken on this server. Choose another.")


def describe_corpus(session: Session, row: CorpusRow) -> Corpus:
    items = session.execute(
        select(ItemRow.labels, ItemRow.question.is_not(None), TextRow.word_count)
        .join(TextRow)
        .where(ItemRow.corpus_id == row.id)
    ).all()
    group = func.coalesce(TrialRow.group, ReaderRow.group)
    kind = (TrialRow.condition, TrialRow.repetition, TrialRow.measure_names, TrialRow.correct)
    trials = session.execute(
        select(*kind, TrialRow.variables, group.label("group"), ReaderRow.key, ReaderRow.simulated)
        .join(ReaderRow)
        .where(ReaderRow.corpus_id == row.id, ~ReaderRow.excluded, ~TrialRow.excluded)
    ).all()
    measured = {
        name for names in {trial.measure_names for trial in trials} for name in names.split()
    }
    variables: dict[str, set[Any]] = {}
    for trial in trials:
        for name, value in trial.variables.items():
            variables.setdefault(name, set()).update([] if value is None else [value])
    return Corpus(
        row.id,
        row.name,
        row.revision,
        About(**{**row.about, "caveats": tuple(row.about.get("caveats", ()))}),
        items=len(items),
        words=sum(words for _, _, words in items),
        trials=len(trials),
        readers=tuple(sorted({trial.key for trial in trials})),
        simulated=any(trial.simulated for trial in trials),
        labels=tuple(sorted({label for labels, _, _ in items for label in labels})),
        has_questions=any(asked for _, asked, _ in items),
        measures=tuple(name for name in MEASURES if name in measured),
        conditions=tuple(sorted({trial.condition for trial in trials})),
        repetitions=tuple(sorted({trial.repetition for trial in trials})),
        groups=tuple(sorted({trial.group for trial in trials if trial.group})),
        has_answers=any(trial.correct is not None for trial in trials),
        variables={name: _variable(values) for name, values in variables.items()},
        recipe=row.recipe,
    )


def _variable(values: set[Any]) -> Variable:
    kinds = {type(value).__name__ for value in values}
    kind = kinds.pop() if len(kinds) == 1 else "float" if kinds == {"int", "float"} else "str"
    levels = sorted(values, key=str if kind == "str" else None) if len(values) <= MAX_LEVELS else []
    return Variable(kind, tuple(dict.fromkeys(map(level, levels))))


def of_items(
    query: Select[*Columns], corpus_id: str, keys: Sequence[str] | None
) -> Select[*Columns]:
    """Limit a query that joins items to a corpus, and to some of its items if named."""
    query = query.where(ItemRow.corpus_id == corpus_id)
    return query if keys is None else query.where(ItemRow.key.in_(keys))


def item_sizes(session: Session, corpus_id: str) -> list[tuple[str, int]]:
    """Each item's key and number of words, shortest first."""
    query = select(ItemRow.key, TextRow.word_count).join(TextRow)
    rows = session.execute(
        of_items(query, corpus_id, None).order_by(TextRow.word_count, ItemRow.position)
    )
    return [(key, words) for key, words in rows]


def load_items(session: Session, corpus_id: str, keys: Sequence[str] | None = None) -> list[Item]:
    query = of_items(select(ItemRow, TextRow).join(TextRow), corpus_id, keys)
    return [
        Item(
            item.key,
            Text(text.key, text.content, unpack(text.words)["spans"]),
            item.question,
            tuple(item.choices),
            tuple(item.labels),
            tuple((start, end) for start, end in item.answer_spans),
            tuple(item.references),
            item.variables,
            {name: (first, last) for name, (first, last) in item.regions.items()},
        )
        for item, text in session.execute(query.order_by(ItemRow.position))
    ]


def load_tags(
    session: Session, corpus_id: str, keys: Sequence[str] | None = None
) -> dict[str, tuple[str, list[str]]]:
    """By text key: who tagged it, and the part of speech of each word."""
    query = (
        select(TextRow.key, AnnotationRow.annotator, AnnotationRow.values)
        .join_from(AnnotationRow, TextRow)
        .join(ItemRow)
        .where(AnnotationRow.layer == "pos")
    )
    rows = session.execute(of_items(query, corpus_id, keys))
    return {key: (annotator, tags) for key, annotator, tags in rows}


def item_keys(session: Session, corpus_id: str) -> Sequence[str]:
    query = of_items(select(ItemRow.key), corpus_id, None)
    return session.scalars(query.order_by(ItemRow.position)).all()


def touch(session: Session, corpus_id: str) -> int:
    """Every change to a corpus's data ends with this: views follow, and results go stale."""
    session.flush()
    corpus = session.get_one(CorpusRow, corpus_id, populate_existing=True, with_for_update=ROW)
    corpus.revision += 1
    session.flush()
    return corpus.revision
