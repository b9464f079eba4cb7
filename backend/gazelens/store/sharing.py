"""Whose a corpus is, and who else sees it."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from gazelens.store.access import access_of
from gazelens.store.schema import CorpusRow, UserRow


@dataclass(frozen=True)
class Sharing:
    owner: str | None
    shared: bool
    may_change: bool  # for the user who asks


def sharing_of(session: Session, corpus: CorpusRow) -> Sharing:
    owner = session.get(UserRow, corpus.owner_id) if corpus.owner_id else None
    return Sharing(owner.name if owner else None, corpus.shared, access_of(session).manages(corpus))
