"""What became of each recorded fixation of a trial."""

from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.gaze.measures import fixated_words
from gazelens.gaze.recipe import Recipe, apply_recipe
from gazelens.gaze.trials import Fixations, Trial
from gazelens.tables import Json
from gazelens.text.words import Text


@dataclass(frozen=True, eq=False)
class State:
    """One entry per recorded fixation: NaN where a number is missing, -1 for no word."""

    onset: Floats
    duration: Floats
    x: Floats
    y: Floats
    word: Ints


@dataclass(frozen=True, eq=False)
class Fates:
    screen: Ints
    kept: Mask
    recorded: State
    corrected: State

    @property
    def changed_word(self) -> Mask:
        """Includes fixations that came onto the words, and those that left them."""
        return self.kept & np.not_equal(self.corrected.word, self.recorded.word)


def fates_of(trial: Trial, text: Text) -> Fates:
    raw = trial.fixations or Fixations(np.empty(0), np.empty(0, dtype=int))
    everything: Ints = np.arange(len(raw))
    # A source that names no words has them assigned by position, which is no correction.
    uncorrected = apply_recipe(raw, trial.layout, (), Recipe()).fixations
    recorded = _state(raw, fixated_words(uncorrected, text.spans), everything, len(raw))
    kept, corrected = everything, recorded
    if trial.processed is not None and trial.kept is not None:
        kept, words = trial.kept, fixated_words(trial.processed, text.spans)
        corrected = _state(trial.processed, words, kept, len(raw))
    screen = np.zeros(len(raw), dtype=int) if raw.screen is None else raw.screen
    return Fates(screen, np.isin(everything, kept), recorded, corrected)


def _state(fixations: Fixations, words: Ints, places: Ints, length: int) -> State:
    def spread(values: Floats | None) -> Floats:
        whole = np.full(length, np.nan)
        if values is not None:
            whole[places] = np.where(np.isfinite(values), values, np.nan)
        return whole

    word = np.full(length, -1)
    word[places] = words
    columns = (fixations.onset, fixations.duration, fixations.x, fixations.y)
    onset, duration, x, y = map(spread, columns)
    return State(onset, duration, x, y, word)


def fixation_rows(trial: Trial, text: Text) -> list[Json]:
    """One row per recorded fixation. The corrected columns of a dropped one are empty."""
    fates = fates_of(trial, text)

    def columns(state: State, index: int, prefix: str) -> Json:
        word = int(state.word[index])
        row = {name: float(getattr(state, name)[index]) for name in ("onset", "duration", "x", "y")}
        on_word = {"word_index": word, "word": text.words[word]} if word >= 0 else {}
        whole = {**row, "word_index": None, "word": None, **on_word}
        return {prefix + name: value for name, value in whole.items()}

    return [
        {
            "index": index,
            "screen": int(fates.screen[index]),
            **columns(fates.recorded, index, ""),
            "kept": bool(fates.kept[index]),
            "moved": trial.moved.get(index),
            **columns(fates.corrected, index, "corrected_"),
        }
        for index in range(len(fates.kept))
    ]
