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
    rows = [
        {"import_id": import_id, "item_id": item_ids[item], "reader_id": reader_ids[reader]}
        | {"condition": condition, "repetition": repetition, "labels": pack({"misread": own})}
        for (item, reader, condition, repetition), own in labels.items()
    ]
    insert_rows(session, MisreadingRow, rows)


def replace_misreadings(
    session: Session,
    import_id: str,
    labels: Mapping[ReadingKey, Floats],
    item_ids: Mapping[str, str],
    reader_ids: Mapping[str, str],
) -> bool:
    """Whether that changed any."""
    row = MisreadingRow
    columns = (row.item_id, row.reader_id, row.condition, row.repetition, row.labels)
    query = select(*columns).filter_by(import_id=import_id)
    before = set(session.execute(query))
    session.execute(delete(row).filter_by(import_id=import_id))
    insert_misreadings(session, import_id, labels, item_ids, reader_ids)
    return before != set(session.execute(query))


def load_misreadings(session: Session, corpus_id: str) -> dict[ReadingKey, Floats]:
    row = MisreadingRow
    query = (
        select(ItemRow.key, ReaderRow.key, row.condition, row.repetition, row.labels)
        .join_from(row, ItemRow, row.item_id == ItemRow.id)
        .join(ReaderRow, row.reader_id == ReaderRow.id)
        .join(ImportRow, row.import_id == ImportRow.id)
        .where(ImportRow.corpus_id == corpus_id)
        .order_by(ImportRow.created_at)
    )
    return {
        (item, reader, condition, repetition): unpack(labels)["misread"]
        for item, reader, condition, repetition, labels in session.execute(query)
    }
