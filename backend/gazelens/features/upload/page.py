"""The pages that take files and show their preview."""

import re

from gazelens.features.upload.view.excerpts import counted
from gazelens.features.upload.view.preview import Preview
from gazelens.formats.reading import ImportSettings, ReadFile
from gazelens.gaze.measures import FIXATED, MEASURES, imported_measures, measure_named, with_skipped
from gazelens.saliency.layers import Layer
from gazelens.tables import Json
from gazelens.ui.heatmap import heatmap
from gazelens.ui.import_controls import CONTROLS, flags_in, roles_in
from gazelens.ui.scanpath import draw_scanpath

_ANSWERS = {"--screen", "--y-axis", "--detection", "--onset-message", "--sheet", "--index-base"}
_ANSWERS |= {"--origin", "--position-unit"}
_OF_A_TABLE = {"--kind", "--time-unit", "--index-base", "--decimal"}  # each table has these


def first_trial(found: Preview) -> Json:
    first = found.first_trial()
    if first is None:
        return {"trial": None}
    trial, item = first
    values: Json = {"trial": trial, "drawing": None, "map": None}
    if trial.fixations is not None:
        values["drawing"] = draw_scanpath(trial, item.text)
    names = [name for name in MEASURES if name in trial.measures]
    if name := next(iter(names or imported_measures(trial.measures)), None):
        shown = with_skipped(name, trial.measures[name], trial.measures[FIXATED], "zero")
        measure = measure_named(name)
        values["map"] = heatmap(Layer("", "gaze", measure.title, measure.unit, shown), item)
    return values


def asked(found: Preview, settings: ImportSettings) -> list[str]:
    """The options whose controls stand beside the Import button. An answer stays there."""
    return [
        flag
        for flag, control in CONTROLS.items()
        if flag != "--language"  # which has a place of its own
        and (
            control.name in found.questions
            or (flag in _ANSWERS and control.value_in(settings) is not None)
        )
    ]


def asked_roles(found: Preview, files: list[ReadFile]) -> list[str]:
    """Of the tables with one header: the roles whose columns an open question asks for."""
    said = {each for file in files if file.contents for each in counted(file.contents).warnings}
    roles = roles_in(question for question in found.questions.values() if question in said)
    return [role for role in roles if files[0].guess and role in files[0].guess.columns]


def offered(found: Preview, settings: ImportSettings) -> list[str]:
    """Those that bear on these files, that a message names, or that have been set."""
    errors = [file.error for file in found.files if file.error]
    warnings = found.assembly.dataset.warnings if found.assembly else []
    named = flags_in([found.error, *errors, *warnings, *found.questions.values()])
    contents = [counted(file.contents) for file in found.files if file.contents]
    flags = {"--encoding", *named}
    if errors or any(each.counts["trials"] for each in contents):
        flags |= {"--eye", "--condition-from", "--samples", "--screen", "--onset-message"}
    if any(each.has_samples for each in contents):
        flags.add("--detection")
    if any(file.guess and file.guess.kind in ("fixations", "samples") for file in found.files):
        flags |= {"--origin", "--position-unit"}
    if any(file.guess for file in found.files):
        flags = (flags | {"--sheet"}) - _OF_A_TABLE
    if any(file.error and not file.guess for file in found.files):
        flags |= {"--sheet", "--decimal", *named}
    return [
        flag
        for flag, control in CONTROLS.items()
        if flag not in ("--language", *asked(found, settings))
        and (flag in flags or control.value_in(settings) != control.value_in(ImportSettings()))
    ]


def free_name(stem: str, taken: list[str]) -> str:
    base = re.sub(r"[^\w -]+", "-", stem.split(".")[0]).strip(" -")[:60] or "corpus"
    names = (base if number == 1 else f"{base} {number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)
