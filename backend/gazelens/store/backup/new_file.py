"""Write a file that appears whole or not at all, even if the process is killed."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO

from gazelens.scratch import scratch_folder
from gazelens.settings import Settings
from gazelens.store.deletion.leftovers import UNFINISHED_FILES

_OPEN_FILES = Path("/proc/self/fd")
_PRIVATE = 0o600


def new_private_file(path: Path, settings: Settings) -> AbstractContextManager[IO[bytes]]:
    """A file to write that only its user can read. It appears at `path` when the block ends without
    an error."""
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):  # not every file system has it
            return _nameless(os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, _PRIVATE), path)
    return _in_scratch(path, settings)


def _sync(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())


@contextmanager
def _nameless(handle: int, path: Path) -> Iterator[IO[bytes]]:
    """On Linux, a file can get its name last. Until then it vanishes with its process."""
    with os.fdopen(handle, "wb") as file:
        yield file
        _sync(file)
        # Only with a directory's handle does Python follow the link; an absolute path ignores it.
        os.link(_OPEN_FILES / str(handle), path, src_dir_fd=handle)


@contextmanager
def _in_scratch(path: Path, settings: Settings) -> Iterator[IO[bytes]]:
    """The data folder gets a note of where it is, so that the next command can remove it."""
    settings.transfers.mkdir(exist_ok=True)
    with scratch_folder(settings.transfers) as notes, scratch_folder(path.parent) as scratch:
        (notes / UNFINISHED_FILES).write_text(str(scratch.absolute()), "utf-8")
        (draft := scratch / "draft").touch(_PRIVATE)
        with draft.open("wb") as file:
            yield file
            _sync(file)
        draft.rename(path)
