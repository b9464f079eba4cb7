"""The models that Gazelens trained. Each is a folder in models/, whose config.json has a note on
its training, so that it outlives its job and its corpora."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Select, select, update
from sqlalchemy.orm import Session

from gazelens.attribution.models.hub import TRAINING_KEY, is_plain_name, short_name
from gazelens.errors import GazelensError
from gazelens.settings import Settings
from gazelens.store.accounts.access import access_of
from gazelens.store.accounts.users import has_accounts
from gazelens.store.schema import ID, CorpusRow, JobInputRow, JobOriginRow, JobRow
from gazelens.tables import Json

# Beside the note once the model is handed over. Changing the note would change its revision.
OWNER_FILE = "owner"
_MODEL = re.compile(r"models/[\w.-]*\w")
_TRAINED_ENDING = re.compile(r"-[0-9a-f]{8}(-seed\d+)?$")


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
    with suppress(OSError, ValueError):
        note["owner"] = (folder_of(settings, name) / OWNER_FILE).read_text("ascii")
    return note


def folder_of(settings: Settings, name: str) -> Path:
    return settings.models / short_name(name)


def all_notes(settings: Settings) -> dict[str, Json]:
    """Everybody's, by the model's name."""
    names = sorted(f"models/{path.name}" for path in settings.models.glob("*"))
    return {name: note for name in names if (note := training_note(settings, name))}


def owner_of(session: Session, note: Json) -> str | None:
    job = session.get(JobRow, str(note.get("job")))
    return job.owner_id if job else note.get("owner")


def set_owner(session: Session, name: str, owner_id: str) -> None:
    settings: Settings = session.info["settings"]
    note = training_note(settings, name) or {}
    session.execute(update(JobRow).filter_by(id=str(note.get("job"))).values(owner_id=owner_id))
    (folder_of(settings, name) / OWNER_FILE).write_text(owner_id, "ascii")


def _owns(session: Session, note: Json) -> bool:
    access, owner = access_of(session), owner_of(session, note)
    return access.is_operator or access.user_id == owner or (access.is_admin and not owner)


def sees_job_of(session: Session, note: Json) -> bool:
    job = select(JobRow.id).where(JobRow.id == str(note.get("job")), access_of(session).jobs())
    return session.scalar(job) is not None


def _lineage(session: Session, note: Json) -> list[Json]:
    """The note, and those of the models that it started from."""
    lineage = [note]
    while base := training_note(session.info["settings"], str(lineage[-1].get("started_from"))):
        if base in lineage:
            break
        lineage.append(base)
    return lineage


def _learned_from(session: Session, note: Json) -> Select[CorpusRow]:
    """The corpora that are still here, among all that went into a model."""
    lineage = _lineage(session, note)
    jobs = [str(each.get("job")) for each in lineage]
    named = [str(each.get(key)) for each in lineage for key in ("corpus_id", "trained_on")]
    inputs = select(JobInputRow.corpus_id).where(JobInputRow.job_id.in_(jobs))
    origins = select(JobOriginRow.corpus_id).where(JobOriginRow.job_id.in_(jobs))
    corpus_id = CorpusRow.id
    return select(CorpusRow).where(
        corpus_id.in_(named) | corpus_id.in_(inputs) | corpus_id.in_(origins)
    )


def sees_training(session: Session, note: Json) -> bool:
    """A model is as private as its corpora and as the model that it started from, even to whoever
    trained it. Once one of the corpora is deleted, it is besides its owner's alone."""
    if session.scalar(_learned_from(session, note).where(~access_of(session).corpora()).limit(1)):
        return False
    return all(sees_job_of(session, n) or _owns(session, n) for n in _lineage(session, note))


def models_from(session: Session, corpus_id: str) -> dict[str, Json]:
    """Everybody's that this corpus went into."""
    return {
        name: note
        for name, note in all_notes(session.info["settings"]).items()
        if session.scalar(_learned_from(session, note).filter_by(id=corpus_id))
    }


def models_named_in(value: object) -> set[str]:
    return set(_MODEL.findall(json.dumps(value, default=str)))


def add_origins(session: Session, job_id: str, corpus_ids: Iterable[str]) -> None:
    for corpus_id in corpus_ids:
        session.merge(JobOriginRow(job_id=job_id, corpus_id=corpus_id))


def inherit_privacy(session: Session, job_id: str, value: object) -> None:
    """A job becomes as private as the trained models, and their runs, that `value` names."""
    found = set()
    for name in models_named_in(value):
        if note := training_note(session.info["settings"], name):
            found |= {corpus.id for corpus in session.scalars(_learned_from(session, note))}
    ids = set(ID.findall(json.dumps(value, default=str)))
    origins = session.execute(select(JobOriginRow.job_id, JobOriginRow.corpus_id)) if ids else ()
    found |= {corpus_id for other, corpus_id in origins if other in ids}
    add_origins(session, job_id, found)


def shown_name(session: Session, folder_name: str) -> str:
    """Of a model that a worker has loaded. A trained one's name holds that of its corpus."""
    note = training_note(session.info["settings"], f"models/{folder_name}")
    if note:
        is_seen = sees_training(session, note)
    else:  # it may have been deleted since
        is_seen = access_of(session).is_operator or not _TRAINED_ENDING.search(folder_name)
    return folder_name if is_seen else "a private model"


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
    access = access_of(session)
    if access.is_admin or (access.works and _owns(session, note)):
        return True
    return any(map(access.manages, session.scalars(_learned_from(session, note))))


def trained_models(session: Session) -> dict[str, Json]:
    """The notes of those that the user sees, by name."""
    notes = all_notes(session.info["settings"])
    return {name: note for name, note in notes.items() if sees_training(session, note)}
