"""A trial's fixations as circles on its text, as recorded and after the recipe."""

from dataclasses import dataclass, replace

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.gaze.drift.page import Page, page_of
from gazelens.gaze.fixation_table import FixationHistory, FixationState, fixation_history
from gazelens.gaze.trials import Trial
from gazelens.text.align import covered
from gazelens.text.words import Text
from gazelens.ui.typesetting import Label, Typeset, as_shown, on_generated_lines
from gazelens.wording import count

USUAL_DURATION = 250  # ms; such a circle is as wide as the font is high
_MAX_COORDINATE = 10_000  # pixels; trackers write far larger numbers when they lose the eye
_WORDS_PER_GENERATED_SCREEN = 1000  # more make a picture of megabytes that nobody can read
Box = tuple[float, float, float, float]  # left, top, width and height


@dataclass(frozen=True)
class Dot:
    """A fixation's circle, in pixels. Its area shows the duration."""

    x: float
    y: float
    radius: float
    duration: float  # ms
    word: str | None  # None if it is on no word


@dataclass(frozen=True)
class Mark:
    """One fixation, as recorded and as corrected."""

    index: int  # among the trial's recorded fixations
    time: float  # ms since the first fixation on the screen
    visit: int  # rises when the gaze comes from another screen; no saccade joins two visits
    recorded: Dot
    corrected: Dot | None  # None if it was dropped
    line: int | None  # the nearest after correction, where it can be moved to another
    moved: int | None  # the line that the user moved it to


@dataclass(frozen=True)
class Screen:
    """What was on one screen of a trial, in pixels."""

    view: Box
    size: float  # of the font; strokes and circles follow it
    labels: list[Label]
    lines: list[float]  # the middle of each line that a fixation can be moved to
    marks: list[Mark]
    fixations: int  # with those that cannot be drawn
    notes: list[str]  # where the picture is not what was on the display


@dataclass(frozen=True)
class Drawing:
    """A trial's scanpath, as ui/parts/scanpath.html draws it."""

    screens: list[Screen]  # empty if there are neither words nor fixations
    altered: bool  # whether the recipe or the user changed any fixation

    @property
    def first(self) -> int:
        """The first screen that was looked at."""
        return next((number for number, screen in enumerate(self.screens) if screen.marks), 0)


def draw_scanpath(trial: Trial, text: Text) -> Drawing:
    """Lay out each screen of a trial with its words and fixations.

    Without word boxes the lines are generated, and fixations are drawn above their words.
    """
    fates = fixation_history(trial, text)
    numbers = set(fates.screen.tolist())
    if trial.layout is not None and trial.layout.screen is not None:
        numbers |= set(trial.layout.screen.tolist())
    if not numbers and len(text):
        numbers = {0}
    words = {number: _words_on(trial, text, number) for number in sorted(numbers)}
    has_boxes = any(page_of(trial.layout, number) is not None for number in words)
    is_long = len(words) == 1 and len(text) > _WORDS_PER_GENERATED_SCREEN
    if is_long and not has_boxes and (fates.recorded.word >= 0).any():
        fates, words = _on_generated_screens(fates, len(text))
    screens = [_screen(trial, text, fates, number, words[number]) for number in words]
    marks = [mark for screen in screens for mark in screen.marks]
    altered = not fates.kept.all() or any(mark.recorded != mark.corrected for mark in marks)
    return Drawing(screens, altered)


def _on_generated_screens(
    fates: FixationHistory, word_count: int
) -> tuple[FixationHistory, dict[int, list[int]]]:
    """A fixation is on its word's screen; one on no word, where the gaze last was."""
    word = fates.recorded.word
    latest = np.maximum.accumulate(np.where(word >= 0, np.arange(len(word)), 0))
    screen = np.maximum(word[latest], 0) // _WORDS_PER_GENERATED_SCREEN
    shown = {
        number: list(range(start, min(start + _WORDS_PER_GENERATED_SCREEN, word_count)))
        for number, start in enumerate(range(0, word_count, _WORDS_PER_GENERATED_SCREEN))
    }
    return replace(fates, screen=screen), shown


def _screen(
    trial: Trial, text: Text, fates: FixationHistory, number: int, shown: list[int]
) -> Screen:
    """`shown` are the indices of the words on the screen `number`."""
    indices = np.flatnonzero(fates.screen == number)  # of its fixations
    page = page_of(trial.layout, number)
    has_positions = not np.isnan(fates.recorded.x[indices]).all()
    on_words = bool((fates.recorded.word[indices] >= 0).any())
    if page is not None:
        typeset, notes = as_shown(page, text), []
    elif has_positions and not on_words:
        typeset = Typeset([], 20.0)
        notes = ["There are no word boxes, so the scanpath is drawn alone."]
    else:
        typeset = on_generated_lines(text, shown)
        notes = ["There are no word boxes: these lines are generated, not those of the display."]
        has_positions = False
    # A dropped fixation keeps its slot on its word, so that the others stay where they were.
    words = np.where(fates.kept, fates.corrected.word, fates.recorded.word)
    states = (fates.recorded, replace(fates.corrected, word=words))
    if has_positions:
        before, after = (_at_positions(state, indices, typeset, page) for state in states)
        if np.isnan(fates.recorded.y[indices]).all():
            notes.append("No vertical positions were recorded, so heights are not real.")
    else:
        before, after = (_on_words(state, indices, typeset) for state in states)
        if len(indices):
            notes.append(
                "Each fixation is drawn above its word, not where it landed; one on no word is "
                "drawn below the text."
            )
    after[~fates.kept[indices]] = np.nan
    view, strays = _fit_view(typeset, before, after)
    unplaced = int(np.isnan(before).any(axis=1).sum())
    if strays:
        notes.append(f"Far outside the picture and drawn at its edge: {count(strays, 'fixation')}.")
    if unplaced:
        notes.append(f"Without a position and not drawn: {count(unplaced, 'fixation')}.")
    lines = page.centres.tolist() if page is not None and has_positions else []
    empty = Screen(view, typeset.size, typeset.labels, lines, [], len(indices), notes)
    return replace(empty, marks=_marks(trial, text, fates, empty, indices, before, after))


def _marks(
    trial: Trial,
    text: Text,
    fates: FixationHistory,
    screen: Screen,
    indices: Ints,
    before: Floats,
    after: Floats,
) -> list[Mark]:
    """`before` and `after` are (fixations, 2): the x and y to draw, or NaN where there is none."""
    times, lines = _times(fates.recorded, indices), np.array(screen.lines)
    visits = np.cumsum(np.diff(fates.screen, prepend=fates.screen[:1]) != 0).tolist()

    def dot(state: FixationState, index: int, point: Floats) -> Dot:
        duration, word = float(np.nan_to_num(state.duration[index])), state.word[index]
        radius = screen.size / 2 * np.sqrt(np.clip(duration / USUAL_DURATION, 0.1, 16))
        x, y = point.tolist()
        return Dot(x, y, float(radius), duration, text.words[word] if word >= 0 else None)

    marks = []
    for index, time, start, end in zip(
        indices.tolist(), times.tolist(), before, after, strict=True
    ):
        if np.isnan(start).any():
            continue
        if np.isnan(end).any():
            end = start
        marks.append(
            Mark(
                index=index,
                time=time,
                visit=visits[index],
                recorded=dot(fates.recorded, index, start),
                corrected=dot(fates.corrected, index, end) if fates.kept[index] else None,
                line=int(np.abs(lines - end[1]).argmin()) if len(lines) else None,
                moved=trial.moved.get(index),
            )
        )
    return marks


def _words_on(trial: Trial, text: Text, number: int) -> list[int]:
    layout = trial.layout
    if layout is None or layout.screen is None or (layout.screen == number).all():
        return list(range(len(text)))
    shown = covered(layout.spans[layout.screen == number], text.spans)
    return [int(word) for word in np.flatnonzero(shown)]


def _at_positions(
    state: FixationState, indices: Ints, typeset: Typeset, page: Page | None
) -> Floats:
    """Each fixation's x and y. Where no heights were recorded, it is level with its word."""
    y = state.y[indices]
    if np.isnan(y).all():
        y = _on_words(state, indices, typeset)[:, 1]
        if page is not None and len(page.centres) == 1:
            y = np.full(len(indices), page.centres[0] - typeset.size)
    return np.column_stack([state.x[indices], y])


def _on_words(state: FixationState, indices: Ints, typeset: Typeset) -> Floats:
    """Fixations on one word are spread over it in their order, so that none hides another."""
    left, top, width, height = _bounding_box(typeset.labels) or (0, 0, 50 * typeset.size, 0)
    boxes = {label.word: label for label in reversed(typeset.labels) if label.word >= 0}
    words = np.where(np.isin(state.word[indices], list(boxes)), state.word[indices], -1)
    points = np.empty((len(indices), 2))
    for word in np.unique(words).tolist():
        on_word = np.flatnonzero(words == word)
        share = (np.arange(len(on_word)) + 0.5) / len(on_word)
        share = 1 - share if typeset.right_to_left else share
        if box := boxes.get(word):
            points[on_word, 0] = box.left + share * box.width
            points[on_word, 1] = box.top + box.height / 2 - typeset.size
        else:
            points[on_word, 0], points[on_word, 1] = (
                left + share * width,
                top + height + typeset.size,
            )
    return points


def _bounding_box(labels: list[Label]) -> Box | None:
    if not labels:
        return None
    left, top = min(label.left for label in labels), min(label.top for label in labels)
    right = max(label.left + label.width for label in labels)
    return left, top, right - left, max(label.top + label.height for label in labels) - top


def _fit_view(typeset: Typeset, before: Floats, after: Floats) -> tuple[Box, int]:
    """The picture's box, and how many stray fixations were moved, in place, to its edge."""
    low, high = np.full(2, -_MAX_COORDINATE / 10), np.full(2, float(_MAX_COORDINATE))
    corners = np.empty((0, 2))
    if box := _bounding_box(typeset.labels):
        corners = np.array([box[:2], np.add(box[:2], box[2:])], dtype=float)
        tolerance = max(0.2 * max(box[2:]), 8 * typeset.size)
        low, high = corners[0] - tolerance, corners[1] + tolerance
    far = ((before < low) | (before > high)).any(axis=1) & ~np.isnan(before).any(axis=1)
    points = np.vstack([corners, before[~far], after[~far]])
    points = points[~np.isnan(points).any(axis=1)]
    points = points if len(points) else np.zeros((1, 2))
    margin = 1.5 * typeset.size
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    spare = max(0, 50 * typeset.size - (high[0] - low[0])) / 2  # a short text is not blown up
    low[0], high[0] = low[0] - spare, high[0] + spare
    for coordinates in (before, after):
        np.clip(coordinates, low + margin / 3, high - margin / 3, out=coordinates)
    (left, top), (width, height) = low.tolist(), (high - low).tolist()
    return (left, top, width, height), int(far.sum())


def _times(state: FixationState, indices: Ints) -> Floats:
    """Onsets in ms since the first. Where none were recorded, one begins as the last ends."""
    onset, duration = state.onset[indices], np.nan_to_num(state.duration[indices])
    if not len(indices) or np.isnan(onset).any():
        return np.cumsum(duration) - duration
    return onset - float(onset.min())
