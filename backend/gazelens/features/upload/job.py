"""Import the user's files into a new or an existing corpus: wholly, or not at all."""

import hashlib
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sqlalchemy.orm import Session

from gazelens.catalogue.entries import About
from gazelens.errors import GazelensError
from gazelens.features.upload.params import Import
from gazelens.features.upload.view.preview import (
    is_repeat,
    present_in,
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
from gazelens.store.imports.datasets import import_rows, new_corpus
from gazelens.store.imports.mappings import remember_mappings
from gazelens.store.imports.reports import report_on
from gazelens.store.imports.rewriting import rewrite_corpus
from gazelens.store.imports.statements import digest_of_files, save_files, save_settled
from gazelens.store.jobs.queue import add_inputs
from gazelens.store.jobs.results import Result
from gazelens.store.schema import CorpusRow, ImportRow, JobInputRow, JobRow
from gazelens.tables import Json
from gazelens.text.languages import UNDETERMINED
from gazelens.wording import count


def run(parameters: Import, context: Context) -> Result:
    store = context.store
    with store.read() as session:
        remembered, stored = remembered_hints(session), session.get(ImportRow, context.job.id)
        if stored:  # a restart came between storing and ending
            return _result(stored.report, {}, {})
    parameters.files = parameters.located(store.settings)
    files = read_given(
        parameters.files,
        parameters.settings,
        {} if parameters.from_frame else remembered,
        lambda share, name: context.advance(0.5 * share, f"Reading {name}"),
    )
    if errors := [file.error for file in files if file.error]:
        others = f" ({count(len(errors) - 1, 'more file')} cannot be read either.)" * (
            len(errors) > 1
        )
        raise GazelensError(f"{errors[0]}{others} Nothing was imported.")
    # Copies wait apart, so that a killed job leaves none among the originals.
    with scratch_folder(store.settings.home) as copies:
        while (result := _try_to_store(parameters, files, copies, context)) is None:
            context.say("The corpus changed meanwhile; matching again")
    if parameters.upload:
        shutil.rmtree(store.settings.uploads / parameters.upload, ignore_errors=True)
    return result


def _target(session: Session, name: str, job: JobRow) -> CorpusRow | None:
    """What was meant as a new corpus never joins one that somebody else has made since."""
    corpus = find_corpus(session, name)
    if corpus is None or not (
        corpus.owner_id == job.owner_id or session.get(JobInputRow, (job.id, corpus.id)) is not None
    ):
        require_free_name(session, name)
    return corpus


def _state(session: Session, corpus: CorpusRow | None) -> object:
    """An import that changes no data leaves the revision as it is."""
    if corpus is None:
        return None
    return corpus.id, corpus.revision, [row.id for row in import_rows(session, corpus.id)]


def _try_to_store(
    parameters: Import, files: Sequence[ReadFile], copies: Path, context: Context
) -> Result | None:
    prepared = prepare(files, parameters.settings, context.job.id)
    with context.store.read() as session:
        corpus = _target(session, parameters.corpus, context.job)
        seen, present = _state(session, corpus), present_in(session, corpus, prepared)
    assembly = assemble(
        prepared, present, lambda share: context.advance(0.5 + 0.4 * share, "Putting gaze on words")
    )
    report = report_on(assembly.dataset)
    if assembly.questions:
        raise GazelensError(f"{' '.join(assembly.questions.values())} Nothing was imported.")
    if corpus and is_repeat(prepared, present, assembly):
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
        corpus = _target(session, parameters.corpus, context.job)
        if seen != _state(session, corpus):
            return None
        if corpus is None:
            about = About(parameters.corpus, language=language)
            corpus = new_corpus(session, parameters.corpus, about)
        elif corpus.about["language"] != language:  # its first words have come
            change_about(session, corpus, {"language": language})
        row.corpus_id = corpus.id
        session.add(row)
        add_inputs(session, context.job.id, [corpus.id])
        corrections = {} if parameters.from_frame else corrected_tables(files)
        mappings = {
            key: hints.model_dump(exclude_defaults=True) for key, hints in corrections.items()
        }
        remember_mappings(session, row, mappings)
        session.flush()
        save_settled(session, present.unsaved)
        save_files(session, prepared.statements)
        rewrite_corpus(session, corpus, assembly.derived)
        if not context.is_held(session):  # which it now stays until the commit
            raise Stopped
        kept = context.store.settings.originals / row.id
        shutil.rmtree(kept, ignore_errors=True)
        kept.parent.mkdir(exist_ok=True)
        shutil.move(copies, kept)
        result = _result(report, {corpus.id: corpus.revision}, assembly.maps)
    if language in (present.language, UNDETERMINED):
        return result
    said = f"{result.message}; language {language}, {assembly.language.origin}"
    return replace(result, message=said)


def _keep_originals(
    given: Sequence[GivenFile], readers: Mapping[int, set[str]], folder: Path
) -> list[Json]:
    folder.mkdir(parents=True, exist_ok=True)
    originals = []
    for number, file in enumerate(given):
        with Path(shutil.copyfile(file.path, folder / str(number))).open("rb") as copy:
            sha256 = hashlib.file_digest(copy, "sha256").hexdigest()
        theirs = sorted(readers.get(number, ()))
        originals.append(
            {"name": file.name, "sha256": sha256, "kept_as": str(number), "readers": theirs}
        )
    return originals


def _result(report: Json, inputs: dict[str, int], maps: Mapping[str, str]) -> Result:
    counts = report["counts"]
    tables = {name: report[name] for name in ("notes", "suspect_trials", "misalignments")}
    if maps:
        tables["maps"] = [{"map": name, "digest": digest} for name, digest in maps.items()]
    return Result(
        {
            "summary": [counts],
            "warnings": [{"warning": each} for each in report["warnings"]],
            **tables,
        },
        inputs,
        message=describe_import(counts) or "Nothing new for the corpus",
    )
