"""Read and write the labels of misread words."""

from collections.abc import Mapping

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from gazelens.arrays import Floats
from gazelens.gaze.trials import ReadingKey
from gazelens.store.corpora.trials import insert_rows
from gazelens.store.packing import pack, unpack
from gazelens.store.schema import ImportRow, ItemRow, MisreadingRow, ReaderRow


def insert_misreadings(
    session: Session,
    import_id: str,
    labels: Mapping[ReadingKey, Floats],
    item_ids: Mapping[str, str],
    reader_ids: Mapping[str, str],
) -> None:
    """Store a label per word for each reading, 1 where it was misread. The ids are by key."""
    rows = [
        {
            "import_id": import_id,
            "item_id": item_ids[item],
            "reader_id": reader_ids[reader],
            "condition": condition,
            "repetition": repetition,
            "labels": pack({"misread": misread}),
        }
        for (item, reader, condition, repetition), misread in labels.items()
    ]
    insert_rows(session, MisreadingRow, rows)


def replace_misreadings(
    session: Session,
    import_id: str,
    labels: Mapping[ReadingKey, Floats],
    item_ids: Mapping[str, str],
    reader_ids: Mapping[str, str],
) -> bool:
    """Replace an import's labels. Returns whether that changed any."""
    table = MisreadingRow
    columns = (table.item_id, table.reader_id, table.condition, table.repetition, table.labels)
    query = select(*columns).filter_by(import_id=import_id)
    before = set(session.execute(query))
    session.execute(delete(table).filter_by(import_id=import_id))
    insert_misreadings(session, import_id, labels, item_ids, reader_ids)
    return before != set(session.execute(query))


def load_misreadings(session: Session, corpus_id: str) -> dict[ReadingKey, Floats]:
    """Each labelled reading's labels, one per word. Of several imports, the latest counts."""
    table = MisreadingRow
    query = (
        select(ItemRow.key, ReaderRow.key, table.condition, table.repetition, table.labels)
        .join_from(table, ItemRow, table.item_id == ItemRow.id)
        .join(ReaderRow, table.reader_id == ReaderRow.id)
        .join(ImportRow, table.import_id == ImportRow.id)
        .where(ImportRow.corpus_id == corpus_id)
        .order_by(ImportRow.created_at)
    )
    return {
        (item, reader, condition, repetition): unpack(labels)["misread"]
        for item, reader, condition, repetition, labels in session.execute(query)
    }
