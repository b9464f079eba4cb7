"""Gaze while writing: a row of fixation counts for each written word (Ikhwantri 2024, 4.7)."""

from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Spans
from gazelens.gaze.keystrokes import word_times
from gazelens.gaze.measures import FIXATED, fixated_words, measure_words
from gazelens.gaze.trials import Fixations, Trial
from gazelens.text.words import Text

SOURCE, TARGET, ELSEWHERE = 0, 1, 2  # values of Fixations.screen, in a trial with keys
Segmentation = Literal["key", "fix"]
SEGMENTATION_TITLES: dict[Segmentation, str] = {"key": "Key", "fix": "Fix"}
Phase = Literal["reading", "writing"]  # before the first keystroke, and from then on
_MS_PER_MINUTE = 60_000


class WritingStatistics(TypedDict):
    """Times are in minutes, and keystrokes in characters. NaN is unknown."""

    duration: float
    source_time: float
    target_time: float
    source_fixations: float
    target_fixations: float
    inserted: float
    deleted: float
    words: int
    characters: int


def timed_fixations(trial: Trial) -> Fixations | None:
    """The cleaned fixations, or None unless the trial has onsets, keystrokes and word measures."""
    fixations = trial.cleaned
    if fixations is None or fixations.onset is None or not (trial.keystrokes and trial.has_words):
        return None
    return fixations


def phase_measures(trial: Trial, words: Spans, phase: Phase) -> dict[str, Floats] | None:
    """`measure_words` of the fixations that began in one phase; None if that cannot be told."""
    fixations = timed_fixations(trial)
    if fixations is None or not (trial.keystrokes and trial.layout):
        return None
    while_writing = np.greater_equal(_onsets(fixations), trial.keystrokes.time.min())
    in_phase = while_writing if phase == "writing" else ~while_writing
    return measure_words(fixations.select(in_phase), trial.layout, words)


def _onsets(fixations: Fixations) -> Floats:
    assert fixations.onset is not None
    return fixations.onset


def key_segments(trial: Trial, written: Text) -> Floats:
    """(words, 2): the times in ms of each word's first and last keystroke; NaN if it has none."""
    if not trial.keystrokes:
        return np.full((len(written), 2), np.nan)
    return word_times(written, trial.keystrokes, str(trial.variables.get("initial_target", "")))


def gaze_matrix(
    trial: Trial, source: Text, written: Text, segmentation: Segmentation, with_reading: bool
) -> Floats | None:
    """Fixation counts as (written words, source words); None without timed fixations or words.

    A written word that has no time is NaN, and so is a source word that was not shown.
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


def writing_statistics(trial: Trial, source: Text) -> WritingStatistics:
    """One trial's part of Table 4.3 of Ikhwantri (2024)."""
    keys, fixations, written = trial.keystrokes, timed_fixations(trial), trial.written or ""
    moments = [keys.time] if keys else []
    source_time = target_time = source_fixations = target_fixations = np.nan
    if fixations is not None:
        moments += [_onsets(fixations), _onsets(fixations) + fixations.duration]
        on_source = fixated_words(fixations, source.spans) >= 0
        source_time, source_fixations = _minutes_and_count(fixations.duration[on_source])
        if fixations.screen is not None:
            on_target = fixations.screen == TARGET
            target_time, target_fixations = _minutes_and_count(fixations.duration[on_target])
    times = np.concatenate(moments) if moments else np.array([np.nan])
    return {
        "duration": float(np.fmax.reduce(times) - np.fmin.reduce(times)) / _MS_PER_MINUTE,
        "source_time": source_time,
        "target_time": target_time,
        "source_fixations": source_fixations,
        "target_fixations": target_fixations,
        "inserted": len(keys) - int(keys.deleted.sum()) if keys else np.nan,
        "deleted": int(keys.deleted.sum()) if keys else np.nan,
        "words": len(written.split()),
        "characters": len(written.strip()),
    }


def _minutes_and_count(durations: Floats) -> tuple[float, int]:
    return float(np.nansum(durations)) / _MS_PER_MINUTE, len(durations)
