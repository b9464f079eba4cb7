"""The features of Barrett (2018, Table 10.2) that come from one reading of a text.

Each function gives, by a feature's name, a value for each word. NaN is unknown, and a feature is
absent if the recording lacks what it needs.
"""

import numpy as np

from gazelens.arrays import Floats, Ints, divide
from gazelens.gaze.features import shifted
from gazelens.gaze.first_pass import fixation_places, word_lines
from gazelens.gaze.measures import FIXATED, fixated_words, with_skipped
from gazelens.gaze.trials import Trial
from gazelens.text.units import numbered, starts_of
from gazelens.text.words import Text

_MEASURES = ("fixation_count", "first_fixation_duration", "mean_fixation_duration", "total_time")
_PASSES = 3  # the first so many over a word have their saccades as features


def on_page(trial: Trial, text: Text) -> dict[str, Floats]:
    """Where each word was shown, counted from 0."""
    line, screen = word_lines(trial, text)
    page = numbered(starts_of(screen))
    first_line_of_page = line[starts_of(page)][page]
    first_word_of_line = np.flatnonzero(starts_of(line))[line]
    return {
        "line_on_page": (line - first_line_of_page).astype(float),
        "word_on_line": (np.arange(len(text)) - first_word_of_line).astype(float),
        "page": page.astype(float),
    }


def on_word(trial: Trial, text: Text) -> dict[str, Floats]:
    """The gaze on each word itself. Durations are in ms, and 0 for a skipped word."""
    size = len(text)
    features = {
        name: with_skipped(name, trial.measures[name], trial.measures[FIXATED], "zero")
        for name in _MEASURES
        if name in trial.measures
    }
    fixation_count = features.get("fixation_count", np.full(size, np.nan))
    features["refixations"] = np.maximum(fixation_count - 1, 0)
    fixations = trial.cleaned
    if not fixations:
        return features
    word = fixated_words(fixations, text.spans)
    is_on_word = word >= 0
    word = word[is_on_word]
    features["passes"] = _sum_by_word(starts_of(word).astype(float), word, size)
    if fixations.pupil is not None:
        pupil = fixations.pupil[is_on_word]
        is_tracked = pupil > 0  # a tracker writes 0 where it lost the pupil
        if is_tracked.any():
            centred = np.where(is_tracked, pupil, np.nan) - pupil[is_tracked].mean()
            features["pupil_size"] = _mean_by_word(centred, word, size)
    place, is_exact = (values[is_on_word] for values in fixation_places(trial, fixations, text))
    if is_exact.any():
        character = np.where(is_exact, place - text.spans[word, 0], np.nan)
        features |= _within_word(character, word, text)
    return features


def _within_word(character: Floats, word: Ints, text: Text) -> dict[str, Floats]:
    """From each fixation's word, and its place in that word in characters."""
    size = len(text)
    share = np.clip(character / np.diff(text.spans)[word, 0], 0, 0.999)  # of the word's length
    features = {}
    for quarter in range(4):
        is_in_quarter = (4 * share // 1 == quarter).astype(float)
        features[f"fixations_in_quarter_{quarter + 1}"] = _sum_by_word(is_in_quarter, word, size)
    features["first_landing"] = _first_by_word(share, word, size)
    features["last_landing"] = _first_by_word(share[::-1], word[::-1], size)
    features["mean_character"] = _mean_by_word(character, word, size)
    return features


def _sum_by_word(values: Floats, word: Ints, size: int) -> Floats:
    return np.bincount(word, values, size).astype(float)


def _mean_by_word(values: Floats, word: Ints, size: int) -> Floats:
    known = _sum_by_word(np.isfinite(values).astype(float), word, size)
    return divide(_sum_by_word(np.nan_to_num(values), word, size), known)


def _first_by_word(values: Floats, word: Ints, size: int) -> Floats:
    fixated, first_fixation = np.unique(word, return_index=True)
    first = np.full(size, np.nan)
    first[fixated] = values[first_fixation]
    return first


def in_context(trial: Trial, text: Text) -> dict[str, Floats]:
    """Whether each word's neighbours were fixated, and the saccades of its first passes.

    A saccade is the other word's index minus this word's, and 0 where there was none.
    """
    fixated = trial.measures[FIXATED]
    features = {"previous_fixated": shifted(fixated, -1), "next_fixated": shifted(fixated, 1)}
    fixations = trial.cleaned
    if not fixations:
        return features
    words = fixated_words(fixations, text.spans)
    words = words[words >= 0]
    visits = words[starts_of(words)].tolist()  # the word of each pass
    ingoing, outgoing = np.zeros((2, _PASSES, len(text)))
    passes = [0] * len(text)
    for index, word in enumerate(visits):
        if passes[word] < _PASSES:
            ingoing[passes[word], word] = visits[max(index - 1, 0)] - word
            outgoing[passes[word], word] = visits[min(index + 1, len(visits) - 1)] - word
        passes[word] += 1
    for direction, saccades in (("ingoing", ingoing), ("outgoing", outgoing)):
        for number, values in enumerate(saccades, 1):
            features[f"{direction}_saccade_{number}"] = values
    return features
