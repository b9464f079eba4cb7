"""What the recording page sends: word boxes, the pointer's path, and edits of the writing box.

The pointer's stay on one word takes the place of a fixation.
"""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from gazelens.arrays import Floats, Ints
from gazelens.errors import GazelensError
from gazelens.gaze.processing import unmeasured
from gazelens.gaze.trials import POINTER, RECORDED_WITH, Fixations, Keystrokes, Layout, Trial
from gazelens.text.words import Item

SHORTEST_STAY = 100  # ms; a shorter one is the pointer passing by
MAX_SAMPLES, MAX_TYPED = 40_000, 50_000
Time = Annotated[float, Field(ge=0, le=24 * 3600 * 1000)]
Pixel = Annotated[float, Field(ge=-(10**6), le=10**6)]
Count = Annotated[int, Field(ge=0, le=MAX_TYPED)]
Typed = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=MAX_TYPED)]


class PointerRecording(BaseModel):
    """Times are milliseconds since the text appeared; positions are pixels within the text."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    item: Typed
    end: Time
    boxes: list[tuple[Pixel, Pixel, Pixel, Pixel]] = Field(
        description="Of each word: left, top, right, bottom."
    )
    path: list[tuple[Time, Pixel | None, Pixel | None]] = Field(
        max_length=MAX_SAMPLES, description="Time, x and y, which are null off the text."
    )
    edits: list[tuple[Time, Count, Count, Typed]] = Field(
        [],
        max_length=MAX_TYPED,
        description="Time, position, how many characters were removed, and those inserted. Both "
        "numbers count code points.",
    )


def _words_at(x: Floats, y: Floats, boxes: Floats) -> Ints:
    """The index of the first box, of shape (words, 4), that holds each point; -1 if none does."""
    word = np.full(len(x), -1)
    for start in range(0, len(x), 256):
        batch = slice(start, start + 256)
        inside = (boxes[:, 0] <= x[batch, None]) & (x[batch, None] < boxes[:, 2])
        inside &= (boxes[:, 1] <= y[batch, None]) & (y[batch, None] < boxes[:, 3])
        word[batch] = np.where(inside.any(axis=1), inside.argmax(axis=1), -1)
    return word


def _stays(recording: PointerRecording, layout: Layout, boxes: Floats) -> Fixations:
    """Runs of samples on one word, each at its mean position weighted by time."""
    time, x, y = np.array(recording.path, dtype=float).reshape(-1, 3).T
    sample_duration = np.diff(time, append=recording.end)
    if (sample_duration < 0).any():
        raise GazelensError("The pointer's times do not rise. Reload the page and read again.")
    word = _words_at(x, y, boxes)
    starts_stay = np.diff(word, prepend=-2) != 0
    starts = np.flatnonzero(starts_stay)
    stay = np.cumsum(starts_stay) - 1
    duration = np.bincount(stay, sample_duration, len(starts)).astype(float)
    kept = (word[starts] >= 0) & (duration >= SHORTEST_STAY)
    mean_x = np.bincount(stay, x * sample_duration, len(starts))[kept] / duration[kept]
    mean_y = np.bincount(stay, y * sample_duration, len(starts))[kept] / duration[kept]
    offset = layout.spans[word[starts][kept], 0].astype(np.int64)
    return Fixations(duration[kept], offset, time[starts][kept], x=mean_x, y=mean_y)


def _replay_edits(recording: PointerRecording) -> tuple[Keystrokes, str]:
    """A keystroke for each character deleted or inserted, and the text that results."""
    if sum(len(added) for *_, added in recording.edits) > MAX_TYPED:
        raise GazelensError(f"More than {MAX_TYPED:,} characters were typed. Write a shorter text.")
    text, previous_time = "", 0.0
    entries: list[tuple[float, int, int, int]] = []  # time, position, code point, deleted
    for time, position, removed, added in recording.edits:
        if position + removed > len(text) or not previous_time <= time <= recording.end:
            raise GazelensError("The keys do not fit together. Reload the page and write again.")
        for character in text[position : position + removed]:
            entries.append((time, position, ord(character), 1))
        for index, character in enumerate(added):
            entries.append((time, position + index, ord(character), 0))
        text = text[:position] + added + text[position + removed :]
        previous_time = time
    return Keystrokes.of(entries), text


def pointer_trial(recording: PointerRecording, item: Item, reader: str, writes: bool) -> Trial:
    """The recording as a trial, without measures, which depend on the corpus's recipe.

    `writes` says whether the study has a writing box.
    """
    if len(recording.boxes) != len(item.text):
        raise GazelensError("The page shows another text than the study has. Reload it.")
    if recording.edits and not writes:
        raise GazelensError("This study has no box to write in. Reload the page.")
    boxes = np.array(recording.boxes, dtype=float)
    layout = Layout(item.text.spans, boxes=boxes)
    stays = _stays(recording, layout, boxes)
    if not len(stays):
        raise GazelensError("The pointer has not rested on any word. Move it along as you read.")
    keys, written = _replay_edits(recording) if writes else (None, None)
    return Trial(
        item.key,
        reader,
        unmeasured(item.text),
        condition=POINTER,  # so that no analysis pools it with eye tracking unasked
        variables={RECORDED_WITH: POINTER},
        layout=layout,
        fixations=stays,
        keystrokes=keys,
        written=written,
        name=item.key,
    )
