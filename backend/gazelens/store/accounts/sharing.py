"""Whose a corpus is, and who else sees it."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.errors import Forbidden
from gazelens.store.accounts.access import access_of
from gazelens.store.corpora.links import pause_unmanaged
from gazelens.store.jobs.queue import cancel_all
from gazelens.store.schema import CorpusRow, JobInputRow, JobOriginRow, JobRow, UserRow


@dataclass(frozen=True)
class Sharing:
    owner: str | None
    shared: bool
    may_change: bool  # for the user who asks


def sharing_of(session: Session, corpus: CorpusRow) -> Sharing:
    """A corpus's owner by name, whether it is shared, and whether the user may change it."""
    owner = session.get(UserRow, corpus.owner_id) if corpus.owner_id else None
    return Sharing(owner.name if owner else None, corpus.shared, access_of(session).manages(corpus))


def set_sharing(session: Session, corpus: CorpusRow, shared: bool, owner_id: str | None) -> Sharing:
    """Set a corpus's owner and sharing. Those who lose sight of it have their jobs cancelled and
    their links paused."""
    access = access_of(session)
    locks_out = not access.is_operator and owner_id not in (None, access.user_id)
    if corpus.shared and not shared and locks_out:
        raise Forbidden(
            f"Only its owner can make {corpus.name} private: you would lose sight of it, and could "
            "not undo that. Ask them; if they have left, hand it over on the Admin page."
        )
    corpus.shared, corpus.owner_id = shared, owner_id
    inputs = select(JobInputRow.job_id).filter_by(corpus_id=corpus.id)
    origins = select(JobOriginRow.job_id).filter_by(corpus_id=corpus.id)
    outsiders = select(UserRow.id).where(
        UserRow.id != owner_id if owner_id else UserRow.role != "admin"
    )
    if not shared:
        uses_corpus = JobRow.id.in_(inputs) | JobRow.id.in_(origins)
        cancel_all(session, uses_corpus & JobRow.owner_id.in_(outsiders))
    pause_unmanaged(session)
    return sharing_of(session, corpus)


def may_stop(session: Session, job: JobRow) -> bool:
    """Whether the user may cancel a job or delete its run: it is theirs, or its corpus is."""
    inputs = select(CorpusRow).join(JobInputRow).where(JobInputRow.job_id == job.id)
    return any(access_of(session).manages(row) for row in [job, *session.scalars(inputs)])
