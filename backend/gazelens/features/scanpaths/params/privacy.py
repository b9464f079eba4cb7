"""Whose a corpus of simulated readers is. It copies texts, and it imitates people's gaze."""

from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.catalogue.entries import CATALOGUE
from gazelens.errors import Forbidden
from gazelens.store.accounts.access import access_of
from gazelens.store.imports.datasets import import_rows
from gazelens.store.runs.trained_models import training_note
from gazelens.store.schema import CorpusRow, JobInputRow
from gazelens.tables import Json


def _is_open(session: Session, corpus: CorpusRow) -> bool:
    """Shared, and no member's own data: they could take that back, and a copy would stay."""
    about = (corpus.about["title"], corpus.about["credit"])
    listed = any((e.about.title, e.about.credit) == about for e in CATALOGUE.values())
    published = listed and len(import_rows(session, corpus.id)) == 1
    return corpus.shared and (published or corpus.owner_id is None)


def _keepers(session: Session, source: CorpusRow, note: Json | None) -> Iterator[str | None]:
    """The owners of whatever is not open, among the source and all that the model learned from."""
    corpora, seen = [source], []
    while note is not None and note not in seen:
        seen.append(note)
        inputs = select(CorpusRow).join(JobInputRow).filter_by(job_id=str(note.get("job")))
        if learned := session.scalars(inputs).all():
            corpora += learned
        else:  # its corpora are gone, which leaves it to its owner
            yield note.get("owner")
        note = training_note(session.info["settings"], str(note.get("started_from")))
    yield from (corpus.owner_id for corpus in corpora if not _is_open(session, corpus))


def owner_of_copy(session: Session, source: CorpusRow, note: Json) -> str | None:
    """The copy starts private, with the one person who decides about all that went into it."""
    access, keepers = access_of(session), set(_keepers(session, source, note))
    if access.is_operator and len(keepers) <= 1:
        return next(iter(keepers), None)
    own = {access.user_id, None} if access.is_admin else {access.user_id}
    if not access.is_operator and keepers <= own:
        return access.user_id
    raise Forbidden(
        f"{source.name} or the data that the model learned from belongs to someone else, and a "
        "copy would be out of their hands. Ask them to simulate the readers and share the result."
    )
