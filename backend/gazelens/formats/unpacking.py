"""Uploads to plain files: archives are recognised by content and unpacked within limits."""

import bz2
import gzip
import io
import lzma
import os
import re
import struct
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO

from gazelens.formats.files import (
    MAX_FILES,
    MAX_UNPACKED_BYTES,
    MAX_UPLOAD_BYTES,
    OPENING_BYTES,
    BadFile,
    InputFile,
)

# Deflate cannot pass about 1,000 to 1; the most repetitive reports stay far below half of that.
MAX_RATIO = 500
RATIO_FREE_BYTES = 32 * 2**20  # anything this small is harmless at any ratio
_MAX_DEPTH = 2  # archives of one kind inside each other
_MAGIC = {
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "gzip": rb"\x1f\x8b\x08",
    "bzip2": rb"BZh[1-9]1AY&SY",  # R packs its data in any of these three
    "xz": rb"\xfd7zXZ\0",
}
_DECOMPRESSORS: dict[str, Callable[[BinaryIO], io.BufferedIOBase]] = {
    "gzip": lambda raw: gzip.GzipFile(fileobj=raw),
    "bzip2": bz2.BZ2File,
    "xz": lzma.LZMAFile,
}
_CLUTTER = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini"}
_BLOCK = 2**20
_ENCRYPTED_FLAGS, _UTF8_NAME_FLAG = 0x41, 0x800  # of a zip's member
_DAMAGE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    EOFError,
    OSError,
    ValueError,
    OverflowError,
    NotImplementedError,
)
_UNPACK_BY_HAND = "Unpack it yourself and add the files that are in it"
_IMPORT_IN_PARTS = "Import the files in several parts"


def unpack(
    files: Sequence[tuple[str, Path]],
    scratch: Path,
    opening_suffices: Callable[[InputFile], bool] = lambda file: False,
) -> list[InputFile]:
    """The plain files in `files` (the user's name for each, and its path), in the order given.

    A member is named `archive.zip/folder/member`. A name that is taken moves into a folder
    `(2)`, so that its stem, which may name the reader, stays. `scratch` must outlive the result.
    Of a file for which `opening_suffices`, only the first OPENING_BYTES are unpacked.
    """
    uploads = [(_safe_name(name), path) for name, path in files]
    sizes = _with_sizes([(name, path) for name, path in uploads if not _is_clutter(name)])
    unpacker = _Unpacker(scratch, opening_suffices)
    for name, path, size in sizes:
        unpacker.add_upload(name, path, size)
    if uploads and not unpacker.files:
        raise BadFile(uploads[0][0], "there is no data file in it", "Add the exported files")
    return list(unpacker.files.values())


def _with_sizes(uploads: Sequence[tuple[str, Path]]) -> list[tuple[str, Path, int]]:
    sized, total = [], 0
    for name, path in uploads:
        with _reading(name):
            if path.is_dir():
                continue
            size = path.stat().st_size
            if not path.is_file():
                raise BadFile(name, "it is not an ordinary file", "Save it to a file first")
        total += size
        if total > MAX_UPLOAD_BYTES:
            raise BadFile(
                name, f"the upload is larger than {_gib(MAX_UPLOAD_BYTES)}", _IMPORT_IN_PARTS
            )
        sized.append((name, path, size))
        _check_count(name, len(sized))
    return sized


class _Unpacker:
    """Collects plain files, and counts what is unpacked against the limits."""

    def __init__(self, scratch: Path, opening_suffices: Callable[[InputFile], bool]) -> None:
        self.scratch, self.opening_suffices = scratch, opening_suffices
        self.files: dict[str, InputFile] = {}
        self._repeats: Counter[str] = Counter()
        self._written = self._member_count = 0
        self._upload_size = self._written_before_upload = 0

    def add_upload(self, name: str, path: Path, size: int) -> None:
        self._upload_size, self._written_before_upload = size, self._written
        self._add(name, path, ())

    def _add(self, name: str, path: Path, enclosing_kinds: tuple[str, ...]) -> None:
        kind = _archive_kind(name, path)
        if kind is None:
            self._keep(name, path)
            return
        if enclosing_kinds.count(kind) >= _MAX_DEPTH:
            raise BadFile(name, "it is an archive packed inside too many others", _UNPACK_BY_HAND)
        parts = self._unzip(name, path) if kind == "zip" else self._decompress(name, path, kind)
        for part_name, part in parts:
            self._add(part_name, part, (*enclosing_kinds, kind))
        if enclosing_kinds:
            path.unlink()

    def _keep(self, name: str, path: Path) -> None:
        # Browsers sometimes unpack a download and leave its name alone.
        wanted = PurePosixPath(_unpacked_name(name))
        free_name = str(wanted)
        while free_name in self.files:
            self._repeats[str(wanted)] += 1
            free_name = str(wanted.parent / f"({self._repeats[str(wanted)] + 1})" / wanted.name)
        self.files[free_name] = InputFile(free_name, _opener(free_name, path), self.files)
        _check_count(name, len(self.files))

    def _decompress(self, name: str, path: Path, kind: str) -> list[tuple[str, Path]]:
        # The size in a gzip trailer wraps at 4 GiB and is noise if the file is cut short.
        with _unpacking(name), path.open("rb") as raw, _DECOMPRESSORS[kind](raw) as stream:
            return [(name, self._copy(name, stream, raw.tell))]

    def _unzip(self, name: str, path: Path) -> list[tuple[str, Path]]:
        parts = []
        with _unpacking(name), zipfile.ZipFile(path) as archive:
            members = _members(name, archive)
            self._member_count += len(members)
            _check_count(name, self._member_count)
            self._check_size(name, self._written + sum(info.file_size for _, info in members))
            for member, info in members:
                with _unpacking(member), archive.open(info) as stream:
                    parts.append((member, self._copy(member, stream, lambda: self._upload_size)))
        return parts

    def _copy(
        self, name: str, stream: IO[bytes] | io.BufferedIOBase, packed_bytes: Callable[[], int]
    ) -> Path:
        """Write a stream to a scratch file. `packed_bytes` says how much input has produced it."""
        with _writing(name):
            self.scratch.mkdir(parents=True, exist_ok=True)
            handle, path = tempfile.mkstemp(dir=self.scratch)
        with os.fdopen(handle, "wb") as copy:
            while block := stream.read(_BLOCK):
                self._written += len(block)
                self._check_size(name, self._written)
                _check_ratio(name, copy.tell() + len(block), packed_bytes())
                with _writing(name):
                    copy.write(block)
                    copy.flush()
                if copy.tell() == OPENING_BYTES and self._opening_is_enough(name, Path(path)):
                    break
        return Path(path)

    def _opening_is_enough(self, name: str, path: Path) -> bool:
        return self.opening_suffices(InputFile(_unpacked_name(name), _opener(name, path)))

    def _check_size(self, name: str, total: int) -> None:
        if total > MAX_UNPACKED_BYTES:
            problem = f"the upload unpacks to more than {_gib(MAX_UNPACKED_BYTES)}"
            raise BadFile(name, problem, _IMPORT_IN_PARTS)
        _check_ratio(name, total - self._written_before_upload, self._upload_size)


def _unpacked_name(name: str) -> str:
    return re.sub(r"(?i)(?<=[^/])\.(gz|bz2|xz)$", "", name)


def _archive_kind(name: str, path: Path) -> str | None:
    """A key of _MAGIC, or None for a file that is to be parsed as it is."""
    with _reading(name), path.open("rb") as stream:
        opening = stream.read(10)
    kind = next((kind for kind, magic in _MAGIC.items() if re.match(magic, opening)), None)
    if kind == "zip":
        with _unpacking(name), zipfile.ZipFile(path) as archive:
            if _is_document(set(archive.namelist())):
                return None
    return kind


def _is_document(names: set[str]) -> bool:
    """Office and OpenDocument files are zips, but their parsers want them whole."""
    return "[Content_Types].xml" in names or {"mimetype", "content.xml"} <= names


def _members(name: str, archive: zipfile.ZipFile) -> list[tuple[str, zipfile.ZipInfo]]:
    members = []
    for info in archive.infolist():
        member = f"{name}/{_safe_name(_member_name(info))}"
        if info.filename.endswith(("/", "\\")) or _is_clutter(member):
            continue
        if info.flag_bits & _ENCRYPTED_FLAGS:
            raise BadFile(member, "it is protected by a password", _UNPACK_BY_HAND)
        # zipfile unpacks the other methods without a bound on memory, or not at all.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadFile(
                member, "it is packed by a method other than ordinary zip", _UNPACK_BY_HAND
            )
        members.append((member, info))
    return members


def _member_name(info: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without the flag that says so."""
    if info.flag_bits & _UTF8_NAME_FLAG:
        return info.filename
    try:
        return info.filename.encode("cp437").decode()
    except UnicodeError:
        return info.filename


def _safe_name(name: str) -> str:
    """A relative path of printable characters, with forward slashes."""
    name = name.replace("\\", "/")
    printable = "".join(character if character.isprintable() else "_" for character in name)
    parts = [part for part in printable.split("/") if part not in ("", ".", "..")]
    return "/".join(parts) or "unnamed"


def _is_clutter(name: str) -> bool:
    parts = name.split("/")
    return not _CLUTTER.isdisjoint(parts) or parts[-1].startswith("._")


def _opener(name: str, path: Path) -> Callable[[], BinaryIO]:
    def open_file() -> BinaryIO:
        with _reading(name):
            return path.open("rb")

    return open_file


def _check_count(name: str, count: int) -> None:
    if count > MAX_FILES:
        raise BadFile(name, f"the upload holds more than {MAX_FILES:,} files", _IMPORT_IN_PARTS)


def _check_ratio(name: str, unpacked: int, packed_bytes: int) -> None:
    if unpacked > max(RATIO_FREE_BYTES, MAX_RATIO * packed_bytes):
        problem = f"it unpacks to more than {MAX_RATIO} times its size, which no recording does"
        raise BadFile(name, problem, "Check that this is the right file")


def _gib(size: int) -> str:
    return f"{size / 2**30:g} GiB"


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise BadFile(name, "there is no such file", "Check its name and folder") from None
    except OSError as error:
        problem = f"it cannot be opened ({error.strerror})"
        raise BadFile(name, problem, "Check its permissions, or copy it elsewhere") from None


@contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"its unpacked copy cannot be written ({error.strerror})"
        raise BadFile(name, problem, "Free some space on the data folder's disk") from None


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE_ERRORS:
        cure = "Copy or download it again, or pack it again from the original"
        raise BadFile(name, "the archive is damaged or cut short", cure) from None
