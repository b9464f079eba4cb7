"""Each fixation of a trial as it was recorded, and as the recipe left it."""

from dataclasses import dataclass

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Ints, Mask
from gazelens.gaze.measures import fixated_words
from gazelens.gaze.recipe import Recipe, apply_recipe
from gazelens.gaze.trials import Fixations, Trial
from gazelens.text.words import Text


@dataclass(frozen=True, eq=False)
class FixationState:
    """One entry per recorded fixation: NaN where a number is missing, -1 for no word."""

    onset: Floats
    duration: Floats
    x: Floats
    y: Floats
    word: Ints


@dataclass(frozen=True, eq=False)
class FixationHistory:
    """One entry per recorded fixation, before and after the recipe."""

    screen: Ints
    kept: Mask
    recorded: FixationState
    corrected: FixationState

    @property
    def changed_word(self) -> Mask:
        """Includes fixations that came onto the words, and those that left them."""
        return self.kept & np.not_equal(self.corrected.word, self.recorded.word)


class FixationRow(TypedDict):
    """In ms and pixels, NaN where missing. The word is None for a fixation on no word."""

    index: int
    screen: int
    onset: float
    duration: float
    x: float
    y: float
    word_index: int | None
    word: str | None
    kept: bool
    moved: int | None  # by hand: to this line, or -1 if discarded
    corrected_onset: float
    corrected_duration: float
    corrected_x: float
    corrected_y: float
    corrected_word_index: int | None
    corrected_word: str | None


def fixation_history(trial: Trial, text: Text) -> FixationHistory:
    """A trial's fixations before and after its recipe; the same if none has run."""
    raw = trial.fixations or Fixations(np.empty(0), np.empty(0, dtype=int))
    all_indices: Ints = np.arange(len(raw))
    # A source that names no words has them assigned by position, which is no correction.
    uncorrected = apply_recipe(raw, trial.layout, (), Recipe()).fixations
    recorded = _state(raw, fixated_words(uncorrected, text.spans), all_indices, len(raw))
    kept, corrected = all_indices, recorded
    if trial.processed is not None and trial.kept is not None:
        kept, words = trial.kept, fixated_words(trial.processed, text.spans)
        corrected = _state(trial.processed, words, kept, len(raw))
    screen = np.zeros(len(raw), dtype=int) if raw.screen is None else raw.screen
    return FixationHistory(screen, np.isin(all_indices, kept), recorded, corrected)


def _state(fixations: Fixations, words: Ints, raw_indices: Ints, length: int) -> FixationState:
    def scatter(values: Floats | None) -> Floats:
        column = np.full(length, np.nan)
        if values is not None:
            column[raw_indices] = np.where(np.isfinite(values), values, np.nan)
        return column

    word = np.full(length, -1)
    word[raw_indices] = words
    columns = (fixations.onset, fixations.duration, fixations.x, fixations.y)
    onset, duration, x, y = map(scatter, columns)
    return FixationState(onset, duration, x, y, word)


def fixation_rows(trial: Trial, text: Text) -> list[FixationRow]:
    """One row per recorded fixation. The corrected columns of a dropped one are empty."""
    history = fixation_history(trial, text)
    recorded, corrected = history.recorded, history.corrected
    rows: list[FixationRow] = []
    for index in range(len(history.kept)):
        word, corrected_word = int(recorded.word[index]), int(corrected.word[index])
        rows.append(
            {
                "index": index,
                "screen": int(history.screen[index]),
                "onset": float(recorded.onset[index]),
                "duration": float(recorded.duration[index]),
                "x": float(recorded.x[index]),
                "y": float(recorded.y[index]),
                "word_index": word if word >= 0 else None,
                "word": text.words[word] if word >= 0 else None,
                "kept": bool(history.kept[index]),
                "moved": trial.moved.get(index),
                "corrected_onset": float(corrected.onset[index]),
                "corrected_duration": float(corrected.duration[index]),
                "corrected_x": float(corrected.x[index]),
                "corrected_y": float(corrected.y[index]),
                "corrected_word_index": corrected_word if corrected_word >= 0 else None,
                "corrected_word": text.words[corrected_word] if corrected_word >= 0 else None,
            }
        )
    return rows
