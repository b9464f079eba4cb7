"""What the thesis's Table 10.2 knows of a word from one reading of it. NaN is unknown."""

import numpy as np

from gazelens.arrays import Floats, divide
from gazelens.gaze.features import shifted
from gazelens.gaze.first_pass import fixation_places, word_lines
from gazelens.gaze.measures import FIXATED, fixated_words, with_skipped
from gazelens.gaze.trials import Trial
from gazelens.text.units import numbered, starts_of
from gazelens.text.words import Text

_MEASURES = ("fixation_count", "first_fixation_duration", "mean_fixation_duration", "total_time")
_PASSES = 3


def on_page(trial: Trial, text: Text) -> dict[str, Floats]:
    line, screen = word_lines(trial, text)
    page = numbered(starts_of(screen))
    return {
        "line_on_page": (line - line[starts_of(page)][page]).astype(float),
        "word_on_line": (np.arange(len(text)) - np.flatnonzero(starts_of(line))[line]).astype(
            float
        ),
        "page": page.astype(float),
    }


def on_word(trial: Trial, text: Text) -> dict[str, Floats]:
    size, unknown = len(text), np.full(len(text), np.nan)
    own = {
        name: with_skipped(name, trial.measures[name], trial.measures[FIXATED], "zero")
        for name in _MEASURES
        if name in trial.measures
    }
    own["refixations"] = np.maximum(own.get("fixation_count", unknown) - 1, 0)
    if not (fixations := trial.cleaned):
        return own
    word = fixated_words(fixations, text.spans)
    place, exact = (each[word >= 0] for each in fixation_places(trial, fixations, text))
    pupil, word = (None if fixations.pupil is None else fixations.pupil[word >= 0]), word[word >= 0]

    def total(values: Floats) -> Floats:
        return np.bincount(word, values, size).astype(float)

    def mean(values: Floats) -> Floats:
        return divide(total(np.nan_to_num(values)), total(np.isfinite(values).astype(float)))

    own["passes"] = total(starts_of(word).astype(float))
    if pupil is not None and (pupil > 0).any():  # a tracker writes 0 where it lost the pupil
        own["pupil_size"] = mean(np.where(pupil > 0, pupil, np.nan) - pupil[pupil > 0].mean())
    if exact.any():
        character = np.where(exact, place - text.spans[word, 0], np.nan)
        share = np.clip(character / np.diff(text.spans)[word, 0], 0, 0.999)
        for quarter in range(4):
            own[f"fixations_in_quarter_{quarter + 1}"] = total(1.0 * (4 * share // 1 == quarter))
        for name, order in (
            ("first_landing", slice(None)),
            ("last_landing", slice(None, None, -1)),
        ):
            found, entry = np.unique(word[order], return_index=True)
            own[name] = unknown.copy()
            own[name][found] = share[order][entry]
        own["mean_character"] = mean(character)
    return own


def in_context(trial: Trial, text: Text) -> dict[str, Floats]:
    """A saccade is the other word's index minus this word's, and 0 where there was none."""
    fixated = trial.measures[FIXATED]
    own = {"previous_fixated": shifted(fixated, -1), "next_fixated": shifted(fixated, 1)}
    if not (fixations := trial.cleaned):
        return own
    word = fixated_words(fixations, text.spans)
    visits = word[word >= 0][starts_of(word[word >= 0])].tolist()
    saccades, passes = np.zeros((2, _PASSES, len(text))), [0] * len(text)
    for turn, at in enumerate(visits):
        if passes[at] < _PASSES:
            around = visits[max(turn - 1, 0)], visits[min(turn + 1, len(visits) - 1)]
            saccades[:, passes[at], at] = np.subtract(around, at)
        passes[at] += 1
    for way, values in zip(("ingoing", "outgoing"), saccades, strict=True):
        own |= {f"{way}_saccade_{n + 1}": values[n] for n in range(_PASSES)}
    return own
