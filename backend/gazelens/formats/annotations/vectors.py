"""Word vectors as text: GloVe's files, and word2vec's and fastText's, which open with counts."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from itertools import chain, takewhile
from pathlib import Path

import numpy as np

from gazelens.arrays import Floats
from gazelens.errors import GazelensError
from gazelens.formats.files import MAX_LINE_BYTES, BadFile

_GIVE_TEXT_FILE = (
    "Give a text file with a word and its numbers on each line, such as glove.6B.300d.txt"
)
_DOWNLOAD_AGAIN = "Download it again"


def read_vectors(path: Path, limit: int = 400_000) -> tuple[list[str], Floats]:
    """The first `limit` distinct words, and their float32 vectors of shape (words, dimensions).

    A repeated word keeps its first vector. The file may be gzipped.
    """
    lines = _lines(path)
    announced_words, dimensions = None, 0
    if first_line := next(lines, None):
        number, line = first_line
        if b"\r" in line:
            raise BadFile(path.name, "its lines end in CR alone", "Save it with Unix line ends")
        cells = line.split()
        if len(cells) == 2 and all(cell.isdigit() and len(cell) < 12 for cell in cells):
            announced_words, dimensions = map(int, cells)
        else:
            dimensions = len(list(takewhile(_is_number, reversed(cells[1:]))))
            lines = chain([first_line], lines)
        if not dimensions:
            raise BadFile(path.name, "this is not a word with its vector", _GIVE_TEXT_FILE, number)
    vectors: dict[str, Floats] = {}
    lines_read = 0
    for number, line in lines:
        if len(vectors) >= limit:
            break
        lines_read += 1  # noqa: SIM113 (needed after the loop, even an empty one)
        word, vector = _word_and_vector(path.name, number, line, dimensions)
        vectors.setdefault(word, vector)
    else:
        if announced_words and lines_read < announced_words:
            problem = f"it announces {announced_words:,} words and ends after {lines_read:,}"
            raise BadFile(path.name, problem, f"{_DOWNLOAD_AGAIN}, or delete its first line")
    if not vectors:
        raise BadFile(path.name, "it has no vectors", _GIVE_TEXT_FILE)
    return list(vectors), np.stack(list(vectors.values()))


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Bytes, because words may be or hold characters that Unicode counts as space or line ends."""
    try:
        with path.open("rb") as file:
            magic = file.peek(4)
            if magic.startswith(b"PK\3\4"):
                raise BadFile(
                    path.name, "it is a zip archive", "Unpack it and give one of its files"
                )
            stream = gzip.GzipFile(fileobj=file) if magic.startswith(b"\x1f\x8b") else file
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES), b""), 1):
                if b"\0" in line or len(line) == MAX_LINE_BYTES:
                    raise BadFile(path.name, "this is not UTF-8 text", _GIVE_TEXT_FILE, number)
                if number == 1:
                    line = line.removeprefix(codecs.BOM_UTF8)
                if line := line.rstrip():
                    yield number, line
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise BadFile(path.name, "it is damaged or cut short", _DOWNLOAD_AGAIN) from None
    except OSError as error:
        raise GazelensError(f"Could not read {path}: {error.strerror}. Check the path.") from None


def _is_number(cell: bytes) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _word_and_vector(name: str, number: int, line: bytes, dimensions: int) -> tuple[str, Floats]:
    # From the right, because glove.840B has words with spaces, such as ". . .".
    word, *cells = line.rsplit(None, dimensions)
    parts = word.split()
    has_extra_number = len(parts) > 1 and b"." in parts[-1] and _is_number(parts[-1])
    if len(cells) != dimensions or has_extra_number:
        problem = (
            f"this is not a word and {dimensions} numbers, as the first line leads one to expect"
        )
        raise BadFile(name, problem, f"{_DOWNLOAD_AGAIN}, or delete this line", number)
    try:
        with np.errstate(over="ignore"):
            vector = np.array(cells, dtype=np.float32)
    except ValueError:
        vector = np.full(1, np.nan, dtype=np.float32)
    if not np.isfinite(vector).all():
        problem = f"its last {dimensions} values are not all finite numbers"
        raise BadFile(name, problem, f"Correct or delete this line. {_GIVE_TEXT_FILE}", number)
    return word.decode(errors="replace"), vector
