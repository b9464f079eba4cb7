"""A user's corrections to a table's columns, remembered for their next table with that header."""

from collections.abc import Mapping, Sequence

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from gazelens.store.accounts.access import access_of
from gazelens.store.locks import lock
from gazelens.store.schema import ImportRow, JobRow, MappingRow
from gazelens.tables import Json


def remembered_mappings(session: Session) -> dict[str, Json]:
    query = select(MappingRow).filter_by(owner_id=access_of(session).user_id or "")
    return {row.signature: row.hints for row in session.scalars(query)}


def remember_mappings(session: Session, imported: ImportRow, mappings: Mapping[str, Json]) -> None:
    owner, imported.mappings = access_of(session).user_id or "", dict(mappings) or None
    for signature, hints in mappings.items():
        lock(session, f"mappings of {owner}")
        session.merge(MappingRow(owner_id=owner, signature=signature, hints=hints))


def forget_mappings(session: Session, going: Sequence[ImportRow]) -> None:
    """Each falls back to the latest of its owner's other imports that had one."""
    for imported in (row for row in going if row.mappings):
        job = session.get(JobRow, imported.id)
        owner_id = job.owner_id if job else None
        lock(session, f"mappings of {owner_id or ''}")
        others = (
            select(ImportRow.mappings)
            .join(JobRow, JobRow.id == ImportRow.id)
            .where(JobRow.owner_id == owner_id, ImportRow.id.not_in([row.id for row in going]))
            .order_by(ImportRow.created_at)
        )
        staying: Json = {}
        for mappings in session.scalars(others):
            staying |= mappings or {}
        for signature in imported.mappings or {}:
            key = {"owner_id": owner_id or "", "signature": signature}
            session.execute(delete(MappingRow).filter_by(**key))
            if signature in staying:
                session.execute(insert(MappingRow).values(**key, hints=staying[signature]))
