"""Delete a corpus, an import, a reader, a run or a model.

Each deletion is planned first. The user is told the plan (see `consequences`), and the same plan
is carried out, so the two cannot differ.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from gazelens.errors import Forbidden, NotFound
from gazelens.importing.deriving import Derived, derive
from gazelens.importing.statements import Statement
from gazelens.logs import blank_log_lines
from gazelens.settings import Settings
from gazelens.store.accounts.access import access_of
from gazelens.store.accounts.users import has_accounts
from gazelens.store.corpora.corpus import corpus_row, touch
from gazelens.store.corpora.editing import reader_row, remove_unread_stand_ins
from gazelens.store.corpora.items import ids_by_key
from gazelens.store.corpora.links import links_of
from gazelens.store.deletion.forgetting import forget_in_corpus, forget_in_jobs, shows_readers
from gazelens.store.deletion.leftovers import erase
from gazelens.store.deletion.originals import erase_pending_copies, files_with_readers
from gazelens.store.deletion.traces import Traces
from gazelens.store.imports.datasets import ImportedFile, import_rows
from gazelens.store.imports.imported_maps import imported_runs
from gazelens.store.imports.mappings import forget_mappings
from gazelens.store.imports.rewriting import rewrite_corpus
from gazelens.store.imports.statements import (
    delete_statements_of,
    load_edits,
    load_statements,
    save_settled,
)
from gazelens.store.jobs.queue import IS_PART, PIN
from gazelens.store.locks import lock_queue
from gazelens.store.runs import trained_models
from gazelens.store.runs.trained_models import TrainingNote
from gazelens.store.schema import (
    CorpusRow,
    ImportRow,
    JobInputRow,
    JobOriginRow,
    JobRow,
    ReaderRow,
    ResultInputRow,
    ResultRow,
    RunRow,
    TrialRow,
    UserRow,
)
from gazelens.text.languages import UNDETERMINED


@dataclass
class Plan:
    """All that one deletion removes."""

    corpus: CorpusRow
    readers: list[str]  # the keys of those who vanish from the corpus
    trials: list[str]  # ids
    files: list[ImportedFile]  # entries of imports, whose originals go
    jobs: list[JobRow] = field(default_factory=list)  # with their runs and results; pins too
    models: dict[str, TrainingNote] = field(default_factory=dict)  # their notes by name
    shared_files: list[ImportedFile] = field(default_factory=list)  # that hold other readers too
    traces: Traces | None = None
    derived: Derived | None = None  # what the other imports make
    unsaved: list[Statement] = field(default_factory=list)


def _managed_corpus(session: Session, name: str) -> CorpusRow:
    """A plan tells what others have made, so it is only for those who could carry it out."""
    corpus = corpus_row(session, name)
    access_of(session).require_manager(corpus)
    return corpus


def _jobs_on(session: Session, corpus: CorpusRow) -> list[JobRow]:
    """Everybody's jobs on a corpus, and those that only name it, such as a failed first import."""
    inputs = select(JobInputRow.job_id).filter_by(corpus_id=corpus.id)
    results = select(ResultInputRow.result_id).filter_by(corpus_id=corpus.id)
    linked = select(JobRow).where(JobRow.id.in_(inputs) | JobRow.id.in_(results))
    unlinked = select(JobRow).where(~exists().where(JobInputRow.job_id == JobRow.id), ~IS_PART)
    earlier = session.scalars(unlinked.filter_by(owner_id=corpus.owner_id))
    named = [job for job in earlier if job.parameters.get("corpus") == corpus.name]
    return list(dict.fromkeys([*session.scalars(linked), *named]))


def _kept_files(imports: Iterable[ImportRow]) -> list[ImportedFile]:
    return [file for row in imports for file in row.files if "kept_as" in file]


def _outliving_studies(session: Session, corpus: CorpusRow) -> set[str]:
    """The ids of finished studies that keep their tables without this corpus, their training data.
    A study goes if this corpus is all that keeps it private."""
    studies = select(JobRow.id).filter_by(kind="study", status="done")
    others = exists().where(JobInputRow.job_id == JobRow.id, JobInputRow.corpus_id == CorpusRow.id)
    hidden = others.where(CorpusRow.id != corpus.id, ~CorpusRow.shared)
    compared = select(ResultInputRow.result_id).filter_by(corpus_id=corpus.id)
    studies = studies.where(JobRow.id.not_in(compared))
    return set(session.scalars(studies if corpus.shared else studies.where(hidden)))


def _sees(session: Session, user_id: str | None, corpus: CorpusRow) -> bool:
    if corpus.shared or corpus.owner_id == user_id:
        return True
    user = session.get(UserRow, user_id) if user_id else None
    return corpus.owner_id is None and user is not None and user.role == "admin"


def _hidden_by(session: Session, corpus: CorpusRow) -> Sequence[JobRow]:
    """The jobs of its models on corpora that others see. Left behind, they would show its name."""
    if corpus.shared or not has_accounts(session):
        return []
    from_it = select(JobOriginRow.job_id).filter_by(corpus_id=corpus.id)
    inputs = exists().where(JobInputRow.job_id == JobRow.id, JobInputRow.corpus_id == CorpusRow.id)
    as_private = inputs.where(~CorpusRow.shared, CorpusRow.owner_id == corpus.owner_id)
    return session.scalars(select(JobRow).where(JobRow.id.in_(from_it), ~as_private)).all()


def plan_corpus(session: Session, name: str) -> Plan:
    """Plan the deletion of a corpus. A model outlives it, unless the model would thereby return to
    someone who had lost sight of it."""
    corpus = _managed_corpus(session, name)
    readers = session.scalars(select(ReaderRow.key).filter_by(corpus_id=corpus.id))
    trials = session.scalars(select(TrialRow.id).join(ReaderRow).filter_by(corpus_id=corpus.id))
    staying = _outliving_studies(session, corpus)
    models = {
        model: note
        for model, note in trained_models.models_from(session, corpus.id).items()
        if not _sees(session, trained_models.owner_of(session, note), corpus)
    }
    jobs = [job for job in _jobs_on(session, corpus) if job.id not in staying]
    jobs += [
        job for job in _hidden_by(session, corpus) if job not in jobs and job.id not in staying
    ]
    files = _kept_files(import_rows(session, corpus.id))
    return Plan(corpus, list(readers), list(trials), files, jobs, models)


def delete_corpus(session: Session, name: str) -> None:
    """Delete a corpus with its files and work. A running job finds itself gone at its next
    write."""
    plan, settings = plan_corpus(session, name), _settings(session)
    forget_mappings(session, imports := import_rows(session, plan.corpus.id))
    folders = [row.id for row in imports]
    folders += [link.id for link in links_of(session, plan.corpus.id)]
    erase(session, [settings.originals / folder for folder in folders])
    _delete_work(session, plan)
    session.execute(delete(CorpusRow).where(CorpusRow.id == plan.corpus.id))


def _add_work_showing_readers(session: Session, plan: Plan, file_names: Collection[str]) -> Plan:
    """Add the jobs, pins and models that show or list the plan's readers or trials."""
    traces = Traces(session, plan.corpus, plan.readers, plan.trials, file_names)
    others = [job for job in _jobs_on(session, plan.corpus) if job not in plan.jobs]
    showing = [job for job in others if shows_readers(session, job, traces)]
    traces.ids |= {job.id for job in showing}  # so that the pins of their pages go too
    pins = [job for job in others if job.kind == PIN and job not in showing]
    plan.jobs += showing + [pin for pin in pins if shows_readers(session, pin, traces)]
    for model, note in trained_models.models_from(session, plan.corpus.id).items():
        preference = note.get("preference")
        ranking = str(preference.get("ranking", "")) if preference else ""  # CRITERION:READER
        if ranking.partition(":")[2] in traces.keys:
            plan.models[model] = note
    plan.traces = traces
    return plan


def plan_import(session: Session, name: str, import_id: str) -> Plan:
    """Plan the deletion of an import, and of all that the other imports do not give."""
    corpus = _managed_corpus(session, name)
    row = session.get(ImportRow, import_id)
    if row is None or row.corpus_id != corpus.id:
        raise NotFound(f"This corpus has no import {import_id!r}.")
    loaded, edits = load_statements(session, corpus.id), load_edits(session, corpus)
    remaining = [statement for statement in loaded.statements if statement.import_id != import_id]
    derived = derive(remaining, edits)
    staying = {stored.id for derived_trial in derived.trials for stored in derived_trial.stored}
    readers = ids_by_key(session, ReaderRow, corpus.id).keys()
    runs = imported_runs(session, corpus.id)
    run_ids = [run.id for run in runs if run.provenance["import"] == import_id]
    plan = Plan(
        corpus,
        readers=sorted(readers - {derived_trial.trial.reader for derived_trial in derived.trials}),
        trials=[trial.id for trial in edits.trials if trial.id not in staying],
        files=_kept_files([row]),
        jobs=list(session.scalars(select(JobRow).where(JobRow.id.in_([*run_ids, import_id])))),
        derived=derived,
        unsaved=loaded.unsaved,
    )
    return _add_work_showing_readers(session, plan, ())


def delete_import(session: Session, name: str, import_id: str) -> None:
    """Delete an import, and derive its corpus anew from the others."""
    plan = plan_import(session, name, import_id)
    assert plan.derived is not None
    erase(session, [_settings(session).originals / import_id])
    forget_mappings(session, [session.get_one(ImportRow, import_id)])
    save_settled(
        session, [statement for statement in plan.unsaved if statement.import_id != import_id]
    )
    _delete_work(session, plan)
    rewrite_corpus(session, plan.corpus, plan.derived)
    session.execute(delete(ImportRow).where(ImportRow.id == import_id))
    if not any(len(item.text) for item in plan.derived.items) and not plan.derived.word_tables:
        plan.corpus.about = {**plan.corpus.about, "language": UNDETERMINED}
    _forget(session, plan)


def plan_reader(session: Session, name: str, key: str, with_shared_files: bool = False) -> Plan:
    """Plan the deletion of a reader. Files that hold other readers too go only if
    `with_shared_files`."""
    corpus = _managed_corpus(session, name)
    reader = reader_row(session, corpus.id, key)
    trials = session.scalars(select(TrialRow.id).filter_by(reader_id=reader.id))
    plan = Plan(corpus, [key], list(trials), [])
    exclusive_files = []
    for row in import_rows(session, corpus.id):
        for file, readers in files_with_readers(_kept_files([row])):
            if readers == {key}:
                exclusive_files.append(file["name"])
            if readers == {key} or (with_shared_files and key in readers):
                plan.files.append(file)
            elif key in readers:
                plan.shared_files.append(file)
    return _add_work_showing_readers(session, plan, exclusive_files)


def _without_reader(key: str, file: ImportedFile, plan: Plan) -> ImportedFile:
    """An import's entry without this reader. A file that still holds their data keeps its name, by
    which the user can find it."""
    assert plan.traces
    if "kept_as" not in file:  # one of the catalogue's
        return file
    name = file["name"] if file in plan.shared_files else plan.traces.blank(file["name"])
    readers = [reader for reader in file.get("readers", []) if reader != key]
    return {**file, "name": name, "readers": readers}


def delete_reader(session: Session, name: str, key: str, with_shared_files: bool = False) -> Plan:
    """Delete a reader's data, and their name wherever it is stored. Returns the plan that it
    followed."""
    plan = plan_reader(session, name, key, with_shared_files)
    for row in import_rows(session, plan.corpus.id):
        row.files = files = [
            _without_reader(key, file, plan) for file in row.files if file not in plan.files
        ]
        # Also what no entry lists: a recording whose server was killed before it committed.
        listed = {file.get("kept_as") for file in files}
        present = (_settings(session).originals / row.id).glob("*")
        erase(session, [path for path in present if path.name not in listed])
    delete_statements_of(session, plan.corpus.id, key)
    session.execute(delete(ReaderRow).filter_by(corpus_id=plan.corpus.id, key=key))
    remove_unread_stand_ins(session, plan.corpus.id)
    _delete_work(session, plan)
    _forget(session, plan)
    return plan


def _forget(session: Session, plan: Plan) -> None:
    assert plan.traces
    forget_in_jobs(session, _jobs_on(session, plan.corpus), plan.traces)
    forget_in_corpus(session, plan.corpus.id, plan.traces)
    touch(session, plan.corpus.id)


def _delete_work(session: Session, plan: Plan) -> None:
    settings, job_ids = _settings(session), {job.id for job in plan.jobs}
    for job in plan.jobs:
        if job.kind == "import":  # one that never ended may have left files
            erase(session, [settings.originals / job.id])
            if upload := job.parameters.get("upload"):
                erase(session, [settings.uploads / upload])
    erase_pending_copies(session, plan.files)
    erase(session, [trained_models.folder_of(settings, model) for model in plan.models])
    delete_jobs(session, job_ids)
    blank_log_lines(settings, lambda entry: entry.get("job") in job_ids)


def run_to_delete(session: Session, name: str, run_id: str) -> RunRow:
    """The run, if the user owns it or its corpus; raises NotFound or Forbidden otherwise."""
    corpus, access = corpus_row(session, name, changing=False), access_of(session)
    query = select(RunRow).filter_by(id=run_id, corpus_id=corpus.id).where(access.runs())
    if (run := session.scalar(query)) is None:
        raise NotFound(f"This corpus has no run {run_id!r}.")
    if not access.manages(corpus):
        access.require_manager(session.get(JobRow, run_id) or corpus)
    return run


def delete_run(session: Session, name: str, run_id: str) -> None:
    """Delete a run with its job and result. The corpus's data is unchanged, so its revision
    stays."""
    delete_jobs(session, [run_to_delete(session, name, run_id).id])


def model_to_delete(session: Session, name: str) -> TrainingNote:
    """A model's note, if the user may delete the model; raises NotFound or Forbidden otherwise."""
    note = trained_models.training_note(_settings(session), name)
    if note is None or not trained_models.sees_training(session, note):
        raise NotFound(f"There is no trained model {name}. The models page lists them.")
    if not trained_models.may_delete(session, note):
        raise Forbidden(
            "Only its owner, the owner of its data or an admin can delete a model. Ask one of them."
        )
    return note


def delete_model(session: Session, name: str) -> None:
    """Delete a trained model's folder. Its runs and results stay."""
    model_to_delete(session, name)
    erase(session, [trained_models.folder_of(_settings(session), name)])


def delete_jobs(session: Session, job_ids: Iterable[str]) -> None:
    """Delete jobs with their runs and results. The models that they trained stay as private as they
    were."""
    lock_queue(session)
    settings = _settings(session)
    trainings = {note.get("job") for note in trained_models.all_notes(settings).values()}
    scratch: list[Path] = []
    for job_id in job_ids:
        if job_id in trainings:
            inputs = session.scalars(select(JobInputRow.corpus_id).filter_by(job_id=job_id))
            trained_models.add_origins(session, job_id, inputs.all())
        else:
            session.execute(delete(JobOriginRow).filter_by(job_id=job_id))
        # A study's jobs on other corpora stay.
        children = update(JobRow).where(JobRow.parent_id == job_id, ~IS_PART)
        session.execute(children.values(parent_id=None))
        for table in (RunRow, ResultRow, JobRow):
            session.execute(delete(table).filter_by(id=job_id))
        if (settings.training / job_id).is_dir():
            scratch.append(settings.training / job_id)
    erase(session, scratch)


def _settings(session: Session) -> Settings:
    settings: Settings = session.info["settings"]
    return settings
