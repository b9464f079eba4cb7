"""A user's corrections to a table's columns, remembered for their next table with that header."""

from collections.abc import Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.store.access import access_of
from gazelens.store.locks import lock
from gazelens.store.schema import Json, MappingRow


def remembered_mappings(session: Session) -> dict[str, Json]:
    query = select(MappingRow).filter_by(owner_id=access_of(session).user_id or "")
    return {row.signature: row.hints for row in session.scalars(query)}


def remember_mappings(session: Session, mappings: Mapping[str, Json]) -> None:
    owner = access_of(session).user_id or ""
    for signature, hints in mappings.items():
        lock(session, f"mappings of {owner}")
        session.merge(MappingRow(owner_id=owner, signature=signature, hints=hints))
