"""A trial's first-pass times with their oculomotor covariates, as Demberg and Keller (2008) use."""

import unicodedata

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.gaze.features import first_pass_name, shifted
from gazelens.gaze.measures import FIXATED, fixated_words
from gazelens.gaze.trials import Fixations, Trial
from gazelens.text.align import owners
from gazelens.text.words import Text

OCULOMOTOR = {
    "previous_fixated": "previous word fixated",
    "launch_distance": "launch distance",
    "landing_position": "landing position",
}


def first_passes(trial: Trial, text: Text) -> tuple[Floats, Floats]:
    """Each word's time in ms, NaN if it is left out, and (words, OCULOMOTOR), NaN where unknown.

    Left out are words that were skipped, end in punctuation, or begin or end a line. Launch
    distance and landing position are in characters from the word's start.
    """
    time = trial.measures.get(first_pass_name(trial), np.full(len(text), np.nan))
    punctuated = np.array([unicodedata.category(word[-1])[0] == "P" for word in text.words])
    launch, landing = np.full((2, len(text)), np.nan)
    if fixations := trial.cleaned:
        word = fixated_words(fixations, text.spans)
        position, is_exact = fixation_places(trial, fixations, text)
        position, is_exact = position[word >= 0], is_exact[word >= 0]
        fixated, entry = np.unique(word[word >= 0], return_index=True)
        word_start = text.spans[fixated, 0]
        launch[fixated] = np.where(entry > 0, word_start - position[entry - 1], np.nan)
        landing[fixated] = np.where(is_exact[entry], position[entry] - word_start, np.nan)
    covariates = np.column_stack([shifted(trial.measures[FIXATED], -1), launch, landing])
    return np.where(punctuated | _at_line_ends(trial, text), np.nan, time), covariates


def fixation_places(trial: Trial, fixations: Fixations, text: Text) -> tuple[Floats, Floats]:
    """Each fixation's position in characters of the text, and 1 where that is known.

    Without an x or a box it is the word's middle, and 0. For a fixation on no word, neither means
    anything.
    """
    word = fixated_words(fixations, text.spans)
    middle, layout = text.spans[word].mean(axis=1), trial.layout
    if layout is None or layout.boxes is None or fixations.x is None or not len(layout.spans):
        return middle, np.zeros(len(middle))
    order = np.argsort(layout.spans[:, 0], kind="stable")
    area = order[np.searchsorted(layout.spans[order, 0], fixations.offset, side="right") - 1]
    start, end = layout.spans[area].T
    left, _, right, _ = layout.boxes[area].T
    share = np.clip((fixations.x - left) / np.where(right > left, right - left, np.nan), 0, 1)
    right_to_left = np.array([_is_right_to_left(form) for form in text.words])
    position = start + np.where(right_to_left[word], 1 - share, share) * (end - start)
    return np.where(np.isnan(position), middle, position), (~np.isnan(position)).astype(float)


def _is_right_to_left(word: str) -> bool:
    return any(unicodedata.bidirectional(character) in ("R", "AL") for character in word)


def word_lines(trial: Trial, text: Text) -> tuple[Ints, Ints]:
    """Each word's line in the text, and its screen, both from 0.

    Without boxes, only the text's own line breaks are known.
    """
    gaps = text.spans.ravel()[1:-1].reshape(-1, 2).tolist()
    breaks = np.array(["\n" in text.content[start:end] for start, end in gaps], dtype=bool)
    screens = np.zeros(len(text), dtype=int)
    layout = trial.layout
    if layout and layout.boxes is not None:
        word = owners(layout.spans, text.spans)
        top, bottom, screen = np.full((3, len(text) + 1), np.nan)  # the last is for word -1
        top[word], bottom[word] = layout.boxes[:, 1], layout.boxes[:, 3]
        screen[word] = 0 if layout.screen is None else layout.screen
        middle, height = (top + bottom)[:-1] / 2, (bottom - top)[:-1]
        new_line = np.abs(np.diff(middle)) > height[1:] / 2
        new_screen = np.abs(np.diff(screen[:-1])) > 0
        breaks = breaks | new_line | new_screen
        screens = np.cumsum(np.append(0, new_screen))
    return np.cumsum(np.append(0, breaks)), screens


def _at_line_ends(trial: Trial, text: Text) -> Mask:
    """The first and the last word of each line."""
    breaks = np.diff(word_lines(trial, text)[0]) > 0
    return np.asarray(np.append(True, breaks) | np.append(breaks, True))
