"""Praat's TextGrid, in its long and its short text form, parsed by praatio.

praatio is never given the file as it is, because it misreads some without a word. In the short
form it stops at an empty line, loses indented labels, and drops a last line that has no line end.
In the long form it drops minus signs and takes comments into labels. It never checks the counts
that a file announces, so a file that was cut short passes. Both forms hold the same values in the
same order, so these are rewritten as a clean short form, and the result is checked against them.
"""

import math
import re
from collections.abc import Sequence
from itertools import islice

from praatio.utilities.constants import INTERVAL_TIER, POINT_TIER
from praatio.utilities.textgrid_io import parseTextgridStr

from gazelens.formats.files import BadFile
from gazelens.gaze.prosody import Interval

MAX_VALUES = 3_000_000  # a million intervals; an hour of words and phones has some 50,000
# A string (group 1) or a number (group 2). Comments and [indices] match only to be skipped.
_VALUE = re.compile(r'("(?:[^"]+|"")*+")|![^\n]*|\[[^\]\n]*\]|(?<![^\s=])([-+.\d]\S*)')
# Strings (s) and numbers (n): the file's header, then each tier's with its intervals or points.
_ORDER = re.compile(r"ssnnn(?:ssnnn(?:(?:nns)+|(?:ns)+)?)*")
_HEADER_VALUES = 5  # of the file and of a tier: two strings, start, end, and a count
_ENTRY_VALUES = {INTERVAL_TIER: 3, POINT_TIER: 2}
_SAVE_AGAIN = "Open it in Praat and save it again as a text file"


class _Values:
    """A file's strings and numbers in order, each of which knows its line."""

    def __init__(self, name: str, content: str) -> None:
        self._name, self._content = name, re.sub(r"\r\n?", "\n", content)
        matches = (match for match in _VALUE.finditer(self._content) if match.lastindex)
        self._matches = list(islice(matches, MAX_VALUES + 1))
        if len(self) > MAX_VALUES:
            problem = f"it has more than {MAX_VALUES:,} times and labels"
            raise BadFile(name, problem, "Split the recording into shorter ones")
        self._check_order()

    def __len__(self) -> int:
        return len(self._matches)

    def _check_order(self) -> None:
        kinds = "".join("s" if match[1] else "n" for match in self._matches)
        end = in_order.end() if (in_order := _ORDER.match(kinds)) else 0
        if in_order and end == len(self):
            return
        if any(whole.startswith(kinds[end:]) for whole in ("nns", "ssnnn")):
            raise self.cut_short()
        raise self.error(end, "from here, a number or a label in quotes is missing or misplaced")

    def number(self, index: int) -> float:
        text = self.text(index)
        try:
            if math.isfinite(value := float(text)):
                return value
        except ValueError:
            pass
        raise self.error(index, f"{text[:40]} stands where a number belongs")

    def text(self, index: int) -> str:
        return self._matches[index][0]

    def short_form(self) -> str:
        # With a point, or praatio takes 1e-05 for an integer. 17 digits keep a float exact.
        lines = [match[1] or f"{self.number(i):.16e}" for i, match in enumerate(self._matches)]
        header = ['File type = "ooTextFile short"', '"TextGrid"', "", *lines[2:4], "<exists>"]
        return "\n".join([*header, *lines[4:], ""])

    def error(self, index: int, problem: str, cure: str = _SAVE_AGAIN) -> BadFile:
        offset = self._matches[index].start() if self._matches else 0
        return BadFile(self._name, problem, cure, self._content.count("\n", 0, offset) + 1)

    def cut_short(self) -> BadFile:
        return self.error(-1, "it ends before its last interval", "Copy or save it again")


def read_tiers(name: str, content: str) -> list[tuple[str, list[Interval]]]:
    """The interval tiers with their names, in seconds. Point tiers are left out.

    `name` is the file's, for the BadFile that is raised if it is damaged.
    """
    values = _Values(name, content)
    short_form = values.short_form()
    position = _HEADER_VALUES  # the index of the next value
    tiers = []
    if len(values) > position:
        try:
            tiers = parseTextgridStr(short_form, includeEmptyIntervals=True)["tiers"]
        except (ValueError, IndexError):
            raise values.error(position, "its tiers cannot be told apart") from None
    interval_tiers = []
    announced_tiers = int(values.number(_HEADER_VALUES - 1))
    for tier in tiers[:announced_tiers]:
        # praatio finds tiers by searching for their class, even in labels, and skips other classes.
        if position == len(values) or values.text(position) != f'"{tier["class"]}"':
            raise values.error(min(position, len(values) - 1), "its tiers cannot be told apart")
        position += _HEADER_VALUES
        announced = int(values.number(position - 1))
        end = position + announced * _ENTRY_VALUES[tier["class"]]
        if end > len(values):
            raise values.cut_short()
        if len(tier["entries"]) != announced:
            problem = f"a tier announces {announced:,} entries, but {len(tier['entries']):,} follow"
            raise values.error(position - 1, problem)
        if tier["class"] == INTERVAL_TIER:
            interval_tiers.append((tier["name"], _intervals(tier["entries"], values, position)))
        position = end
    if position < len(values):
        raise values.error(position, "it has more tiers or intervals than it announces")
    if len(tiers) < announced_tiers:
        raise values.cut_short()
    return interval_tiers


def _intervals(
    entries: Sequence[tuple[str, str, str]], values: _Values, position: int
) -> list[Interval]:
    """praatio's entries, whose times are still text. `position` is that of their first value."""
    intervals: list[Interval] = []
    for index, (start_text, end_text, label) in enumerate(entries):
        start, end = float(start_text), float(end_text)
        earliest = intervals[-1].end - 1e-6 if intervals else 0
        if end < start or start < earliest:
            problem = f"the interval from {start:g} to {end:g} s runs backwards or overlaps another"
            raise values.error(position + 3 * index + 1, problem, "Correct its times")
        intervals.append(Interval(start, end, label))
    return intervals
