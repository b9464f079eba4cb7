"""The file: a ZIP whose manifest lists every other member with its size and checksum."""

import hashlib
import json
import re
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO

from pydantic import BaseModel, Field, ValidationError

from gazelens.errors import GazelensError

# Raise it only if this container changes, and keep reading the old one. Tables go by `revision`.
FORMAT = 1
MANIFEST = "manifest.json"
CHUNK_BYTES = 2**20
_MAX_MANIFEST_BYTES = 2**27
_MAX_LINE_BYTES = 2**30  # neither database holds a longer value
_UNPORTABLE = re.compile(
    r'[\x00-\x1f\x7f\ud800-\udfff<>:"/\\|?*]|[. ]$|^$|^(con|prn|aux|nul|(com|lpt)\d) *(\.|$)', re.I
)
# What zipfile raises for damage, depending on where it is.
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


class Refused(GazelensError):
    """Why an archive is not restored, and what to do. The caller names the file."""


class Damaged(Refused):
    """The file is no backup, or no intact one."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"{reason}. Copy the file again, or make a new one with `gazelens backup`."
        )


class Newer(Refused):
    """A later version of Gazelens wrote the archive."""

    def __init__(self, version: object) -> None:
        super().__init__(
            f"a newer Gazelens ({str(version)[:40]!r}) wrote it. Upgrade Gazelens to restore it."
        )


class Member(BaseModel):
    """A file in the archive, as the manifest lists it. `size` is in bytes, uncompressed."""

    size: int = Field(ge=0)
    sha256: str
    rows: int | None = None  # of a table


class Manifest(BaseModel):
    """The archive's table of contents, with the versions that wrote it."""

    format: int = Field(ge=1)
    gazelens: str
    revision: str  # Alembic's
    created_at: datetime
    members: dict[str, Member]


def is_portable(name: str) -> bool:
    """Whether it is a plain file name on every system, and so cannot lead out of its folder."""
    return not _UNPORTABLE.search(name) and len(name.encode()) <= 255


class NewArchive:
    """An archive that is being written. It is valid only after `finish`."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        self.members: dict[str, Member] = {}

    def add(self, name: str, chunks: Iterable[bytes], compress: bool = True) -> int:
        """Write one member. Returns the number of chunks."""
        digest, size, chunk_count = hashlib.sha256(), 0, 0
        entry = name if compress else zipfile.ZipInfo(name, time.localtime()[:6])
        with self._file.open(entry, "w", force_zip64=True) as member:
            for chunk in chunks:
                digest.update(chunk)
                size += member.write(chunk)
                chunk_count += 1
        self.members[name] = Member(size=size, sha256=digest.hexdigest())
        return chunk_count

    def add_table(self, name: str, lines: Iterable[bytes]) -> None:
        """Write a table as JSON lines, one for each row."""
        rows = self.add(member := f"tables/{name}.jsonl", lines)
        self.members[member].rows = rows

    def finish(self, manifest: Manifest) -> None:
        self._file.writestr(MANIFEST, manifest.model_dump_json(indent=1, exclude_none=True))


@contextmanager
def writing(stream: IO[bytes]) -> Iterator[NewArchive]:
    """Start an archive in this stream."""
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        yield NewArchive(file)


class OpenArchive:
    """An archive whose members agree with its manifest. None yields more bytes than the manifest
    says."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        entries = [entry for entry in file.infolist() if not entry.filename.endswith("/")]
        sizes: dict[str, int] = {}
        for entry in entries:
            if entry.filename in sizes:
                raise Damaged(f"it holds {entry.filename!r} twice")
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise Damaged(f"{entry.filename!r} was packed again by another program")
            sizes[entry.filename] = entry.file_size
        if sizes.pop(MANIFEST, _MAX_MANIFEST_BYTES) >= _MAX_MANIFEST_BYTES:
            raise Damaged(f"it is no backup of Gazelens, for it lacks a fitting {MANIFEST}")
        self.manifest = self._read_manifest()
        for name, member in self.manifest.members.items():
            if not all(map(is_portable, name.split("/"))):
                raise Damaged(f"{name!r} is not a safe name for a file")
            if name not in sizes:
                raise Damaged(f"{name} is missing")
            if sizes.pop(name) != member.size:
                raise Damaged(f"{name} does not have the size that the manifest gives")
        if sizes:
            raise Damaged(f"the manifest does not list {min(sizes)!r}")

    def _read_manifest(self) -> Manifest:
        try:
            with self._file.open(MANIFEST) as member:
                content = json.loads(member.read(_MAX_MANIFEST_BYTES))
        except _UNREADABLE as error:
            raise Damaged(f"{MANIFEST} cannot be read ({error})") from error
        # Before all else, since a newer format may have other fields.
        format_number = content.get("format") if isinstance(content, dict) else None
        if isinstance(format_number, int) and format_number > FORMAT and "gazelens" in content:
            raise Newer(content["gazelens"])
        try:
            return Manifest.model_validate(content)
        except ValidationError as error:
            first_error = error.errors()[0]
            place = ".".join(map(str, first_error["loc"]))
            raise Damaged(f"{MANIFEST} is wrong at {place!r} ({first_error['msg']})") from error

    def chunks(self, name: str, lines: bool = False) -> Iterator[bytes]:
        """A member's bytes, in blocks or in lines. The checksum is checked after the last one."""
        digest = hashlib.sha256()
        try:
            with self._file.open(name) as member:
                while chunk := (
                    member.readline(_MAX_LINE_BYTES) if lines else member.read(CHUNK_BYTES)
                ):
                    digest.update(chunk)
                    yield chunk
        except _UNREADABLE as error:
            raise Damaged(f"{name} cannot be read ({error})") from error
        if digest.hexdigest() != self.manifest.members[name].sha256:
            raise Damaged(f"{name} does not have the checksum that the manifest gives")


@contextmanager
def reading(path: Path) -> Iterator[OpenArchive]:
    """Open an archive. Raises Refused if it is unreadable, damaged or too new."""
    try:
        stream = path.open("rb")
    except OSError as error:
        raise Refused(f"{error.strerror}. Give a file that `gazelens backup` wrote.") from error
    with stream:
        try:
            file = zipfile.ZipFile(stream)
        except _UNREADABLE as error:
            raise Damaged("it is no backup of Gazelens, or its end is cut off") from error
        with file:
            yield OpenArchive(file)
