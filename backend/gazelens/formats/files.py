"""A file on its way in, the limits on it, and the error that names a place in it."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import BinaryIO

from gazelens.errors import GazelensError
from gazelens.formats.contents import TableGuess

# Each is well above real use; docs/reference/formats.md states them.
MAX_UPLOAD_BYTES = 4 * 2**30
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_FILES = 20_000
MAX_IN_MEMORY_BYTES = 512 * 2**20  # for formats that cannot be streamed: JSON, Excel
MAX_ROWS = 20_000_000
MAX_COLUMNS = 5_000
MAX_LINE_BYTES = 2**20
MAX_TEXT_CHARACTERS = 200_000
MAX_TABLE_WORDS = 1_000_000  # of a dictionary or a table of features, which is stored as one row
MAX_TABLE_VALUES = 16_000_000
HEAD_BYTES = 2**16
OPENING_BYTES = 4 * 2**20  # a preview reads the rows that begin in the first half of these


class BadFile(GazelensError):
    """A file that cannot be read. The message names the file, line, problem and cure."""

    guess: TableGuess | None = None  # of a table's columns, from which the user can correct them

    def __init__(self, name: str, problem: str, cure: str, line: int | None = None) -> None:
        """`problem` and `cure` are sentences without their last full stop."""
        place = f"{name}, line {line:,}" if line else name
        super().__init__(f"{place}: {problem}. {cure}.")


@dataclass(frozen=True, eq=False)
class InputFile:
    """A file to parse, which can be opened many times. It is unpacked, so its name has no .gz."""

    name: str  # with forward slashes, if it came in a folder or an archive
    open: Callable[[], BinaryIO]
    siblings: Mapping[str, "InputFile"] = field(default_factory=dict)  # by name, this one too

    @classmethod
    def of(cls, name: str, content: bytes) -> "InputFile":
        """A file held in memory."""
        return cls(name, lambda: io.BytesIO(content))

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @cached_property
    def head(self) -> bytes:
        """The first HEAD_BYTES, by which a format is recognised."""
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @property
    def head_text(self) -> str:
        """Good enough to recognise ASCII keywords in any usual encoding, UTF-16 included."""
        return self.head.replace(b"\0", b"").decode("latin-1").lstrip("\xef\xbb\xbf\xff\xfe")

    def read_all(self) -> bytes:
        """Raises BadFile beyond MAX_IN_MEMORY_BYTES."""
        with self.open() as stream:
            content = stream.read(MAX_IN_MEMORY_BYTES + 1)
        if len(content) > MAX_IN_MEMORY_BYTES:
            limit = f"{MAX_IN_MEMORY_BYTES // 2**20} MiB"
            raise BadFile(self.name, f"it is larger than {limit}", "Split it into several files")
        return content
