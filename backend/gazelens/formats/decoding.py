"""Bytes to text, in whatever encoding people's tools have saved them."""

import codecs
import io
from collections.abc import Iterator
from itertools import islice

from charset_normalizer import from_bytes

from gazelens.formats.files import MAX_LINE_BYTES, MAX_ROWS, BadFile, InputFile

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# These can spell halves of characters, which no database or page can hold.
_ESCAPING = ("utf-7", "unicode-escape", "raw-unicode-escape", "punycode", "idna")
_BLOCK = 2**20


def find_encoding(file: InputFile, named: str | None = None) -> tuple[str, str | None]:
    """The encoding, and a warning if it had to be guessed."""
    if named:
        try:
            "".encode(named)
            if codecs.lookup(named).name in _ESCAPING:
                raise LookupError(named)
        except (LookupError, ValueError):
            cure = "Name one such as utf-8 or cp1252"
            raise BadFile(file.name, f"there is no encoding {named!r}", cure) from None
        return ("utf-8-sig" if codecs.lookup(named).name == "utf-8" else named), None
    for mark, encoding in _MARKS:
        if file.head.startswith(mark):
            return encoding, None
    even, odd = file.head[0::2].count(0), file.head[1::2].count(0)
    if max(even, odd) > len(file.head) // 8:
        return ("utf-16-le" if odd > even else "utf-16-be"), None
    decoder = codecs.getincrementaldecoder("utf-8")()
    with file.open() as stream:
        while block := stream.read(_BLOCK):
            try:
                if not block.isascii() or decoder.getstate()[0]:
                    decoder.decode(block)
            except UnicodeDecodeError:
                encoding = _legacy_encoding(block)
                return encoding, (
                    f"{file.name} is not UTF-8 and was read as {encoding}. If letters look wrong, "
                    "name its encoding."
                )
    return "utf-8", None


def _legacy_encoding(block: bytes) -> str:
    """Western text has single accented letters; other scripts have runs of high bytes."""
    lines = b"\n".join(line for line in block.splitlines() if not line.isascii())[: 2**15]
    high = [byte > 127 for byte in lines]
    in_runs = sum(a and b and c for a, b, c in zip(high, high[1:], high[2:], strict=False))
    if in_runs > sum(high) / 5 and (best := from_bytes(lines).best()):
        return best.encoding
    return "latin-1" if set(lines) & {0x81, 0x8D, 0x8F, 0x90, 0x9D} else "cp1252"


def text_lines(file: InputFile, encoding: str) -> Iterator[str]:
    """Streamed, each with its own line end."""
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
    """Without their ends, and without the marks that joined or padded files carry."""
    for number, line in enumerate(text_lines(file, encoding), 1):
        if number > MAX_ROWS:
            problem = f"it has more than {MAX_ROWS:,} lines"
            raise BadFile(file.name, problem, "Split it into several")
        yield number, line.replace("\0", "").lstrip("\ufeff").rstrip("\r\n\x1a")


def opening_lines(file: InputFile) -> list[str]:
    """The first few hundred that are not empty, to recognise a format by."""
    encoding, _ = find_encoding(InputFile.of(file.name, file.head))
    lines = io.StringIO(file.head.decode(encoding, "replace"), newline=None)
    return list(islice((line.rstrip("\n") for line in lines if line.strip(" \t\n,;")), 500))


def whole_text(file: InputFile, encoding: str) -> str:
    try:
        return file.read_all().decode(encoding)
    except UnicodeError:
        raise _undecodable(file, encoding) from None


def _undecodable(file: InputFile, encoding: str) -> BadFile:
    cure = "Name its encoding, or save it again as UTF-8"
    return BadFile(file.name, f"part of it is not {encoding} text", cure)
