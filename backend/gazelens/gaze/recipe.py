"""From raw fixations to fixations on words. The raw arrays are never changed.

The steps run in this order: discards by hand, the interest period, merging, duration limits,
drift correction, moves by hand, and the area under each fixation.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from gazelens.arrays import Floats, Ints, Mask
from gazelens.gaze.drift import NO_LINE, assign_lines
from gazelens.gaze.drift.areas import offsets_at
from gazelens.gaze.drift.page import Page, page_of
from gazelens.gaze.trials import OFF_TEXT, Fixations, Layout

DISCARD = -1
Drift = Literal["none", "mishra", "attach", "chain", "cluster", "regress", "warp", "slice", "vote"]
Messages = Sequence[tuple[float, str]]
# Messages that an import adds where the file says when its text was on the screen.
TEXT_APPEARS, TEXT_DISAPPEARS = "[Text appears]", "[Text disappears]"


class Recipe(BaseModel):
    """How a corpus's fixations are cleaned. The default keeps all while the text was shown."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    merge_below: float | None = Field(
        default=None,
        ge=0,
        title="Merge fixations shorter than (ms)",
        description="Their time goes to the fixation before or after, if it is near. Often 80.",
    )
    merge_within: float = Field(
        default=1.0,
        ge=0,
        title="Merge within (characters)",
        description="How near that neighbour must be, on the same line.",
    )
    min_duration: float | None = Field(
        default=None,
        ge=0,
        title="Shortest fixation (ms)",
        description="Fixations that are still shorter after merging are dropped. Often 80.",
    )
    max_duration: float | None = Field(
        default=None,
        gt=0,
        title="Longest fixation (ms)",
        description="Longer fixations are dropped. Often 800.",
    )
    drift: Drift = Field(
        default="none",
        title="Drift correction",
        description="Moves each fixation to the line that was being read. Start with slice.",
    )
    period_start: str | None = Field(
        default=None,
        title="Interest period starts at message",
        description="The message's text or its first words. Time before it is left out. By "
        "default, a trial begins when its text appears.",
    )
    period_end: str | None = Field(
        default=None,
        title="Interest period ends at message",
        description="The message's text or its first words. Time after it is left out. By "
        "default, a trial ends when its text disappears.",
    )

    @field_validator("period_start", "period_end")
    @classmethod
    def _blank_is_unset(cls, text: str | None) -> str | None:
        return (text or "").strip() or None

    @model_validator(mode="after")
    def _limits_are_in_order(self) -> Self:
        if self.max_duration is not None and (self.min_duration or 0) > self.max_duration:
            raise ValueError("the shortest fixation cannot be longer than the longest")
        return self


@dataclass(frozen=True, eq=False)
class Processed:
    """One trial after a recipe. Each raw fixation is either in `source` or counted as dropped."""

    fixations: Fixations
    source: Ints  # the raw index of each
    dropped: Counter[str]
    problem: str | None = None  # a step that could not be applied, or a doubtful correction
    measurable: bool = True  # if not, its words are unknown: measures would call them skipped


def line_centres(layout: Layout, screen: int = 0) -> Floats:
    """The y of each line's middle in pixels, from the top; empty if the screen has no boxes."""
    page = page_of(layout, screen)
    return np.empty(0) if page is None else page.centres


def apply_recipe(
    fixations: Fixations,
    layout: Layout | None,
    messages: Messages,
    recipe: Recipe,
    moved: Mapping[int, int] = MappingProxyType({}),
) -> Processed:
    """Cleans one trial. `moved` maps a raw index to one of `line_centres`, or to DISCARD.

    If the source assigned any fixation to the text, its offsets hold wherever no correction
    applies. Otherwise fixations are assigned by position.
    """
    pages = {int(screen): page_of(layout, screen) for screen in np.unique(_screens(fixations))}
    cleaning = _Cleaning(fixations, np.arange(len(fixations)), pages, moved)
    cleaning.drop(cleaning.manual_lines() == DISCARD, "discarded by hand")
    if recipe.period_start or recipe.period_end:
        _keep_period(cleaning, messages, recipe)
    else:
        start, end = _text_shown(messages)
        _trim(cleaning, start, end, "made while the text was not on the screen")
    if recipe.merge_below:
        _merge_short(cleaning, recipe.merge_below, recipe.merge_within)
    shortest, longest = recipe.min_duration, recipe.max_duration
    if shortest is not None:
        cleaning.drop(cleaning.kept.duration < shortest, f"shorter than {shortest:g} ms")
    if longest is not None:
        cleaning.drop(cleaning.kept.duration > longest, f"longer than {longest:g} ms")
    _assign_to_text(cleaning, recipe.drift, assigned=bool(np.any(fixations.offset != OFF_TEXT)))
    problem = "; ".join(dict.fromkeys(cleaning.problems)) or None
    return Processed(cleaning.kept, cleaning.source, cleaning.dropped, problem, cleaning.measurable)


@dataclass
class _Cleaning:
    """A trial part of the way through the steps."""

    kept: Fixations
    source: Ints
    pages: Mapping[int, Page | None]
    moved: Mapping[int, int]
    dropped: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    measurable: bool = True

    def drop(self, mask: Mask, reason: str) -> None:
        if mask.any():
            self.dropped[reason] += int(mask.sum())
            self.kept, self.source = self.kept.select(~mask), self.source[~mask]

    def manual_lines(self) -> Floats:
        """For each fixation, the line that the user moved it to, DISCARD, or NaN."""
        return np.array([self.moved.get(int(index), np.nan) for index in self.source], dtype=float)

    def column(self, values: Floats | None) -> Floats:
        """A copy to work on, with NaN for whatever is missing."""
        if values is None:
            return np.full(len(self.kept), np.nan)
        return np.where(np.isfinite(values), values, np.nan).astype(float)

    def give_up(self, problem: str) -> None:
        self.problems.append(problem)
        self.measurable = False


def _screens(fixations: Fixations) -> Ints:
    return np.zeros(len(fixations), dtype=int) if fixations.screen is None else fixations.screen


def _keep_period(cleaning: _Cleaning, messages: Messages, recipe: Recipe) -> None:
    """Without the period, nothing is kept."""
    onset = cleaning.column(cleaning.kept.onset)
    start = _time_of(recipe.period_start, messages, -np.inf) if recipe.period_start else -np.inf
    end = _time_of(recipe.period_end, messages, start) if recipe.period_end else np.inf
    if np.isnan(start):
        cleaning.give_up(f"the message “{recipe.period_start}” is missing")
    elif np.isnan(end):
        where = " after the period's start" if recipe.period_start else ""
        cleaning.give_up(f"the message “{recipe.period_end}” is missing{where}")
    elif len(onset) and np.isnan(onset).all():
        cleaning.give_up("the fixations have no onsets, which an interest period needs")
    if not cleaning.measurable:
        cleaning.drop(np.ones(len(onset), dtype=bool), "in a trial without the interest period")
        return
    appears, disappears = _text_shown(messages)
    if not recipe.period_start and appears < end:
        start = appears
    if not recipe.period_end and disappears > start:
        end = disappears
    _trim(cleaning, start, end, "outside the interest period")


def _text_shown(messages: Messages) -> tuple[float, float]:
    """When the text appeared and disappeared; infinite where no message says."""
    times = {message: time for time, message in messages}
    return times.get(TEXT_APPEARS, -np.inf), times.get(TEXT_DISAPPEARS, np.inf)


def _trim(cleaning: _Cleaning, start: float, end: float, reason: str) -> None:
    """A fixation across an edge keeps the part inside, as in Data Viewer."""
    if start == -np.inf and end == np.inf:
        return
    onset, duration = cleaning.column(cleaning.kept.onset), cleaning.kept.duration
    early, late = np.maximum(start - onset, 0), np.maximum(onset + duration - end, 0)
    inside = (onset < end) & ((onset >= start) | (onset + duration > start))
    cleaning.kept = replace(cleaning.kept, onset=onset + early, duration=duration - early - late)
    cleaning.drop(~inside, reason)


def begins_with(message: str, text: str) -> bool:
    """Whether the message's first whole words are those of the text."""
    words = text.split()
    return message.split()[: len(words)] == words


def _time_of(text: str, messages: Messages, after: float) -> float:
    """When the first later message that begins with these words came, or NaN."""
    times = (time for time, message in messages if time > after and begins_with(message, text))
    return min(times, default=np.nan)


def _merge_short(cleaning: _Cleaning, below: float, within: float) -> None:
    """Shortest first, a fixation gives its time to the nearer neighbour, which stays in place."""
    x, y = _in_text_units(cleaning)
    if len(x) and np.isnan(x).all():
        cleaning.problems.append("short fixations were not merged: that needs positions and boxes")
    duration, onset = cleaning.column(cleaning.kept.duration), cleaning.column(cleaning.kept.onset)
    # Fixations with a dropped one or a change of screen between them are not neighbours.
    linked = np.flatnonzero(
        (np.diff(cleaning.source) == 1) & (np.diff(_screens(cleaning.kept)) == 0)
    )
    x[~np.isnan(cleaning.manual_lines())] = np.nan  # one that was moved neither gives nor takes
    # A doubly linked list, with -1 for no neighbour. The spare last entry takes writes to -1.
    before, after = np.full((2, len(x) + 1), -1)
    before[linked + 1], after[linked] = linked, linked + 1
    merged = np.zeros(len(x), dtype=bool)
    for short in np.argsort(duration, kind="stable"):
        if not duration[short] < below:
            continue
        candidates = []
        for neighbour in (before[short], after[short]):
            distance = abs(x[neighbour] - x[short])
            if neighbour >= 0 and distance <= within and abs(y[neighbour] - y[short]) < 0.5:
                candidates.append((distance, neighbour))
        if candidates:
            _, into = min(candidates)
            duration[into] += duration[short]
            onset[into] = np.fmin(onset[into], onset[short])
            after[before[short]], before[after[short]] = after[short], before[short]
            merged[short] = True
    onsets = None if cleaning.kept.onset is None else onset
    cleaning.kept = replace(cleaning.kept, duration=duration, onset=onsets)
    cleaning.drop(merged, "merged into a neighbour")


def _in_text_units(cleaning: _Cleaning) -> tuple[Floats, Floats]:
    """Positions in characters and lines. Without any y, all fixations count as level."""
    x, y = cleaning.column(cleaning.kept.x), cleaning.column(cleaning.kept.y)
    for screen, page in cleaning.pages.items():
        on_screen = _screens(cleaning.kept) == screen
        x[on_screen] /= page.character if page else np.nan
        y[on_screen] /= page.spacing if page else np.nan
    if np.isnan(y).all():
        y = np.zeros(len(y))
    return x, y


def _assign_to_text(cleaning: _Cleaning, drift: Drift, assigned: bool) -> None:
    """Gives each fixation its corrected y and its offset, screen by screen.

    `assigned` says that the source gave offsets, which hold unless a fixation is put on a line.
    """
    if not len(cleaning.kept):
        return
    x, y = cleaning.column(cleaning.kept.x), cleaning.column(cleaning.kept.y)
    manual_lines = cleaning.manual_lines()
    if np.isnan(x).all() or not any(cleaning.pages.values()):
        reason = "the fixations have no positions" if np.isnan(x).all() else "the text has no boxes"
        if not assigned:
            cleaning.give_up(f"no fixation can be put on a word: {reason}")
        elif drift != "none" or not np.isnan(manual_lines).all():
            cleaning.problems.append(f"lines were not corrected: {reason}")
        return
    offset, corrected = cleaning.kept.offset.copy(), np.zeros(len(x), dtype=bool)
    for screen, page in cleaning.pages.items():
        on_screen = np.flatnonzero(_screens(cleaning.kept) == screen)
        if page is None or not len(on_screen):
            continue
        screen_x, screen_y, manual = x[on_screen], y[on_screen], manual_lines[on_screen]
        lines = _lines_on_screen(cleaning, screen_x, screen_y, page, drift, assigned)
        is_moved = np.isin(manual, np.arange(len(page.centres))) & ~np.isnan(screen_x)
        if np.any(~is_moved & ~np.isnan(manual)):
            cleaning.problems.append("a move by hand was left out: no such line, or no position")
        lines[is_moved] = manual[is_moved]
        on_line = lines != NO_LINE
        by_position = offsets_at(screen_x, screen_y, lines, page)
        otherwise = offset[on_screen] if assigned else by_position
        offset[on_screen] = np.where(on_line, by_position, otherwise)
        shifted = on_line & (is_moved | ~np.isnan(screen_y))
        y[on_screen[shifted]] = page.centres[lines[shifted]]
        corrected[on_screen[shifted]] = True
    area = cleaning.kept.area
    if area is not None and assigned:  # the source's number would name the area that was left
        area = np.where(offset == cleaning.kept.offset, area, -1)
    cleaning.kept = replace(
        cleaning.kept, offset=offset, area=area, y=y if corrected.any() else cleaning.kept.y
    )


def _lines_on_screen(
    cleaning: _Cleaning, x: Floats, y: Floats, page: Page, drift: Drift, assigned: bool
) -> Ints:
    """The line of each fixation on one screen, or NO_LINE to leave it where it is."""
    lines = np.full(len(x), NO_LINE)
    if not np.isnan(y).all():
        return lines if drift == "none" else _corrected_lines(cleaning, x, y, page, drift)
    reason = "the recording has no vertical positions and the text has several lines"
    if len(page.centres) == 1:
        return lines if assigned else np.zeros(len(x), dtype=int)
    if not assigned:
        cleaning.give_up(f"fixations cannot be put on words: {reason}")
    elif drift != "none":
        cleaning.problems.append(f"lines were not corrected: {reason}")
    return lines


def _corrected_lines(cleaning: _Cleaning, x: Floats, y: Floats, page: Page, drift: Drift) -> Ints:
    """A method that fails often shifts a whole trial by a line, which must not pass unseen."""
    lines = assign_lines(x, y, page, drift)
    changed = np.sum(lines != assign_lines(x, y, page, "attach"))
    placed = np.sum(lines != NO_LINE)
    if 2 * changed > placed:
        cleaning.problems.append(
            f"drift correction took {changed} of {placed} fixations from their nearest line"
        )
    return lines
