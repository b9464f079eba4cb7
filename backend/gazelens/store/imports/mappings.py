"""A user's corrections to a table's columns, remembered for their next table with that header."""

from collections.abc import Mapping, Sequence

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from gazelens.store.accounts.access import access_of
from gazelens.store.locks import lock
from gazelens.store.schema import ImportRow, JobRow, MappingRow
from gazelens.tables import Json


def remembered_mappings(session: Session) -> dict[str, Json]:
    """The user's corrections, by the signature of the table's header."""
    query = select(MappingRow).filter_by(owner_id=access_of(session).user_id or "")
    return {row.signature: row.hints for row in session.scalars(query)}


def remember_mappings(session: Session, imported: ImportRow, mappings: Mapping[str, Json]) -> None:
    """Store corrections, by signature, for the user and with the import that they came with."""
    owner, imported.mappings = access_of(session).user_id or "", dict(mappings) or None
    for signature, hints in mappings.items():
        lock(session, f"mappings of {owner}")
        session.merge(MappingRow(owner_id=owner, signature=signature, hints=hints))


def forget_mappings(session: Session, deleted: Sequence[ImportRow]) -> None:
    """Forget the corrections of imports that are being deleted. Each falls back to the latest of
    its owner's other imports that had one."""
    for imported in (row for row in deleted if row.mappings):
        job = session.get(JobRow, imported.id)
        owner_id = job.owner_id if job else None
        lock(session, f"mappings of {owner_id or ''}")
        other_imports = (
            select(ImportRow.mappings)
            .join(JobRow, JobRow.id == ImportRow.id)
            .where(JobRow.owner_id == owner_id, ImportRow.id.not_in([row.id for row in deleted]))
            .order_by(ImportRow.created_at)
        )
        remaining: Json = {}
        for mappings in session.scalars(other_imports):
            remaining |= mappings or {}
        for signature in imported.mappings or {}:
            key = {"owner_id": owner_id or "", "signature": signature}
            session.execute(delete(MappingRow).filter_by(**key))
            if signature in remaining:
                session.execute(insert(MappingRow).values(**key, hints=remaining[signature]))
