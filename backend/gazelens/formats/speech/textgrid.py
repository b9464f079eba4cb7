"""Praat's TextGrid. Its long and its short form hold the same strings and numbers in order.

praatio is only the test oracle: without a word, it drops a last interval that no line end follows,
the labels of an indented file and minus signs, and it accepts a file that was cut short.
"""

import math
import re

from gazelens.formats.files import BadFile
from gazelens.gaze.prosody import Interval

_VALUE = re.compile(r'"((?:[^"]+|"")*+)"|![^\n]*|\[[^\]\n]*\]|(?<![^\s=])([-+.\d]\S*)')
_AGAIN = "Open it in Praat and save it again as a text file"


class _Values:
    def __init__(self, name: str, content: str) -> None:
        self.name, self.content, self.offset = name, content, 0
        self._found = (match for match in _VALUE.finditer(content) if match.lastindex)

    def refuse(self, problem: str, cure: str = _AGAIN) -> BadFile:
        return BadFile(self.name, problem, cure, self.content.count("\n", 0, self.offset) + 1)

    def _next(self) -> re.Match[str]:
        if (match := next(self._found, None)) is None:
            raise self.refuse("it ends before its last interval", "Copy or save it again")
        self.offset = match.start()
        return match

    def string(self) -> str:
        if (match := self._next())[1] is None:
            raise self.refuse(f"{match[0][:40]} stands where a label in quotes belongs")
        return match[1].replace('""', '"')

    def number(self) -> float:
        match = self._next()
        try:
            if math.isfinite(value := float(match[0])):
                return value
        except ValueError:
            pass
        raise self.refuse(f"{match[0][:40]} stands where a number belongs")

    def require_end(self) -> None:
        if match := next(self._found, None):
            self.offset = match.start()
            raise self.refuse("it has more tiers or intervals than it announces")


def read_tiers(name: str, content: str) -> list[tuple[str, list[Interval]]]:
    """The interval tiers with their names."""
    values = _Values(name, re.sub(r"\r\n?", "\n", content))
    _ = values.string(), values.string(), values.number(), values.number()
    tiers = []
    for _number in range(int(values.number())):
        kind, title, *_times = values.string(), values.string(), values.number(), values.number()
        size = int(values.number())
        if kind == "IntervalTier":
            tiers.append((title, _intervals(values, size)))
        elif kind == "TextTier":
            for _point in range(size):
                values.number(), values.string()
        else:
            raise values.refuse(f"{kind[:40]!r} is no kind of tier")
    values.require_end()
    return tiers


def _intervals(values: _Values, size: int) -> list[Interval]:
    intervals: list[Interval] = []
    for _ in range(size):
        start, end = values.number(), values.number()
        if end < start or start < (intervals[-1].end - 1e-6 if intervals else 0):
            problem = f"the interval from {start:g} to {end:g} s runs backwards or overlaps another"
            raise values.refuse(problem, "Correct its times")
        intervals.append(Interval(start, end, values.string().strip()))
    return intervals
