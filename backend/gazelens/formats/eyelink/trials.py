"""Which stretches of an ASC file's recording blocks, and which messages, make up each trial."""

import math
import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from gazelens.formats.eyelink.events import Block, Events, Message

_TRIAL_ID = re.compile(r"TRIALID(?![A-Za-z_])[\s:=]*(.*)")
_RESULT = re.compile(r"TRIAL_RESULT\b")
_SUBJECT = re.compile(
    r"(!V\s+)?(TRIAL_VAR_DATA|(TRIAL_VAR|var)\s+\S+|IAREA(\s+FILE)?|IMGLOAD|REGION\s+CHAR)"
)
# Some scripts start the recording first and name the trial straight afterwards.
_LATE_NAME_MS = 500
_WRITTEN_AHEAD = "variables or areas written between trials, given to the trial that follows"
_EITHER_SIDE = (
    "variables or areas both before the first trial and after the last, so that those between two "
    "trials were given to the earlier one"
)


class Stretch(NamedTuple):
    """A span of time in one recording block, in ms."""

    block: Block
    start: float  # inclusive; infinite at the block's own ends
    end: float


@dataclass(eq=False)
class TrialSpan:
    """The messages and the recorded time that belong to one trial."""

    name: str
    index: int
    line: int
    messages: list[Message] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)


def find_trials(events: Events) -> list[TrialSpan]:
    """As in Data Viewer, a trial runs from TRIALID to TRIAL_RESULT, or else to the next TRIALID.

    In a file without TRIALID, each recording block is a trial.
    """
    named_trials = _named_trials(events)
    trials = named_trials or [
        TrialSpan(str(index), index, block.line, [], [Stretch(block, -math.inf, math.inf)])
        for index, block in enumerate(events.blocks, 1)
    ]
    if trials and events.blocks:
        _assign_messages(events, trials, named=bool(named_trials))
    return trials


def _named_trials(events: Events) -> list[TrialSpan]:
    trials: list[TrialSpan] = []
    boundaries: list[tuple[Message, TrialSpan | None]] = []  # with the trial that runs from there
    for message in events.messages:
        if trial_id := _TRIAL_ID.match(message.text):
            index = len(trials) + 1
            trials.append(TrialSpan(trial_id[1] or str(index), index, message.line))
            boundaries.append((message, trials[-1]))
        elif trials and _RESULT.match(message.text):
            boundaries.append((message, None))
    lines = [message.line for message, _ in boundaries]
    for block in events.blocks:
        first, last = bisect_left(lines, block.line), bisect_left(lines, block.end_line)
        _divide_block(block, boundaries[first - 1][1] if first else None, boundaries[first:last])
    return trials


def _divide_block(
    block: Block, current: TrialSpan | None, boundaries: list[tuple[Message, TrialSpan | None]]
) -> None:
    """Give each trial its stretch of a block. `current` is the one running as the block starts."""
    start = -math.inf
    for index, (message, successor) in enumerate(boundaries):
        is_unclaimed = index == 0 and (current is None or bool(current.stretches))
        is_named_late = is_unclaimed and successor and message.time - block.start <= _LATE_NAME_MS
        if not is_named_late:
            # The time of a TRIAL_RESULT still belongs to the trial that it ends.
            end = max(start, message.time if successor else math.nextafter(message.time, math.inf))
            if current:
                current.stretches.append(Stretch(block, start, end))
            start = end
        current = successor
    if current:
        current.stretches.append(Stretch(block, start, math.inf))


def _assign_messages(events: Events, trials: list[TrialSpan], named: bool) -> None:
    """Give each message to a trial. `named` says whether the file marks trials with TRIALID."""
    lines = [trial.line for trial in trials]
    ahead = _written_ahead(events, trials)
    closed = -1  # the last trial whose TRIAL_RESULT has passed
    for message in events.messages:
        index = bisect_right(lines, message.line) - 1
        is_after_result = not named and index == closed and _subject(message) is None
        if _subject(message) in ahead or is_after_result or (not named and index < 0):
            index += 1
        elif _RESULT.match(message.text):
            closed = index
        if 0 <= index < len(trials):
            trials[index].messages.append(message)


def _subject(message: Message) -> str | None:
    """The variable that it sets, or the kind of thing that it puts on the screen."""
    match = _SUBJECT.match(message.text)
    return match[0] if match else None


def _written_ahead(events: Events, trials: list[TrialSpan]) -> set[str]:
    """The subjects of messages that the script writes before their trial, not after it.

    Between two trials, a message could describe either. The file's two ends tell which.
    """
    lines = [trial.line for trial in trials]
    before: set[str] = set()
    inside: set[str] = set()
    between: dict[str, int] = {}
    after: dict[str, int] = {}
    for message in events.messages:
        if not (subject := _subject(message)):
            continue
        index = bisect_right(lines, message.line) - 1
        if index < 0:
            before.add(subject)
        elif message.line < _last_line(trials[index]):
            inside.add(subject)
        elif index == len(trials) - 1:
            after.setdefault(subject, message.line)
        else:
            between.setdefault(subject, message.line)
    ambiguous = (before - inside) & after.keys()
    ahead = before - inside - ambiguous
    for line in sorted(after[subject] for subject in ambiguous):
        events.note(_EITHER_SIDE, line)
    for line in sorted(between[subject] for subject in ahead & between.keys()):
        events.note(_WRITTEN_AHEAD, line)
    return ahead


def _last_line(trial: TrialSpan) -> float:
    """Of its recording. A trial that was not recorded has only its opening line."""
    return trial.stretches[-1].block.end_line if trial.stretches else trial.line


def split_stretches(stretches: list[Stretch], times: list[float]) -> list[list[Stretch]]:
    """The stretches before the first of some rising times, between each two, and after the last."""
    parts = []
    for low, high in pairwise([-math.inf, *times, math.inf]):
        clipped = [
            Stretch(block, max(start, low), min(end, high)) for block, start, end in stretches
        ]
        parts.append([stretch for stretch in clipped if stretch.start < stretch.end])
    return parts
