"""The models that Gazelens trained. Each is a folder in models/, whose config.json has a note on
its training, so that it outlives its job and its corpora."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import cast

from sqlalchemy import Select, select, update
from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from gazelens.attribution.models.hub import TRAINING_KEY, is_plain_name, short_name
from gazelens.errors import GazelensError
from gazelens.settings import Settings
from gazelens.store.accounts.access import access_of
from gazelens.store.accounts.users import has_accounts
from gazelens.store.schema import ID, CorpusRow, JobInputRow, JobOriginRow, JobRow
from gazelens.tables import Json, Statistic

# Beside the note once the model is handed over. Changing the note would change its revision.
OWNER_FILE = "owner"
_MODEL = re.compile(r"models/[\w.-]*\w")
_TRAINED_ENDING = re.compile(r"-[0-9a-f]{8}(-seed\d+)?$")


class PreferenceNote(TypedDict):
    """How a model was tuned on preference pairs."""

    ranking: str  # such as CRITERION:READER
    title: str
    fine_tuned: str  # the name of the model that was only fine-tuned
    recipe: Json


class TrainingNote(TypedDict, total=False):
    """The note on a model's training. Each kind of training writes some of these keys, and may add
    its plan and its results under others."""

    model: str
    family: str  # a title that the models of one training share
    task: str
    architecture: str
    language: str
    preset: str
    seed: int
    job: str  # the id of its training
    owner: str | None  # a user's id
    run_with: str  # the kind of job that runs it, if it is no model to explain
    started_from: str
    started_from_revision: str
    digest: str  # of its training data
    corpus_id: str  # a corpus whose texts were held out of its training, wholly or in part
    corpus_revision: int
    removed: int  # examples that were held out for that
    held_out_items: list[str]  # whose gaze did not guide it
    trained_on: str  # the id of a corpus that it learned from
    met: list[str]  # marks of the texts that a scanpath model was trained or validated on
    caution: str  # only if gaze guided it
    preference: PreferenceNote
    metric: str
    score: Statistic
    score_low: Statistic
    score_high: Statistic
    exact_match: Statistic
    baseline: Statistic
    baseline_name: str
    beats_baseline: bool


def trained_name(corpus: str, kind: str, job_id: str, seed: int | None = None) -> str:
    """A trained model's name. It is known before the job has run, so that other jobs can be queued
    for the model."""
    slug = re.sub(r"[^A-Za-z0-9]+", "-", corpus).strip("-")[:30] or "own"
    return f"models/{slug}-{kind}-{job_id[:8]}" + ("" if seed is None else f"-seed{seed}")


def training_note(settings: Settings, name: str) -> TrainingNote | None:
    """The note of a model that Gazelens trained, whoever may see it; None for any other model."""
    if not name.startswith("models/") or not is_plain_name(name):
        return None
    try:
        config = json.loads((settings.models / short_name(name) / "config.json").read_bytes())
        note = cast(TrainingNote, {**config[TRAINING_KEY]})
    except (OSError, ValueError, KeyError, TypeError):
        return None
    with suppress(OSError, ValueError):
        note["owner"] = (folder_of(settings, name) / OWNER_FILE).read_text("ascii")
    return note


def folder_of(settings: Settings, name: str) -> Path:
    """The folder of the model named models/NAME."""
    return settings.models / short_name(name)


def all_notes(settings: Settings) -> dict[str, TrainingNote]:
    """The notes of all trained models by name, whoever may see them."""
    names = sorted(f"models/{path.name}" for path in settings.models.glob("*"))
    return {name: note for name in names if (note := training_note(settings, name))}


def owner_of(session: Session, note: TrainingNote) -> str | None:
    """The id of a model's owner: its job's, or the note's once the job is deleted."""
    job = session.get(JobRow, str(note.get("job")))
    return job.owner_id if job else note.get("owner")


def set_owner(session: Session, name: str, owner_id: str) -> None:
    """Give a trained model, and the job that trained it, to another user."""
    settings: Settings = session.info["settings"]
    note = training_note(settings, name) or {}
    session.execute(update(JobRow).filter_by(id=str(note.get("job"))).values(owner_id=owner_id))
    (folder_of(settings, name) / OWNER_FILE).write_text(owner_id, "ascii")


def _owns(session: Session, note: TrainingNote) -> bool:
    access, owner = access_of(session), owner_of(session, note)
    return access.is_operator or access.user_id == owner or (access.is_admin and not owner)


def sees_job_of(session: Session, note: TrainingNote) -> bool:
    """Whether the job that trained a model still exists, and the user sees it."""
    job = select(JobRow.id).where(JobRow.id == str(note.get("job")), access_of(session).jobs())
    return session.scalar(job) is not None


def _lineage(session: Session, note: TrainingNote) -> list[TrainingNote]:
    """The note, and those of the models that it started from."""
    lineage = [note]
    while base := training_note(session.info["settings"], str(lineage[-1].get("started_from"))):
        if base in lineage:
            break
        lineage.append(base)
    return lineage


def _learned_from(session: Session, note: TrainingNote) -> Select[CorpusRow]:
    """The corpora that are still here, among all that went into a model."""
    lineage = _lineage(session, note)
    jobs = [str(ancestor.get("job")) for ancestor in lineage]
    named = [str(ancestor.get(key)) for ancestor in lineage for key in ("corpus_id", "trained_on")]
    inputs = select(JobInputRow.corpus_id).where(JobInputRow.job_id.in_(jobs))
    origins = select(JobOriginRow.corpus_id).where(JobOriginRow.job_id.in_(jobs))
    corpus_id = CorpusRow.id
    return select(CorpusRow).where(
        corpus_id.in_(named) | corpus_id.in_(inputs) | corpus_id.in_(origins)
    )


def sees_training(session: Session, note: TrainingNote) -> bool:
    """Whether the user sees a trained model.

    It is as private as its corpora and as the model that it started from, even to whoever trained
    it. Once one of the corpora is deleted, only its owner can see it.
    """
    if session.scalar(_learned_from(session, note).where(~access_of(session).corpora()).limit(1)):
        return False
    return all(
        sees_job_of(session, ancestor) or _owns(session, ancestor)
        for ancestor in _lineage(session, note)
    )


def models_from(session: Session, corpus_id: str) -> dict[str, TrainingNote]:
    """The notes of all models that this corpus went into, by name, whoever may see them."""
    return {
        name: note
        for name, note in all_notes(session.info["settings"]).items()
        if session.scalar(_learned_from(session, note).filter_by(id=corpus_id))
    }


def models_named_in(value: object) -> set[str]:
    """Every name of the form models/NAME anywhere in a JSON value."""
    return set(_MODEL.findall(json.dumps(value, default=str)))


def add_origins(session: Session, job_id: str, corpus_ids: Iterable[str]) -> None:
    """Record that a job's models learned from these corpora, which makes it as private as they
    are."""
    for corpus_id in corpus_ids:
        session.merge(JobOriginRow(job_id=job_id, corpus_id=corpus_id))


def inherit_privacy(session: Session, job_id: str, value: object) -> None:
    """A job becomes as private as the trained models, and their runs, that `value` names."""
    corpus_ids = set()
    for name in models_named_in(value):
        if note := training_note(session.info["settings"], name):
            corpus_ids |= {corpus.id for corpus in session.scalars(_learned_from(session, note))}
    ids = set(ID.findall(json.dumps(value, default=str)))
    origins = session.execute(select(JobOriginRow.job_id, JobOriginRow.corpus_id)) if ids else ()
    corpus_ids |= {corpus_id for origin_job_id, corpus_id in origins if origin_job_id in ids}
    add_origins(session, job_id, corpus_ids)


def shown_name(session: Session, folder_name: str) -> str:
    """What to show the user of a model that a worker has loaded. A trained model's name gives away
    that of its corpus."""
    note = training_note(session.info["settings"], f"models/{folder_name}")
    if note:
        is_seen = sees_training(session, note)
    else:  # it may have been deleted since
        is_seen = access_of(session).is_operator or not _TRAINED_ENDING.search(folder_name)
    return folder_name if is_seen else "a private model"


def corpora_behind(session: Session, model: str, note: TrainingNote) -> set[str]:
    """The names of the corpora that a trained model is as private as. On a server with accounts, it
    raises if they are all gone."""
    query = select(CorpusRow.name).join(JobInputRow).filter_by(job_id=str(note.get("job")))
    names = set(session.scalars(query))
    if not names and has_accounts(session):
        raise GazelensError(
            f"The corpus of {model} is gone, so the model is private to its owner, and this job's "
            "result would not be. Choose another model."
        )
    return names


def may_delete(session: Session, note: TrainingNote) -> bool:
    """Whether the user may delete a model: as an admin, as its owner, or as the owner of its
    data."""
    access = access_of(session)
    if access.is_admin or (access.may_run_jobs and _owns(session, note)):
        return True
    return any(map(access.manages, session.scalars(_learned_from(session, note))))


def trained_models(session: Session) -> dict[str, TrainingNote]:
    """The notes of the trained models that the user sees, by name."""
    notes = all_notes(session.info["settings"])
    return {name: note for name, note in notes.items() if sees_training(session, note)}
