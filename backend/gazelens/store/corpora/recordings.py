"""Facts about all recordings of a corpus, without loading whole trials."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session

from gazelens.store.corpora.items import of_items
from gazelens.store.engines import STREAMED
from gazelens.store.packing import packed_length
from gazelens.store.schema import ItemRow, RecordingRow, TrialRow

_TRIAL_COLUMNS = ("name", "condition", "repetition", "problem", "group", "excluded")


def trial_list_columns(session: Session, reader_id: str) -> dict[str, list[Any]]:
    """A reader's trials as columns, in the corpus's order and with the excluded ones.

    `fixations` is their number as recorded, or None where the source has none.
    """
    query = (
        select(TrialRow.id, ItemRow.key, *(getattr(TrialRow, name) for name in _TRIAL_COLUMNS))
        .add_columns(ItemRow.position, RecordingRow.fixations)
        .join_from(TrialRow, ItemRow)
        .outerjoin(RecordingRow, RecordingRow.trial_id == TrialRow.id)
        .where(TrialRow.reader_id == reader_id)
    )
    rows = []
    for *values, position, packed in session.connection().execute(
        query, execution_options=STREAMED
    ):
        condition, repetition = values[3:5]
        values.append(packed_length(packed, "duration") if packed else None)
        rows.append(((position, condition, repetition), values))
    rows.sort()  # here, or the database would sort the fixations along with them
    names = ("id", "item", *_TRIAL_COLUMNS, "fixations")
    return {name: [values[index] for _, values in rows] for index, name in enumerate(names)}


def fixation_counts(session: Session, corpus_id: str) -> dict[str, int]:
    """The number of fixations as recorded, by trial id. A trial whose source has none is absent."""
    query = select(TrialRow.id, RecordingRow.fixations).join(RecordingRow).join(ItemRow)
    rows = session.execute(of_items(query, corpus_id, None), execution_options=STREAMED)
    return {trial_id: packed_length(packed, "duration") for trial_id, packed in rows if packed}


def has_fixations(session: Session, corpus_id: str) -> bool:
    """Whether any trial has its fixations, and not only word measures."""
    query = select(RecordingRow.fixations).join(TrialRow).join(ItemRow)
    query = of_items(query, corpus_id, None).where(RecordingRow.fixations.is_not(None))
    return bool(session.scalar(select(query.exists())))


def message_lists(session: Session, corpus_id: str) -> Iterator[list[str]]:
    """The messages of each trial that has fixations and messages."""
    query = select(RecordingRow.messages).join(TrialRow).join(ItemRow)
    query = of_items(query, corpus_id, None).where(
        RecordingRow.fixations.is_not(None), cast(RecordingRow.messages, Text) != "[]"
    )
    with session.scalars(query, execution_options=STREAMED) as rows:
        for messages in rows:
            yield [text for _, text in messages or ()]
