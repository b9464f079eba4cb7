"""A writer's fixations and keystrokes, as steps.js replays them and the timeline draws them."""

import numpy as np
from typing_extensions import TypedDict

from gazelens.gaze.measures import fixated_words
from gazelens.gaze.trials import Trial
from gazelens.gaze.writing import TARGET, timed_fixations
from gazelens.text.words import Text


class Events(TypedDict):
    """Times are in ms. Rows are lists, since a trial has thousands."""

    # Onset, end, the source word or -1, and 1 if it is on the writer's own text.
    fixations: list[list[int]]
    # Time, position in the text, code point, and 1 for a deletion.
    keys: list[list[float]]
    initial: str  # the text before the first keystroke


def replay_events(trial: Trial | None, source: Text) -> Events | None:
    """None unless there is a trial with keystrokes."""
    if trial is None or not trial.keystrokes:
        return None
    keys = trial.keystrokes
    return {
        "fixations": _fixation_events(trial, source),
        "keys": np.column_stack([keys.time, keys.position, keys.character, keys.deleted]).tolist(),
        "initial": str(trial.variables.get("initial_target", "")),
    }


def _fixation_events(trial: Trial, source: Text) -> list[list[int]]:
    fixations = timed_fixations(trial)
    if fixations is None or fixations.onset is None:
        return []
    on_target = np.zeros(len(fixations)) if fixations.screen is None else fixations.screen == TARGET
    ends = fixations.onset + np.nan_to_num(fixations.duration)
    words = fixated_words(fixations, source.spans)
    rows = np.column_stack([fixations.onset, ends, words, on_target])
    events: list[list[int]] = rows[~np.isnan(fixations.onset)].round().astype(int).tolist()
    return events
