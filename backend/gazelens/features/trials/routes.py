"""The list of trials and a trial's scanpath: their pages, and the API that edits them."""

from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from fastapi import APIRouter, Query, Request
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError, NotFound
from gazelens.features.trials.params import ScanpathChoices, TrialsChoices
from gazelens.features.trials.view import (
    cleaning_in_words,
    filter_options,
    matching_trials,
    position_of,
    trial_row,
    trials_page,
)
from gazelens.gaze.fixation_table import fixation_history, fixation_rows
from gazelens.gaze.processing import process_trial
from gazelens.gaze.recipe import DISCARD, Recipe, line_centres
from gazelens.gaze.trials import Trial
from gazelens.saliency.views import Streamed
from gazelens.store.corpora.corpus import corpus_row, touch
from gazelens.store.corpora.description import keeping_summaries
from gazelens.store.corpora.editing import mark_trial
from gazelens.store.corpora.items import load_items
from gazelens.store.corpora.trials import load_trial, save_processed
from gazelens.store.database import Store
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.text.words import Text
from gazelens.ui.dependencies import CorpusMaps, UserStore
from gazelens.ui.downloads import csv_response, download_lock
from gazelens.ui.frame import frame
from gazelens.ui.rendering import render
from gazelens.ui.scanpath import draw_scanpath
from gazelens.wording import count

api = APIRouter(tags=["trials"])
pages = APIRouter()
_ListChoices = Annotated[TrialsChoices, Query()]


class TrialChanges(BaseModel):
    """What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid")
    excluded: bool = False
    group: str | None = Field(None, max_length=100, description="Empty for its reader's group.")

    @field_validator("group")
    @classmethod
    def _blank_is_none(cls, group: str | None) -> str | None:
        if (group := (group or "").strip()) == "*":
            raise ValueError("* stands for all groups, so it cannot name one")
        return group or None


class Move(BaseModel):
    model_config = ConfigDict(extra="forbid")
    line: int | None = Field(None, ge=0, description="A line of its screen, from 0 at the top.")
    discard: bool = False

    @model_validator(mode="after")
    def _one_of_the_two(self) -> Self:
        if (self.line is None) != self.discard:
            raise ValueError("Give either a line or discard")
        return self


def _trial_and_text(session: Session, corpus_id: str, trial_id: str) -> tuple[Trial, Text]:
    trial = load_trial(session, corpus_id, trial_id)
    return trial, load_items(session, corpus_id, [trial.item])[0].text


@api.get("/corpora/{name}/trials")
def list_trials(maps: CorpusMaps, choices: _ListChoices) -> Json:
    """One page of the trials that match, and the recipe behind their measures."""
    recipe = Recipe(**maps.corpus.recipe)
    return {
        "recipe": recipe.model_dump(),
        "steps": cleaning_in_words(maps.session, maps.corpus.id),
        **trials_page(maps, choices),
    }


@api.get("/corpora/{name}/trials.csv")
def trials_csv(maps: CorpusMaps, choices: _ListChoices) -> Response:
    """All trials that match."""
    rows = Streamed(lambda: matching_trials(maps, choices))
    with download_lock(maps, [rows]):
        return csv_response({"trials": rows}, "trials", maps.corpus.name)


@api.get("/corpora/{name}/trials/{trial_id}")
def get_trial(maps: CorpusMaps, trial_id: str) -> Json:
    """A trial with each of its fixations, as recorded and corrected."""
    trial, text = _trial_and_text(maps.session, maps.corpus.id, trial_id)
    return {
        **trial_row(maps, trial),
        "response": trial.response,
        "correct": trial.correct,
        "messages": trial.messages,
        "variables": plain(trial.variables),
        "scanpath": plain(fixation_rows(trial, text)),
    }


@api.get("/corpora/{name}/trials/{trial_id}/fixations.csv")
def fixations_csv(maps: CorpusMaps, trial_id: str) -> Response:
    """A trial's fixations, one a row, as recorded and corrected."""
    trial, text = _trial_and_text(maps.session, maps.corpus.id, trial_id)
    stem = f"{maps.corpus.name}-{trial.reader}-{trial.item}"
    return csv_response({"fixations": fixation_rows(trial, text)}, "fixations", stem)


@api.patch("/corpora/{name}/trials/{trial_id}")
def change_trial(store: UserStore, name: str, trial_id: str, changes: TrialChanges) -> Json:
    """Exclude or include a trial, or put it in a group."""
    changed = changes.model_dump(exclude_unset=True)
    if not changed:
        raise GazelensError("Give excluded, group or both.")
    with store.write() as session:
        corpus = corpus_row(session, name)
        with keeping_summaries(session, corpus, trial_id):
            mark_trial(session, corpus.id, trial_id, changed)
    return {"id": trial_id, **changed}


@api.put("/corpora/{name}/trials/{trial_id}/fixations/{index}")
def move_fixation(store: UserStore, name: str, trial_id: str, index: int, move: Move) -> Json:
    """Move a fixation to a line or discard it. `index` counts recorded fixations from 0."""
    return _set_correction(store, name, trial_id, index, DISCARD if move.discard else move.line)


@api.delete("/corpora/{name}/trials/{trial_id}/fixations/{index}")
def undo_move(store: UserStore, name: str, trial_id: str, index: int) -> Json:
    """Leave a fixation to the recipe again."""
    return _set_correction(store, name, trial_id, index, None)


def _set_correction(store: Store, name: str, trial_id: str, index: int, line: int | None) -> Json:
    """Move a fixation to a line or to DISCARD, or with None undo that. Gives its new row."""
    # One transaction, so that neither another edit nor a new recipe can come between.
    with store.write() as session:
        corpus = corpus_row(session, name)
        trial, text = _trial_and_text(session, corpus.id, trial_id)
        _check_correction(trial, index, line)
        if trial.moved.get(index) != line:
            moved = dict(trial.moved)
            if line is None:
                del moved[index]
            else:
                moved[index] = line
            trial, _ = process_trial(replace(trial, moved=moved), text, Recipe(**corpus.recipe))
            with keeping_summaries(session, corpus, trial_id):
                save_processed(session, [trial])
                touch(session, corpus.id)
    row: Json = plain(fixation_rows(trial, text)[index])
    return row


def _check_correction(trial: Trial, index: int, line: int | None) -> None:
    fixations = trial.fixations
    if fixations is None or not 0 <= index < len(fixations):
        recorded = count(len(fixations or ()), "fixation")
        raise NotFound(f"There is no fixation {index}: this trial has {recorded}, counted from 0.")
    if line is None or line == DISCARD:
        return
    screen = 0 if fixations.screen is None else int(fixations.screen[index])
    lines = 0 if trial.layout is None else len(line_centres(trial.layout, screen))
    if not lines or fixations.x is None or not np.isfinite(fixations.x[index]):
        raise GazelensError(
            "Moving a fixation needs its position and the boxes of the words. This one can only "
            "be discarded."
        )
    if line >= lines:
        raise GazelensError(
            f"There is no line {line}: its screen has {count(lines, 'line')}, counted from 0."
        )


@pages.get("/corpora/{name}/trials")
def trial_list_page(request: Request, maps: CorpusMaps, choices: _ListChoices) -> Response:
    """The recipe, and one page of the trials that match."""
    values = {
        **trials_page(maps, choices),
        "choices": choices,
        "steps": cleaning_in_words(maps.session, maps.corpus.id),
        **filter_options(maps),
    }
    return render(request, "features/trials/trials.html", {**frame(maps, "trials"), **values})


@pages.get("/corpora/{name}/trials/{trial_id}")
def scanpath_page(
    request: Request, maps: CorpusMaps, trial_id: str, choices: Annotated[ScanpathChoices, Query()]
) -> Response:
    """One screen of a trial, with the controls that correct its fixations by hand."""
    trial, text = _trial_and_text(maps.session, maps.corpus.id, trial_id)
    drawing, history = draw_scanpath(trial, text), fixation_history(trial, text)
    values = {
        "trial": trial,
        "position": position_of(maps, trial, choices),
        "steps": cleaning_in_words(maps.session, maps.corpus.id),
        "drawing": drawing,
        "screen_number": min(choices.screen or drawing.first + 1, len(drawing.screens)),
        "show": choices.show or ("both" if drawing.altered else "recorded"),
        "recorded": len(history.kept),
        "dropped": int((~history.kept).sum()),
        "changed_word": int(history.changed_word.sum()),
        "on_words": int((history.corrected.word >= 0).sum()),
    }
    return render(request, "features/trials/trial.html", {**frame(maps, "trials"), **values})
