"""Facts about all recordings of a corpus, without loading whole trials."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session

from gazelens.store.corpora.loading import STREAMED, of_items
from gazelens.store.packing import packed_length
from gazelens.store.schema import ItemRow, RecordingRow, TrialRow

_OWN = ("name", "condition", "repetition", "problem", "group", "excluded")


def trial_columns(session: Session, reader_id: str) -> dict[str, list[Any]]:
    """A reader's trials, excluded ones too. `fixations` is None where the source has none."""
    query = (
        select(TrialRow.id, ItemRow.key, *(getattr(TrialRow, name) for name in _OWN))
        .add_columns(ItemRow.position, RecordingRow.fixations)
        .join_from(TrialRow, ItemRow)
        .outerjoin(RecordingRow, RecordingRow.trial_id == TrialRow.id)
        .where(TrialRow.reader_id == reader_id)
    )
    # Sorted here, or the database would sort the fixations along with them.
    rows = sorted(
        (row[-2], row[3], row[4], (*row[:-2], row[-1] and packed_length(row[-1], "duration")))
        for row in session.connection().execute(query, execution_options=STREAMED)
    )
    names = ("id", "item", *_OWN, "fixations")
    return {name: [row[-1][number] for row in rows] for number, name in enumerate(names)}


def fixation_counts(session: Session, corpus_id: str) -> dict[str, int]:
    """As recorded, by trial id. A trial whose source has no fixations is absent."""
    query = select(TrialRow.id, RecordingRow.fixations).join(RecordingRow).join(ItemRow)
    rows = session.execute(of_items(query, corpus_id, None), execution_options=STREAMED)
    return {trial_id: packed_length(packed, "duration") for trial_id, packed in rows if packed}


def message_lists(session: Session, corpus_id: str) -> Iterator[list[str]]:
    """The messages of each trial that has fixations and messages."""
    query = select(RecordingRow.messages).join(TrialRow).join(ItemRow)
    query = of_items(query, corpus_id, None).where(
        RecordingRow.fixations.is_not(None), cast(RecordingRow.messages, Text) != "[]"
    )
    with session.scalars(query, execution_options=STREAMED) as found:
        yield from ([text for _, text in messages or ()] for messages in found)
