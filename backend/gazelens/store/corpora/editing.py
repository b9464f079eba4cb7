"""Change parts of a corpus. Each change raises the corpus's revision."""

from collections.abc import Mapping, Sequence

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from gazelens.errors import NotFound
from gazelens.store.corpora.annotations import IS_OWN
from gazelens.store.corpora.loading import touch
from gazelens.store.schema import AnnotationRow, CorpusRow, ItemRow, ReaderRow, TextRow, TrialRow
from gazelens.tables import Json


def reader_rows(session: Session, corpus_id: str) -> Sequence[ReaderRow]:
    """Excluded readers too."""
    query = select(ReaderRow).where(ReaderRow.corpus_id == corpus_id)
    return session.scalars(query.order_by(ReaderRow.key)).all()


def reader_row(session: Session, corpus_id: str, key: str) -> ReaderRow:
    row = session.scalar(select(ReaderRow).filter_by(corpus_id=corpus_id, key=key))
    if row is None:
        raise NotFound(f"This corpus has no reader {key!r}.")
    return row


def mark_reader(session: Session, corpus_id: str, key: str, changes: Json) -> None:
    """`changes` may set `excluded` and `group`."""
    row = reader_row(session, corpus_id, key)
    for name, value in changes.items():
        setattr(row, name, value)
    touch(session, corpus_id)


def mark_trial(session: Session, corpus_id: str, trial_id: str, changes: Json) -> None:
    """`changes` may set `excluded` and `group`."""
    query = (
        select(TrialRow)
        .join(ReaderRow)
        .where(TrialRow.id == trial_id, ReaderRow.corpus_id == corpus_id)
    )
    if (row := session.scalar(query)) is None:
        raise NotFound(f"This corpus has no trial {trial_id!r}.")
    for name, value in changes.items():
        setattr(row, name, value)
    touch(session, corpus_id)


def save_regions(
    session: Session, corpus_id: str, regions: Mapping[str, Mapping[str, tuple[int, int]]]
) -> None:
    """By item key. They replace all regions that the corpus had."""
    for item in session.scalars(select(ItemRow).where(ItemRow.corpus_id == corpus_id)):
        item.regions = dict(regions.get(item.key, {}))
    touch(session, corpus_id)


def remove_unread_stand_ins(session: Session, corpus_id: str) -> None:
    """An item without words only holds the trials that wait for them."""
    wordless = select(TextRow.id).filter_by(corpus_id=corpus_id, word_count=0)
    is_read = exists().where(ItemRow.text_id == TextRow.id, TrialRow.item_id == ItemRow.id)
    session.execute(delete(TextRow).where(TextRow.id.in_(wordless), ~is_read))


def change_about(session: Session, corpus: CorpusRow, changes: Json) -> None:
    if changes.get("language", corpus.about["language"]) != corpus.about["language"]:
        texts = select(TextRow.id).where(TextRow.corpus_id == corpus.id)
        automatic = delete(AnnotationRow).where(~IS_OWN)
        session.execute(automatic.where(AnnotationRow.text_id.in_(texts)))
    corpus.about = {**corpus.about, **changes}
    touch(session, corpus.id)


def save_recipe(session: Session, corpus_id: str, recipe: Json) -> None:
    session.execute(update(CorpusRow).where(CorpusRow.id == corpus_id).values(recipe=recipe))
    touch(session, corpus_id)
