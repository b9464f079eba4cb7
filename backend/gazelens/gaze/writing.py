"""Gaze while writing: a row of fixation counts for each written word (Ikhwantri 2024, 4.7)."""

from dataclasses import fields, replace
from typing import Literal

import numpy as np

from gazelens.arrays import Floats, Spans
from gazelens.gaze.keys import word_times
from gazelens.gaze.measures import FIXATED, fixated_words, measure_words
from gazelens.gaze.trials import Fixations, Trial
from gazelens.text.words import Text

SOURCE, TARGET, ELSEWHERE = 0, 1, 2  # values of Fixations.screen, in a trial with keys
Segmentation = Literal["key", "fix"]
SEGMENTATION_TITLES: dict[Segmentation, str] = {"key": "Key", "fix": "Fix"}
Phase = Literal["reading", "writing"]  # before the first keystroke, and from then on


def timed_fixations(trial: Trial) -> Fixations | None:
    """As the recipe left them, if they can be set beside the trial's keys."""
    fixations = trial.cleaned
    if fixations is None or fixations.onset is None or not (trial.keystrokes and trial.has_words):
        return None
    return fixations


def phase_measures(trial: Trial, words: Spans, phase: Phase) -> dict[str, Floats] | None:
    """A fixation belongs to the phase in which it began."""
    fixations = timed_fixations(trial)
    if fixations is None or not (trial.keystrokes and trial.layout):
        return None
    kept = np.greater_equal(_onsets(fixations), trial.keystrokes.time.min()) == (phase == "writing")
    columns = {each.name: getattr(fixations, each.name) for each in fields(Fixations)}
    own = {name: values[kept] for name, values in columns.items() if values is not None}
    return measure_words(replace(fixations, **own), trial.layout, words)


def _onsets(fixations: Fixations) -> Floats:
    assert fixations.onset is not None
    return fixations.onset


def key_segments(trial: Trial, written: Text) -> Floats:
    """(words, 2): from each word's first keystroke to its last."""
    if not trial.keystrokes:
        return np.full((len(written), 2), np.nan)
    return word_times(written, trial.keystrokes, str(trial.variables.get("initial_target", "")))


def gaze_matrix(
    trial: Trial, source: Text, written: Text, segmentation: Segmentation, with_reading: bool
) -> Floats | None:
    """(written words, source words), with NaN for a word that has no time or was not shown.

    Fix cuts the time up to the last keystroke into equal parts, and a fixation counts where it
    began. That time starts with the first keystroke, or `with_reading` with the first fixation.
    Under Key it counts for every word whose keystrokes it overlaps: a word of one letter has no
    duration in which a fixation could begin.
    """
    fixations = timed_fixations(trial)
    if fixations is None or not (trial.keystrokes and len(written)):
        return None
    word, onset, keys = fixated_words(fixations, source.spans), _onsets(fixations), trial.keystrokes
    counts = np.zeros((len(written), len(source)))
    if segmentation == "key":
        times, end = key_segments(trial, written), onset + np.nan_to_num(fixations.duration)
        step, fixation = np.nonzero((onset <= times[:, 1:]) & (end > times[:, :1]) & (word >= 0))
        counts[np.isnan(times[:, 0])] = np.nan
    else:
        start = min(keys.time.min(), np.nanmin(onset) if with_reading else np.inf)
        typed = np.ones(len(written), dtype=bool)
        if trial.variables.get("initial_target"):  # a post-editor leaves most words as they are
            typed = ~np.isnan(key_segments(trial, written)[:, 0])
        counts[~typed] = np.nan
        if not typed.any():
            return counts
        edges = np.linspace(start, keys.time.max(), typed.sum() + 1)
        (fixation,) = np.nonzero((onset >= edges[0]) & (onset <= edges[-1]) & (word >= 0))
        step = np.flatnonzero(typed)[np.searchsorted(edges[1:-1], onset[fixation], side="right")]
    np.add.at(counts, (step, word[fixation]), 1)
    counts[:, np.isnan(trial.measures[FIXATED])] = np.nan
    return counts


def writing_statistics(trial: Trial, source: Text) -> dict[str, float]:
    """One trial's part of the thesis's Table 4.3. Times are in minutes; NaN is unknown."""
    keys, fixations, written = trial.keystrokes, timed_fixations(trial), trial.written or ""
    moments = [keys.time] if keys else []
    gaze = dict.fromkeys(("source_time", "target_time"), np.nan)
    gaze |= dict.fromkeys(("source_fixations", "target_fixations"), np.nan)
    if fixations is not None:
        moments += [_onsets(fixations), _onsets(fixations) + fixations.duration]
        sides = {"source": fixated_words(fixations, source.spans) >= 0}
        if fixations.screen is not None:
            sides["target"] = fixations.screen == TARGET
        for side, own in sides.items():
            gaze[f"{side}_time"] = float(np.nansum(fixations.duration[own])) / 60_000
            gaze[f"{side}_fixations"] = int(own.sum())
    times = np.concatenate(moments) if moments else np.array([np.nan])
    return {
        "duration": float(np.fmax.reduce(times) - np.fmin.reduce(times)) / 60_000,
        **gaze,
        "inserted": len(keys) - int(keys.deleted.sum()) if keys else np.nan,
        "deleted": int(keys.deleted.sum()) if keys else np.nan,
        "words": len(written.split()),
        "characters": len(written.strip()),
    }
