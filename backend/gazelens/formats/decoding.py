"""Bytes to text, in whatever encoding people's tools have saved them."""

import codecs
import io
import re
from collections.abc import Iterator

import chardet
import numpy as np

from gazelens.formats.files import HEAD_BYTES, MAX_LINE_BYTES, MAX_ROWS, BadFile, InputFile

# What editors, spreadsheets and trackers write. Rarer ones would only be guessed wrongly.
_CANDIDATE_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949)),
    *("gb18030", "big5hkscs", "euc-jp", "koi8-r", "mac-roman"),
    *("iso8859-2", "iso8859-5", "iso8859-7"),
)
# These can spell lone surrogates, which no database or page can hold.
_ESCAPE_CODECS = ("utf-7", "unicode-escape", "raw-unicode-escape", "punycode", "idna")
_BLOCK_BYTES = 2**17


def find_encoding(file: InputFile, requested: str | None = None) -> tuple[str, str | None]:
    """The `requested` encoding or the detected one, and a warning if it is a guess (not UTF)."""
    if requested:
        return _checked_encoding(file, requested), None
    detected = chardet.detect(
        _detection_sample(file), include_encodings=_CANDIDATE_ENCODINGS, compat_names=False
    )
    encoding = detected["encoding"]
    if encoding is None or encoding == "ascii":
        return "utf-8", None
    if encoding.startswith("utf"):
        return encoding, None
    return encoding, (
        f"{file.name} is not UTF-8 and was read as {encoding}. If letters look wrong, name its "
        "encoding."
    )


def _checked_encoding(file: InputFile, requested: str) -> str:
    try:
        "".encode(requested)
        if codecs.lookup(requested).name in _ESCAPE_CODECS:
            raise LookupError(requested)
    except (LookupError, ValueError):
        cure = "Name one such as utf-8 or cp1252"
        raise BadFile(file.name, f"there is no encoding {requested!r}", cure) from None
    return "utf-8-sig" if codecs.lookup(requested).name == "utf-8" else requested


def _detection_sample(file: InputFile) -> bytes:
    """The distinct words around the first non-ASCII bytes. Numbers would mislead the detector."""
    if b"\0" in file.head:  # UTF-16 cannot be cut into words by bytes
        return file.head
    with file.open() as stream:
        while block := stream.read(_BLOCK_BYTES):
            if not block.isascii():
                words = re.split(rb"[\t-?]+", block + stream.readline(_BLOCK_BYTES // 2))
                return b" ".join(dict.fromkeys(words))
    return b""


def text_lines(file: InputFile, encoding: str) -> Iterator[str]:
    """Stream the lines with their line ends. Raises BadFile for an overlong or undecodable one."""
    number = 0
    try:
        with io.TextIOWrapper(file.open(), encoding, newline="") as stream:
            while line := stream.readline(MAX_LINE_BYTES + 1):
                number += 1
                if len(line) > MAX_LINE_BYTES:
                    problem = f"a line is longer than {MAX_LINE_BYTES:,} characters"
                    raise BadFile(file.name, problem, "Check that this is a text export", number)
                yield line
    except UnicodeError:
        raise _undecodable(file, encoding) from None


def numbered_lines(file: InputFile, encoding: str) -> Iterator[tuple[int, str]]:
    """Stream (line number from 1, line), without line ends, byte-order marks, NUL or Ctrl-Z."""
    if max(count_characters(file, "\n\r")) > MAX_ROWS:
        raise BadFile(file.name, f"it has more than {MAX_ROWS:,} lines", "Split it into several")
    for number, line in enumerate(text_lines(file, encoding), 1):
        yield number, line.replace("\0", "").lstrip("\ufeff").rstrip("\r\n\x1a")


def count_characters(file: InputFile, characters: str) -> list[int]:
    """How often each of these ASCII characters occurs. Counting bytes is faster than parsing."""
    counts = np.zeros(len(characters), dtype=np.int64)
    with file.open() as stream:
        while block := stream.read(_BLOCK_BYTES):
            content = np.frombuffer(block, np.uint8)
            counts += [np.count_nonzero(content == ord(character)) for character in characters]
    return list(counts.tolist())


def head_lines(file: InputFile) -> list[str]:
    """The whole lines of the file's head, each with its own line end."""
    encoding, _ = find_encoding(InputFile.of(file.name, file.head))
    lines = io.StringIO(file.head.decode(encoding, "replace"), newline="").readlines()
    last_may_be_cut = len(file.head) == HEAD_BYTES and len(lines) > 1
    return lines[:-1] if last_may_be_cut else lines


def opening_lines(file: InputFile) -> list[str]:
    """The first 500 lines that are not empty, without line ends, to recognise a format by."""
    return [line.rstrip("\r\n") for line in head_lines(file) if line.strip(" \t\r\n,;")][:500]


def whole_text(file: InputFile, encoding: str) -> str:
    """The decoded file. Raises BadFile if it is too large to hold, or not in this encoding."""
    try:
        return file.read_all().decode(encoding)
    except UnicodeError:
        raise _undecodable(file, encoding) from None


def _undecodable(file: InputFile, encoding: str) -> BadFile:
    cure = "Name its encoding, or save it again as UTF-8"
    return BadFile(file.name, f"part of it is not {encoding} text", cure)
