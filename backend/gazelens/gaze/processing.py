"""From a trial's raw fixations, through a recipe, to its measures."""

from collections import Counter
from dataclasses import replace

import numpy as np

from gazelens.arrays import Floats
from gazelens.gaze.measures import FIXATED, fixated_words, imported_measures, measure_words
from gazelens.gaze.recipe import Recipe, apply_recipe
from gazelens.gaze.trials import POINTER, RECORDED_WITH, Trial
from gazelens.text.words import Text

_MAX_WORDS_PER_FIXATION = 8  # beyond this, the text was hardly read or the tracker lost the eye


def unmeasured(text: Text) -> dict[str, Floats]:
    """The measures of a trial in which nothing is known of any word."""
    return {FIXATED: np.full(len(text), np.nan)}


def process_trial(trial: Trial, text: Text, recipe: Recipe) -> tuple[Trial, Counter[str]]:
    """The trial with fresh measures, and how many fixations were dropped for which reason.

    A trial without a usable fixation gets no measures: it is a lost recording, not a reader
    who skipped every word. Imported measures stay as they are.
    """
    if trial.fixations is None:
        return trial, Counter()
    if trial.variables.get(RECORDED_WITH) == POINTER:
        # A pointer does not drift, and is recorded only while the text is shown, with no messages.
        switched_off = {"drift": "none", "period_start": None, "period_end": None}
        recipe = recipe.model_copy(update=switched_off)
    result = apply_recipe(trial.fixations, trial.layout, trial.messages, recipe, trial.moved)
    on_words = int((fixated_words(result.fixations, text.spans) >= 0).sum())
    measures, problem = unmeasured(text), result.problem
    if trial.layout is None:
        problem = "it has no word boxes, so its fixations are on no word"
    elif not on_words or not result.measurable:
        problem = problem or "no fixation is on a word"
    else:
        measures = measure_words(result.fixations, trial.layout, text.spans)
        # A writer rightly spends most fixations on their own text.
        if 2 * on_words < len(result.fixations) and trial.keystrokes is None:
            problem = (
                problem or f"only {on_words} of {len(result.fixations)} fixations are on words"
            )
        elif on_words * _MAX_WORDS_PER_FIXATION < len(text):
            problem = problem or f"only {on_words} fixations are on its {len(text)} words"
    measures |= imported_measures(trial.measures)
    trial = replace(
        trial, measures=measures, processed=result.fixations, kept=result.source, problem=problem
    )
    return trial, result.dropped
