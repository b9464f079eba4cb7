"""The models that Gazelens trained. Each is a folder in models/, whose config.json has a note on
its training, so that it outlives its job and its corpora."""

import json
import re
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.attribution.hub import TRAINING_KEY, is_plain_name, short_name
from gazelens.errors import Forbidden, GazelensError, NotFound
from gazelens.settings import Settings
from gazelens.store.access import access_of
from gazelens.store.accounts import has_accounts
from gazelens.store.schema import CorpusRow, JobInputRow, JobRow, Json


def trained_name(corpus: str, what: str, job_id: str, seed: int | None = None) -> str:
    """Known before the job has run, so that other jobs can be queued for it."""
    slug = re.sub(r"[^A-Za-z0-9]+", "-", corpus).strip("-")[:30] or "own"
    return f"models/{slug}-{what}-{job_id[:8]}" + ("" if seed is None else f"-seed{seed}")


def training_note(settings: Settings, name: str) -> Json | None:
    """None for any other model."""
    if not name.startswith("models/") or not is_plain_name(name):
        return None
    try:
        config = json.loads((settings.models / short_name(name) / "config.json").read_bytes())
        note: Json = {**config[TRAINING_KEY]}
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return note


def _owns(session: Session, note: Json) -> bool:
    access, job = access_of(session), session.get(JobRow, str(note.get("job")))
    owner = job.owner_id if job else note.get("owner")
    return access.is_operator or access.user_id == owner or (access.is_admin and not owner)


def sees_job_of(session: Session, note: Json) -> bool:
    job = select(JobRow.id).where(JobRow.id == str(note.get("job")), access_of(session).jobs())
    return session.scalar(job) is not None


def sees_training(session: Session, note: Json) -> bool:
    """A model is as private as its corpora and as the model that it started from. Once one of the
    corpora is gone, it is its owner's."""
    lineage = [note]
    while base := training_note(session.info["settings"], str(lineage[-1].get("started_from"))):
        if base in lineage:
            break
        lineage.append(base)
    return all(sees_job_of(session, each) or _owns(session, each) for each in lineage)


def corpora_behind(session: Session, model: str, note: Json) -> set[str]:
    """Those that a trained model is as private as."""
    query = select(CorpusRow.name).join(JobInputRow).filter_by(job_id=str(note.get("job")))
    names = set(session.scalars(query))
    if not names and has_accounts(session):
        raise GazelensError(
            f"The corpus of {model} is gone, so the model is private to its owner, and this job's "
            "result would not be. Choose another model."
        )
    return names


def may_delete(session: Session, note: Json) -> bool:
    return access_of(session).is_admin or (access_of(session).works and _owns(session, note))


def trained_models(session: Session) -> dict[str, Json]:
    """The notes of those that the user sees, by name."""
    settings: Settings = session.info["settings"]
    names = sorted(f"models/{path.name}" for path in settings.models.glob("*"))
    notes = {name: note for name in names if (note := training_note(settings, name))}
    return {name: note for name, note in notes.items() if sees_training(session, note)}


def folder_to_delete(session: Session, name: str) -> Path:
    settings: Settings = session.info["settings"]
    note = training_note(settings, name)
    if note is None or not sees_training(session, note):
        raise NotFound(f"There is no trained model {name}. The models page lists them.")
    if not may_delete(session, note):
        raise Forbidden("Only its owner or an admin can delete a model. Ask one of them.")
    return settings.models / short_name(name)
