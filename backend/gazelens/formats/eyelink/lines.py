"""The lines of an EyeLink ASC file, streamed in blocks so that samples are skipped in bulk."""

import io
import math
import re
from collections.abc import Iterator

from gazelens.formats.decoding import find_encoding
from gazelens.formats.files import MAX_LINE_BYTES, BadFile, InputFile

_BLOCK = min(2**18, MAX_LINE_BYTES)
# Only samples start with a digit. A pattern that opens with a literal is scanned for quickly.
_EVENT = re.compile(r"\n([^0-9\n][^\n]*)")
# Converters write 1e8 for a lost position; no screen or pupil comes near this.
_LOST_POSITION = 1e7
_MAX_TIME = 1e15


class Lines:
    """Numbered lines, in any encoding and with any line ends."""

    def __init__(self, file: InputFile, encoding: str | None) -> None:
        self.file = file
        self.encoding, self.warning = find_encoding(file, encoding)

    def events(self) -> Iterator[tuple[int, str]]:
        """Everything but the samples, without NUL, which pads files and no database holds."""
        for number, block in self._blocks():
            counted = 0
            for match in _EVENT.finditer(block):
                number += block.count("\n", counted, match.start(1))
                counted = match.start(1)
                yield number, self._decoded(match[1].replace("\0", ""))

    def samples(self) -> Iterator[tuple[int, str]]:
        """The lines that start with a digit."""
        for lines_before, block in self._blocks():
            for number, line in enumerate(block.split("\n"), lines_before):
                if line[:1].isdigit():
                    yield number, line

    def _decoded(self, line: str) -> str:
        """The converter writes its header in the system's code page, even above UTF-8 messages."""
        if not self.warning or line.isascii():
            return line
        raw = line.encode("latin-1")
        try:
            return raw.decode("utf-8")
        except UnicodeError:
            return raw.decode(self.encoding, "replace")

    def _blocks(self) -> Iterator[tuple[int, str]]:
        """The number of lines before each block, and its whole lines, each after a line break."""
        lines_before, unfinished = 0, "\n"
        for text in self._texts():
            block = unfinished + text
            first_line_end = block.find("\n", 1)
            if (first_line_end if first_line_end > 0 else len(block)) > MAX_LINE_BYTES + 1:
                problem = f"a line is longer than {MAX_LINE_BYTES:,} characters"
                raise BadFile(
                    self.file.name, problem, "Convert it again with edf2asc", lines_before + 1
                )
            end = block.rfind("\n")
            yield lines_before, block[:end]
            lines_before, unfinished = lines_before + block.count("\n", 0, end), block[end:]
        yield lines_before, unfinished

    def _texts(self) -> Iterator[str]:
        encoding = "latin-1" if self.warning else self.encoding
        try:
            with io.TextIOWrapper(self.file.open(), encoding, "replace") as stream:
                while text := stream.read(_BLOCK):
                    yield text
        except UnicodeError:
            problem = f"it is not {encoding} text"
            raise BadFile(self.file.name, problem, "Name its encoding") from None


def milliseconds(field: str) -> float:
    """NaN unless it is a time. The converter writes a decimal comma in some locales."""
    try:
        value = float(field.replace(",", "."))
    except ValueError:
        return math.nan
    return value if abs(value) < _MAX_TIME else math.nan


def measurement(field: str) -> float:
    """A position or a pupil size, NaN where the tracker lost it."""
    value = milliseconds(field)
    return value if abs(value) < _LOST_POSITION else math.nan
