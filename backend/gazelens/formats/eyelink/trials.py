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
_AHEAD = "variables or areas written between trials, given to the trial that follows"
_EITHER_SIDE = (
    "variables or areas both before the first trial and after the last, so that those between two "
    "trials were given to the earlier one"
)


class Stretch(NamedTuple):
    block: Block
    start: float  # inclusive; infinite at the block's own ends
    end: float


@dataclass(eq=False)
class TrialSpan:
    name: str
    index: int
    line: int
    messages: list[Message] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)


def find_trials(events: Events) -> list[TrialSpan]:
    """As in Data Viewer, a trial runs from TRIALID to TRIAL_RESULT, or else to the next TRIALID.

    In a file without TRIALID, each recording block is a trial.
    """
    named = _named_trials(events)
    trials = named or [
        TrialSpan(str(index), index, block.line, [], [Stretch(block, -math.inf, math.inf)])
        for index, block in enumerate(events.blocks, 1)
    ]
    if trials and events.blocks:
        _deal_messages(events, trials, named=bool(named))
    return trials


def _named_trials(events: Events) -> list[TrialSpan]:
    trials: list[TrialSpan] = []
    turns: list[tuple[Message, TrialSpan | None]] = []  # who has the recording from then on
    for message in events.messages:
        if named := _TRIAL_ID.match(message.text):
            index = len(trials) + 1
            trials.append(TrialSpan(named[1] or str(index), index, message.line))
            turns.append((message, trials[-1]))
        elif trials and _RESULT.match(message.text):
            turns.append((message, None))
    lines = [message.line for message, _ in turns]
    for block in events.blocks:
        first, last = bisect_left(lines, block.line), bisect_left(lines, block.end_line)
        _share(block, turns[first - 1][1] if first else None, turns[first:last])
    return trials


def _share(
    block: Block, owner: TrialSpan | None, turns: list[tuple[Message, TrialSpan | None]]
) -> None:
    """One long recording can hold many trials."""
    start = -math.inf
    for place, (message, successor) in enumerate(turns):
        unclaimed = place == 0 and (owner is None or bool(owner.stretches))
        if not (unclaimed and successor and message.time - block.start <= _LATE_NAME_MS):
            end = max(start, message.time if successor else math.nextafter(message.time, math.inf))
            if owner:
                owner.stretches.append(Stretch(block, start, end))
            start = end
        owner = successor
    if owner:
        owner.stretches.append(Stretch(block, start, math.inf))


def _deal_messages(events: Events, trials: list[TrialSpan], named: bool) -> None:
    lines = [trial.line for trial in trials]
    ahead = _written_ahead(events, trials)
    closed = -1  # the last trial whose TRIAL_RESULT has passed
    for message in events.messages:
        place = bisect_right(lines, message.line) - 1
        over = not named and place == closed and _subject(message) is None
        if _subject(message) in ahead or over or (not named and place < 0):
            place += 1
        elif _RESULT.match(message.text):
            closed = place
        if 0 <= place < len(trials):
            trials[place].messages.append(message)


def _subject(message: Message) -> str | None:
    """The variable that it sets, or the kind of thing that it puts on the screen."""
    match = _SUBJECT.match(message.text)
    return match[0] if match else None


def _written_ahead(events: Events, trials: list[TrialSpan]) -> set[str]:
    """Between two trials, a message could describe either. The file's two ends tell which."""
    lines = [trial.line for trial in trials]
    before: set[str] = set()
    inside: set[str] = set()
    between: dict[str, int] = {}
    after: dict[str, int] = {}
    for message in events.messages:
        if not (subject := _subject(message)):
            continue
        place = bisect_right(lines, message.line) - 1
        if place < 0:
            before.add(subject)
        elif message.line < _last_line(trials[place]):
            inside.add(subject)
        else:
            (after if place == len(trials) - 1 else between).setdefault(subject, message.line)
    doubtful = (before - inside) & after.keys()
    ahead = before - inside - doubtful
    for line in sorted(after[subject] for subject in doubtful):
        events.fault(_EITHER_SIDE, line)
    for line in sorted(between[subject] for subject in ahead & between.keys()):
        events.fault(_AHEAD, line)
    return ahead


def _last_line(trial: TrialSpan) -> float:
    """Of its recording. A trial that was not recorded has only its opening line."""
    return trial.stretches[-1].block.end_line if trial.stretches else trial.line


def cut(stretches: list[Stretch], times: list[float]) -> list[list[Stretch]]:
    """The stretches before the first of some rising times, between each two, and after the last."""
    return [
        [
            Stretch(block, max(start, low), min(end, high))
            for block, start, end in stretches
            if max(start, low) < min(end, high)
        ]
        for low, high in pairwise([-math.inf, *times, math.inf])
    ]
