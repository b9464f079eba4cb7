"""Import the user's files into a new or an existing corpus: wholly, or not at all."""

import hashlib
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NotRequired, cast

from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from gazelens.catalogue.entries import About
from gazelens.errors import GazelensError
from gazelens.features.upload.params import Import
from gazelens.features.upload.view.import_steps import (
    is_repeat,
    load_existing,
    read_given,
    remembered_hints,
)
from gazelens.formats.reading import GivenFile, ReadFile, corrected_tables
from gazelens.importing.assembly import assemble
from gazelens.importing.preparing import prepare
from gazelens.importing.summary import describe_import
from gazelens.jobs.context import Context, Stopped
from gazelens.scratch import scratch_folder
from gazelens.store.corpora.corpus import find_corpus, require_free_name
from gazelens.store.corpora.editing import change_about
from gazelens.store.imports.datasets import ImportedFile, import_rows, new_corpus
from gazelens.store.imports.mappings import remember_mappings
from gazelens.store.imports.reports import (
    ImportCounts,
    ImportNote,
    ImportReport,
    MisalignedItem,
    SuspectTrial,
    report_on,
)
from gazelens.store.imports.rewriting import rewrite_corpus
from gazelens.store.imports.statements import digest_of_files, save_files, save_settled
from gazelens.store.jobs.queue import add_inputs
from gazelens.store.jobs.results import Result
from gazelens.store.schema import CorpusRow, ImportRow, JobInputRow, JobRow
from gazelens.tables import Json, WarningRow
from gazelens.text.languages import UNDETERMINED
from gazelens.wording import count


class ImportedMapRow(TypedDict):
    """A saliency map that the files hold, whether or not the corpus had it already."""

    map: str
    digest: str


class ImportTables(TypedDict):
    """An import's report, as tables."""

    summary: list[ImportCounts]  # one row
    warnings: list[WarningRow]
    notes: list[ImportNote]
    suspect_trials: list[SuspectTrial]
    misalignments: list[MisalignedItem]
    maps: NotRequired[list[ImportedMapRow]]


def import_files(parameters: Import, context: Context) -> Result[ImportTables]:
    """Read the files, put their gaze on words, and store it all in one transaction."""
    store = context.store
    with store.read() as session:
        remembered = {} if parameters.from_frame else remembered_hints(session)
        if stored := session.get(ImportRow, context.job.id):  # restarted after it had stored
            return _result(cast(ImportReport, stored.report), {}, {})
    parameters.files = parameters.locate_files(store.settings)
    files = read_given(
        parameters.files,
        parameters.settings,
        remembered,
        lambda share, name: context.advance(0.5 * share, f"Reading {name}"),
    )
    _require_readable(files)
    # The copies wait in a scratch folder, so that a killed job leaves none among the originals.
    with scratch_folder(store.settings.home) as copies:
        while (result := _try_to_store(parameters, files, copies, context)) is None:
            context.say("The corpus changed meanwhile; matching again")
    if parameters.upload:
        shutil.rmtree(store.settings.uploads / parameters.upload, ignore_errors=True)
    return result


def _require_readable(files: Sequence[ReadFile]) -> None:
    errors = [file.error for file in files if file.error]
    if not errors:
        return
    message = str(errors[0])
    if len(errors) > 1:
        message += f" ({count(len(errors) - 1, 'more file')} cannot be read either.)"
    raise GazelensError(f"{message} Nothing was imported.")


def _try_to_store(
    parameters: Import, files: Sequence[ReadFile], copies: Path, context: Context
) -> Result[ImportTables] | None:
    """Match the files to the corpus without a lock, then store them.

    Gives None, and stores nothing, if the corpus changed in between.
    """
    prepared = prepare(files, parameters.settings, context.job.id)
    with context.store.read() as session:
        corpus = _target_corpus(session, parameters.corpus, context.job)
        state_before = _corpus_state(session, corpus)
        existing = load_existing(session, corpus, prepared)
    assembly = assemble(
        prepared,
        existing,
        lambda share: context.advance(0.5 + 0.4 * share, "Putting gaze on words"),
    )
    report = report_on(assembly.dataset)
    if assembly.questions:
        raise GazelensError(f"{' '.join(assembly.questions.values())} Nothing was imported.")
    if corpus and is_repeat(prepared, existing, assembly):
        return _result(report, {corpus.id: corpus.revision}, assembly.maps)
    if not assembly.gives_anything:
        reason = report["warnings"][0] if report["warnings"] else "They hold no trial and no text."
        raise GazelensError(f"Nothing in {parameters.files[0].name} can be imported. {reason}")

    context.say("Storing")
    row = ImportRow(
        id=context.job.id,
        files=_keep_originals(parameters.files, prepared.readers, copies),
        settings=parameters.settings.model_dump(mode="json", exclude_defaults=True),
        report=report,
        digest=digest_of_files(prepared.statements),
    )
    language = assembly.language.code
    with context.write() as session:
        corpus = _target_corpus(session, parameters.corpus, context.job)
        if _corpus_state(session, corpus) != state_before:
            return None
        if corpus is None:
            about = About(parameters.corpus, language=language)
            corpus = new_corpus(session, parameters.corpus, about)
        elif corpus.about["language"] != language:  # its first words have come
            change_about(session, corpus, {"language": language})
        row.corpus_id = corpus.id
        session.add(row)
        add_inputs(session, context.job.id, [corpus.id])
        remember_mappings(session, row, {} if parameters.from_frame else _corrections(files))
        session.flush()
        save_settled(session, existing.unsaved)
        save_files(session, prepared.statements)
        rewrite_corpus(session, corpus, assembly.derived)
        if not context.is_held(session):  # after this check, the lease holds until the commit
            raise Stopped
        _replace_folder(context.store.settings.originals / row.id, copies)
        result = _result(report, {corpus.id: corpus.revision}, assembly.maps)
    if language in (existing.language, UNDETERMINED):
        return result
    message = f"{result.message}; language {language}, {assembly.language.origin}"
    return replace(result, message=message)


def _target_corpus(session: Session, name: str, job: JobRow) -> CorpusRow | None:
    """The corpus to import into, or None for a new one.

    What was meant as a new corpus never joins one that somebody else has made since.
    """
    corpus = find_corpus(session, name)
    is_intended = corpus is not None and (
        corpus.owner_id == job.owner_id or session.get(JobInputRow, (job.id, corpus.id)) is not None
    )
    if not is_intended:
        require_free_name(session, name)
    return corpus


def _corpus_state(session: Session, corpus: CorpusRow | None) -> tuple[str, int, list[str]] | None:
    """Its id, revision and imports. An import that changes no data leaves the revision as it is."""
    if corpus is None:
        return None
    return corpus.id, corpus.revision, [row.id for row in import_rows(session, corpus.id)]


def _corrections(files: Sequence[ReadFile]) -> dict[str, Json]:
    """The user's corrections to tables, by the signature of their header, as they are stored."""
    corrected = corrected_tables(files)
    return {key: hints.model_dump(exclude_defaults=True) for key, hints in corrected.items()}


def _keep_originals(
    files: Sequence[GivenFile], readers_by_file: Mapping[int, set[str]], folder: Path
) -> list[ImportedFile]:
    """Copy each file into the folder, under its number, and describe the copies."""
    folder.mkdir(parents=True, exist_ok=True)
    originals: list[ImportedFile] = []
    for number, file in enumerate(files):
        path = folder / str(number)
        shutil.copyfile(file.path, path)
        with path.open("rb") as copy:
            sha256 = hashlib.file_digest(copy, "sha256").hexdigest()
        readers = sorted(readers_by_file.get(number, ()))
        originals.append(
            {"name": file.name, "sha256": sha256, "kept_as": path.name, "readers": readers}
        )
    return originals


def _replace_folder(folder: Path, replacement: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.parent.mkdir(exist_ok=True)
    shutil.move(replacement, folder)


def _result(
    report: ImportReport, inputs: Mapping[str, int], map_digests: Mapping[str, str]
) -> Result[ImportTables]:
    tables: ImportTables = {
        "summary": [report["counts"]],
        "warnings": [{"warning": warning} for warning in report["warnings"]],
        "notes": report["notes"],
        "suspect_trials": report["suspect_trials"],
        "misalignments": report["misalignments"],
    }
    if map_digests:
        tables["maps"] = [{"map": name, "digest": digest} for name, digest in map_digests.items()]
    message = describe_import(report["counts"]) or "Nothing new for the corpus"
    return Result(tables, inputs, message=message)
