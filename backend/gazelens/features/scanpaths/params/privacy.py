"""Who owns a corpus of simulated readers, which copies texts and imitates people's gaze."""

from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.catalogue.entries import CATALOGUE
from gazelens.errors import Forbidden
from gazelens.store.accounts.access import access_of
from gazelens.store.imports.datasets import import_rows
from gazelens.store.runs.trained_models import TrainingNote, training_note
from gazelens.store.schema import CorpusRow, JobInputRow


def owner_of_copy(session: Session, source: CorpusRow, note: TrainingNote) -> str | None:
    """The id of the one user who decides about the `source` and all the model's training data.

    The copy starts private to them; None is no owner. It raises if that is another user than the
    one who asks, or if there are several.
    """
    access, owners = access_of(session), set(_deciding_owners(session, source, note))
    if access.is_operator:
        if len(owners) <= 1:
            return next(iter(owners), None)
    else:
        acts_for = {access.user_id, None} if access.is_admin else {access.user_id}
        if owners <= acts_for:
            return access.user_id
    raise Forbidden(
        f"{source.name} or the data that the model learned from belongs to someone else, and a "
        "copy would be out of their hands. Ask them to simulate the readers and share the result."
    )


def _deciding_owners(
    session: Session, source: CorpusRow, note: TrainingNote | None
) -> Iterator[str | None]:
    """The owners of whatever is not open, among the source and all that the model learned from."""
    corpora, visited = [source], []
    while note is not None and note not in visited:
        visited.append(note)
        inputs = select(CorpusRow).join(JobInputRow).filter_by(job_id=str(note.get("job")))
        if training_corpora := session.scalars(inputs).all():
            corpora += training_corpora
        else:  # its corpora are gone, which leaves the model to its owner
            yield note.get("owner")
        note = training_note(session.info["settings"], str(note.get("started_from")))
    yield from (corpus.owner_id for corpus in corpora if not _is_open(session, corpus))


def _is_open(session: Session, corpus: CorpusRow) -> bool:
    """Shared, and no member's own data: they could take that back, and a copy would stay."""
    about = (corpus.about["title"], corpus.about["credit"])
    is_listed = any(
        (entry.about.title, entry.about.credit) == about for entry in CATALOGUE.values()
    )
    is_published = is_listed and len(import_rows(session, corpus.id)) == 1
    return corpus.shared and (is_published or corpus.owner_id is None)
