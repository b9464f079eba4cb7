"""Remove files, and recognise a full disk whichever library met it."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gazelens.errors import DiskFull

LEAST_FREE_BYTES = 2**20
_FULL_DISK_ERRNOS = (errno.ENOSPC, errno.EDQUOT)


def remove_files(paths: Iterable[Path]) -> None:
    """Remove files and whole folders. One that is gone already is no error."""
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            with suppress(FileNotFoundError):  # another process is removing it too
                shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def is_disk_full(error: BaseException | None) -> bool:
    """Whether this error, or one that led to it, comes from a full disk or quota.

    Libraries in Rust and C++ give no errno, only the system's message for it.
    """
    while error is not None:
        if isinstance(error, DiskFull) or (
            isinstance(error, OSError) and error.errno in _FULL_DISK_ERRNOS
        ):
            return True
        if any(os.strerror(code) in str(error) for code in _FULL_DISK_ERRNOS):
            return True
        error = error.__cause__ if error.__suppress_context__ else error.__context__
    return False


def has_free_space(folder: Path) -> bool:
    """Whether the folder's disk has `LEAST_FREE_BYTES` free and takes a new file.

    It tries a write, since a quota or a lack of inodes does not show in the free bytes.
    """
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"0")
        return shutil.disk_usage(folder).free >= LEAST_FREE_BYTES
    except OSError as error:
        return not is_disk_full(error)


def disk_full_message(error: BaseException) -> str:
    """What to tell the user of a full disk."""
    problem = str(error) if isinstance(error, DiskFull) else "A disk that Gazelens uses is full"
    return f"{problem}. Make room on it, then try again. Nothing is half stored."
