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
    word = np.full(len(x), -1)
    for start in range(0, len(x), 256):
        own = slice(start, start + 256)
        inside = (boxes[:, 0] <= x[own, None]) & (x[own, None] < boxes[:, 2])
        inside &= (boxes[:, 1] <= y[own, None]) & (y[own, None] < boxes[:, 3])
        word[own] = np.where(inside.any(axis=1), inside.argmax(axis=1), -1)
    return word


def _stays(sent: PointerRecording, layout: Layout, boxes: Floats) -> Fixations:
    time, x, y = np.array(sent.path, dtype=float).reshape(-1, 3).T
    lasting = np.diff(time, append=sent.end)
    if (lasting < 0).any():
        raise GazelensError("The pointer's times do not rise. Reload the page and read again.")
    word = _words_at(x, y, boxes)
    firsts = np.flatnonzero(np.diff(word, prepend=-2))
    stay = np.cumsum(np.diff(word, prepend=-2) != 0) - 1
    duration = np.bincount(stay, lasting, len(firsts)).astype(float)
    kept = (word[firsts] >= 0) & (duration >= SHORTEST_STAY)
    x, y = (np.bincount(stay, own * lasting, len(firsts))[kept] / duration[kept] for own in (x, y))
    offset = layout.spans[word[firsts][kept], 0].astype(np.int64)
    return Fixations(duration[kept], offset, time[firsts][kept], x=x, y=y)


def _typing(sent: PointerRecording) -> tuple[Keystrokes, str]:
    text, last, entries = "", 0.0, list[tuple[float, int, int, int]]()
    if sum(len(edit[3]) for edit in sent.edits) > MAX_TYPED:
        raise GazelensError(f"More than {MAX_TYPED:,} characters were typed. Write a shorter text.")
    for time, position, removed, added in sent.edits:
        if position + removed > len(text) or not last <= time <= sent.end:
            raise GazelensError("The keys do not fit together. Reload the page and write again.")
        entries += [(time, position, ord(each), 1) for each in text[position : position + removed]]
        entries += [(time, position + n, ord(each), 0) for n, each in enumerate(added)]
        text, last = text[:position] + added + text[position + removed :], time
    return Keystrokes.of(entries), text


def pointer_trial(sent: PointerRecording, item: Item, reader: str, writes: bool) -> Trial:
    """Without its measures, which depend on the corpus's recipe."""
    if len(sent.boxes) != len(item.text):
        raise GazelensError("The page shows another text than the study has. Reload it.")
    if sent.edits and not writes:
        raise GazelensError("This study has no box to write in. Reload the page.")
    boxes = np.array(sent.boxes, dtype=float)
    layout = Layout(item.text.spans, boxes=boxes)
    stays = _stays(sent, layout, boxes)
    if not len(stays):
        raise GazelensError("The pointer has not rested on any word. Move it along as you read.")
    keys, written = _typing(sent) if writes else (None, None)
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
