"""Temporary folders that a killed process cannot leave behind for long.

Each has a lock file beside it. The system frees the lock when its process dies, however it dies,
so another process can tell an abandoned folder from one that is in use.
"""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

PREFIX = "gazelens-scratch-"


def _lock_file(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        _lock_file(folder).unlink()


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new folder in `parent`, or in the system's temporary folder, for the length of the block.

    Only this user can read it. The caller may move it away to keep it.
    """
    parent = parent or Path(tempfile.gettempdir())
    parent.stat()  # the lock would create a folder that is missing
    clear_abandoned(parent)
    folder = parent / f"{PREFIX}{secrets.token_hex(8)}"
    try:
        with FileLock(_lock_file(folder)):
            folder.mkdir(0o700)
            yield folder
    finally:
        _remove(folder)


def abandoned(parent: Path) -> Iterator[Path]:
    """The scratch folders in `parent` whose process is gone. Each is locked while it is yielded."""
    for folder in parent.glob(f"{PREFIX}{'?' * 16}"):
        if not os.access(folder, os.W_OK):  # another user's
            continue
        lock = FileLock(_lock_file(folder), blocking=False)
        try:
            lock.acquire()
        except OSError:  # in use; filelock's Timeout is one too
            continue
        try:
            yield folder
        finally:
            lock.release()


def clear_abandoned(parent: Path) -> None:
    """Remove the scratch folders in `parent` whose process is gone."""
    for folder in abandoned(parent):
        _remove(folder)
