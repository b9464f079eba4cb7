"""What the preview page is built from: an example trial, and the controls that the files need.

A control is known by the flag of its option in `gazelens import`, such as --eye.
"""

import re
from collections.abc import Sequence

from sqlalchemy.orm import Session

from gazelens.features.upload.view.excerpts import contents_excerpt, summarise
from gazelens.features.upload.view.preview import Preview, preview_upload
from gazelens.formats.corrections import signature
from gazelens.formats.files import MAX_UPLOAD_BYTES
from gazelens.formats.reading import GivenFile, ImportSettings, ReadFile
from gazelens.formats.tables import JOINABLE, ROLES
from gazelens.gaze.detection import Detection
from gazelens.gaze.measures import FIXATED, MEASURES, imported_measures, measure_named, with_skipped
from gazelens.gaze.trials import Trial
from gazelens.importing.summary import describe_annotations
from gazelens.jobs.fields import describe_fields
from gazelens.saliency.layers import Layer
from gazelens.store.corpora.corpus import corpus_rows
from gazelens.store.imports.uploads import Upload
from gazelens.tables import TemplateValues
from gazelens.text.words import Item
from gazelens.ui.heatmap import Heatmap, heatmap
from gazelens.ui.import_controls import BUTTONS, CONTROLS, flags_in, roles_in
from gazelens.ui.scanpath import draw_scanpath

# The controls that answer an import's questions.
_ANSWER_FLAGS = {
    "--screen",
    "--y-axis",
    "--detection",
    "--onset-message",
    "--sheet",
    "--index-base",
    "--origin",
    "--position-unit",
}
_PER_TABLE_FLAGS = {"--kind", "--time-unit", "--index-base", "--decimal"}  # on each table's card
_LANGUAGE_FLAG = "--language"  # its control stands beside the corpus's name
_MAX_SUGGESTED_NAME = 60  # characters


def preview_values(session: Session, upload: Upload, corpus_name: str) -> TemplateValues:
    """The values of preview.html. For an empty `corpus_name`, a free one is suggested."""
    uploaded_files, settings = upload.files(), upload.settings()
    corpus_names = [row.name for row in corpus_rows(session)]
    corpus_name = corpus_name or _suggested_name(uploaded_files, corpus_names)
    preview = preview_upload(session, upload, corpus_name)
    tables = _tables_by_signature(preview.files)
    return {
        "upload": upload,
        "limit": MAX_UPLOAD_BYTES,
        "uploaded_files": uploaded_files,
        "settings": settings,
        "target": corpus_name,
        "corpora": corpus_names,
        "preview": preview,
        "report": preview.report,
        "tables": tables,
        "asked_flags": _asked_flags(preview, settings),
        "asked_roles": {key: _asked_roles(preview, files) for key, files in tables.items()},
        "offered_flags": _offered_flags(preview, settings),
        "has_samples": any(file.has_samples for file in preview.contents),
        "variables": sorted({name for file in preview.contents for name in file.variables}),
        "detection_fields": describe_fields(Detection),
        **_example_trial(preview),
        "CONTROLS": CONTROLS,
        "BUTTONS": BUTTONS,
        "ROLES": ROLES,
        "JOINABLE": JOINABLE,
        "zip": zip,
        "summarise": summarise,
        "describe_annotations": describe_annotations,
    }


def _suggested_name(files: Sequence[GivenFile], taken: Sequence[str]) -> str:
    """After the first file or its folder, with a number if that name is taken."""
    stem = files[0].name.split("/")[0].split(".")[0] if files else ""
    base = re.sub(r"[^\w -]+", "-", stem).strip(" -")[:_MAX_SUGGESTED_NAME] or "corpus"
    name, number = base, 1
    while name in taken:
        number += 1
        name = f"{base} {number}"
    return name


def _tables_by_signature(files: Sequence[ReadFile]) -> dict[str, list[ReadFile]]:
    """Tables with the same header are corrected together."""
    tables: dict[str, list[ReadFile]] = {}
    for file in files:
        if file.guess:
            tables.setdefault(signature(file.guess.header), []).append(file)
    return tables


def _example_trial(preview: Preview) -> TemplateValues:
    """The trial, its scanpath and its heatmap, each None where the files do not give it."""
    example = preview.first_trial()
    if example is None:
        return {"trial": None, "drawing": None, "map": None}
    trial, item = example
    drawing = None if trial.fixations is None else draw_scanpath(trial, item.text)
    return {"trial": trial, "drawing": drawing, "map": _first_measure_heatmap(trial, item)}


def _first_measure_heatmap(trial: Trial, item: Item) -> Heatmap | None:
    standard = [name for name in MEASURES if name in trial.measures]
    name = next(iter(standard or imported_measures(trial.measures)), None)
    if not name:
        return None
    values = with_skipped(name, trial.measures[name], trial.measures[FIXATED], "zero")
    measure = measure_named(name)
    return heatmap(Layer("", "gaze", measure.title, measure.unit, values), item)


def _asked_flags(preview: Preview, settings: ImportSettings) -> list[str]:
    """The controls beside the Import button: those of open questions, and of answered ones."""
    flags = []
    for flag, control in CONTROLS.items():
        is_answered = flag in _ANSWER_FLAGS and control.value_in(settings) is not None
        if flag != _LANGUAGE_FLAG and (control.name in preview.questions or is_answered):
            flags.append(flag)
    return flags


def _asked_roles(preview: Preview, files: Sequence[ReadFile]) -> list[str]:
    """Of tables with the same header: the roles whose columns an open question asks for."""
    contents = [contents_excerpt(file.contents) for file in files if file.contents]
    messages = {warning for excerpt in contents for warning in excerpt.warnings}
    roles = roles_in(question for question in preview.questions.values() if question in messages)
    guess = files[0].guess
    return [role for role in roles if guess and role in guess.columns]


def _offered_flags(preview: Preview, settings: ImportSettings) -> list[str]:
    """The controls under "How the files are read": the relevant ones, and any that were set."""
    shown_elsewhere = {_LANGUAGE_FLAG, *_asked_flags(preview, settings)}
    relevant, defaults = _relevant_flags(preview), ImportSettings()
    flags = []
    for flag, control in CONTROLS.items():
        is_set = control.value_in(settings) != control.value_in(defaults)
        if flag not in shown_elsewhere and (flag in relevant or is_set):
            flags.append(flag)
    return flags


def _relevant_flags(preview: Preview) -> set[str]:
    """The options that bear on these files, or that a message names."""
    errors = [file.error for file in preview.files if file.error]
    warnings = preview.assembly.dataset.warnings if preview.assembly else []
    named = flags_in([preview.error, *errors, *warnings, *preview.questions.values()])
    table_kinds = {file.guess.kind for file in preview.files if file.guess}

    flags = {"--encoding", *named}
    if errors or any(file.counts["trials"] for file in preview.contents):
        flags |= {"--eye", "--condition-from", "--samples", "--screen", "--onset-message"}
    if any(file.has_samples for file in preview.contents):
        flags.add("--detection")
    if table_kinds & {"fixations", "samples"}:
        flags |= {"--origin", "--position-unit"}
    if table_kinds:
        flags = (flags | {"--sheet"}) - _PER_TABLE_FLAGS
    if any(file.error and not file.guess for file in preview.files):  # such a file has no card
        flags |= {"--sheet", "--decimal", *named}
    return flags
