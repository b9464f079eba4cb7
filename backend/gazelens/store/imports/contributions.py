"""What each import gives to its corpus now, which later imports and deletions can change."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from gazelens.importing.assembly import LOST
from gazelens.store.schema import (
    AnnotationRow,
    ImportRow,
    ItemRow,
    MisreadingRow,
    ReaderRow,
    StatementRow,
    TextRow,
    TrialRow,
    WordTableRow,
)


@dataclass(frozen=True)
class Contribution:
    """What an import gives to its corpus at present."""

    readers: list[str]  # the keys of those whose data its files hold
    trials: int  # that are made from its recordings
    waiting: int  # those of them that have no words yet
    spare: int  # recordings that repeat or complete another recording's trial
    lost: int  # recordings that are part of none, as they have no gaze
    items: int  # that this import added
    annotated_texts: int
    word_tables: int
    labelled_readings: int


def contribution(session: Session, import_id: str) -> Contribution:
    """Count an import's present share of its corpus."""

    def tally(counted: ColumnElement[int], table: type, *conditions: ColumnElement[bool]) -> int:
        query = select(counted).select_from(table).filter_by(import_id=import_id)
        return session.scalar(query.where(*conditions)) or 0

    in_statements = select(StatementRow.reader).filter_by(import_id=import_id)
    in_trials = select(ReaderRow.key).join(TrialRow).filter_by(import_id=import_id)
    wordless = select(ItemRow.id).join(TextRow).filter_by(word_count=0)
    trials = tally(func.count(), TrialRow)
    recordings = tally(func.sum(StatementRow.recordings), StatementRow)
    recordings += tally(func.count(), TrialRow, TrialRow.placement.is_(None))
    notes = session.get_one(ImportRow, import_id).report.get("notes", ())
    lost = min(recordings - trials, sum(note["count"] for note in notes if note["what"] == LOST))
    item_ids = func.count(func.coalesce(ItemRow.version_of, ItemRow.key).distinct())
    return Contribution(
        readers=sorted(filter(None, session.scalars(in_statements.union(in_trials)))),
        trials=trials,
        waiting=tally(func.count(), TrialRow, TrialRow.item_id.in_(wordless)),
        spare=recordings - trials - lost,
        lost=lost,
        items=tally(item_ids, ItemRow, ItemRow.id.not_in(wordless)),
        annotated_texts=tally(func.count(AnnotationRow.text_id.distinct()), AnnotationRow),
        word_tables=tally(func.count(), WordTableRow),
        labelled_readings=tally(func.count(), MisreadingRow),
    )
