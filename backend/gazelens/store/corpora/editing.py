"""Change parts of a corpus. Each change raises the corpus's revision."""

from collections.abc import Mapping, Sequence

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from gazelens.errors import NotFound
from gazelens.store.corpora.annotations import IS_IMPORTED
from gazelens.store.corpora.corpus import touch
from gazelens.store.schema import AnnotationRow, CorpusRow, ItemRow, ReaderRow, TextRow, TrialRow
from gazelens.tables import AnyRow


def reader_rows(session: Session, corpus_id: str) -> Sequence[ReaderRow]:
    """A corpus's readers in the order of their keys, excluded ones too."""
    query = select(ReaderRow).where(ReaderRow.corpus_id == corpus_id)
    return session.scalars(query.order_by(ReaderRow.key)).all()


def reader_row(session: Session, corpus_id: str, key: str) -> ReaderRow:
    """The reader with this key; raises NotFound if there is none."""
    row = session.scalar(select(ReaderRow).filter_by(corpus_id=corpus_id, key=key))
    if row is None:
        raise NotFound(f"This corpus has no reader {key!r}.")
    return row


def mark_reader(session: Session, corpus_id: str, key: str, changes: AnyRow) -> None:
    """Exclude, include or regroup a reader: `changes` may set `excluded` and `group`."""
    row = reader_row(session, corpus_id, key)
    for name, value in changes.items():
        setattr(row, name, value)
    touch(session, corpus_id)


def mark_trial(session: Session, corpus_id: str, trial_id: str, changes: AnyRow) -> None:
    """Exclude, include or regroup a trial: `changes` may set `excluded` and `group`."""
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
    """Replace all regions of a corpus. They are given by item key and then by name, as the first
    and the last word, from 0."""
    for item in session.scalars(select(ItemRow).where(ItemRow.corpus_id == corpus_id)):
        item.regions = dict(regions.get(item.key, {}))
    touch(session, corpus_id)


def remove_unread_stand_ins(session: Session, corpus_id: str) -> None:
    """Delete the items without words that have no trial. Such an item only holds trials that wait
    for their text. The caller raises the revision."""
    wordless = select(TextRow.id).filter_by(corpus_id=corpus_id, word_count=0)
    is_read = exists().where(ItemRow.text_id == TextRow.id, TrialRow.item_id == ItemRow.id)
    session.execute(delete(TextRow).where(TextRow.id.in_(wordless), ~is_read))


def change_about(session: Session, corpus: CorpusRow, changes: AnyRow) -> None:
    """Change fields of a corpus's `About`. A new language deletes the tags that a tagger made."""
    if changes.get("language", corpus.about["language"]) != corpus.about["language"]:
        texts = select(TextRow.id).where(TextRow.corpus_id == corpus.id)
        automatic = delete(AnnotationRow).where(~IS_IMPORTED)
        session.execute(automatic.where(AnnotationRow.text_id.in_(texts)))
    corpus.about = {**corpus.about, **changes}
    touch(session, corpus.id)


def save_recipe(session: Session, corpus_id: str, recipe: Mapping[str, object]) -> None:
    """Store a dumped `Recipe`. The caller stores the measures that follow from it."""
    session.execute(update(CorpusRow).where(CorpusRow.id == corpus_id).values(recipe=recipe))
    touch(session, corpus_id)
