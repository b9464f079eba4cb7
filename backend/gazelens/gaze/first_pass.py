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
    """Each word's time, NaN if it is left out, and (words, OCULOMOTOR), NaN where unknown.

    Left out are words that were skipped, end in punctuation, or begin or end a line.
    """
    time = trial.measures.get(first_pass_name(trial), np.full(len(text), np.nan))
    punctuated = np.array([unicodedata.category(word[-1])[0] == "P" for word in text.words])
    launch, landing = np.full((2, len(text)), np.nan)
    if fixations := trial.cleaned:
        word = fixated_words(fixations, text.spans)
        place, exact = (each[word >= 0] for each in fixation_places(trial, fixations, text))
        found, entry = np.unique(word[word >= 0], return_index=True)
        launch[found] = np.where(entry > 0, text.spans[found, 0] - place[entry - 1], np.nan)
        landing[found] = np.where(exact[entry], place[entry] - text.spans[found, 0], np.nan)
    covariates = np.column_stack([shifted(trial.measures[FIXATED], -1), launch, landing])
    return np.where(punctuated | _line_ends(trial, text), np.nan, time), covariates


def fixation_places(trial: Trial, fixations: Fixations, text: Text) -> tuple[Floats, Floats]:
    """In characters of the text, and whether known: without a position, the word's middle."""
    word = fixated_words(fixations, text.spans)
    middle, layout = text.spans[word].mean(axis=1), trial.layout
    if layout is None or layout.boxes is None or fixations.x is None or not len(layout.spans):
        return middle, np.zeros(len(middle))
    order = np.argsort(layout.spans[:, 0], kind="stable")
    area = order[np.searchsorted(layout.spans[order, 0], fixations.offset, side="right") - 1]
    (start, end), (left, right) = layout.spans[area].T, layout.boxes[area][:, [0, 2]].T
    share = np.clip((fixations.x - left) / np.where(right > left, right - left, np.nan), 0, 1)
    leftwards = [any(unicodedata.bidirectional(c) in ("R", "AL") for c in w) for w in text.words]
    place = start + np.where(np.array(leftwards)[word], 1 - share, share) * (end - start)
    return np.where(np.isnan(place), middle, place), (~np.isnan(place)).astype(float)


def word_lines(trial: Trial, text: Text) -> tuple[Ints, Ints]:
    """Each word's line in the text, and its screen. Without boxes, only line breaks are known."""
    gaps = text.spans.ravel()[1:-1].reshape(-1, 2).tolist()
    breaks = np.array(["\n" in text.content[start:end] for start, end in gaps], dtype=bool)
    screens = np.zeros(len(text), dtype=int)
    if (layout := trial.layout) and layout.boxes is not None:
        word = owners(layout.spans, text.spans)
        top, bottom, screen = np.full((3, len(text) + 1), np.nan)
        top[word], bottom[word] = layout.boxes[:, 1], layout.boxes[:, 3]
        screen[word] = 0 if layout.screen is None else layout.screen
        moved = np.abs(np.diff((top + bottom)[:-1] / 2)) > (bottom - top)[1:-1] / 2
        turned = np.abs(np.diff(screen[:-1])) > 0
        breaks, screens = breaks | moved | turned, np.cumsum(np.append(0, turned))
    return np.cumsum(np.append(0, breaks)), screens


def _line_ends(trial: Trial, text: Text) -> Mask:
    breaks = np.diff(word_lines(trial, text)[0]) > 0
    return np.asarray(np.append(True, breaks) | np.append(breaks, True))
