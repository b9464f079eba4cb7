"""Whose data the files of an import hold, and where else they may lie."""

import hashlib
import re
from collections.abc import Iterator, Sequence

from sqlalchemy.orm import Session

from gazelens.store.deletion.leftovers import erase
from gazelens.store.imports.datasets import ImportedFile

_LAST_PART = re.compile(r"[^\W_]+(\.\w+)*$")  # fixations.csv, of "User 1_fixations.csv"


def _mentions(path: str, reader: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(reader)}(?![^\W_])", path, re.IGNORECASE))


def files_with_readers(files: Sequence[ImportedFile]) -> Iterator[tuple[ImportedFile, set[str]]]:
    """Each file of one import, with the keys of the readers whose data it holds.

    A file that gave no trial may still be a reader's: a second export of their recording, a
    sidecar, or a file in their folder. Its name tells that.
    """
    readers = {reader for file in files for reader in file.get("readers", [])}
    for file in files:
        if file.get("readers"):
            yield file, set(file["readers"])
            continue
        stem = _LAST_PART.sub("", file["name"])
        of_siblings = {
            reader
            for sibling in files
            if sibling["name"].startswith(stem)
            for reader in sibling.get("readers", [])
        }
        # A number or a letter is a text's name as often as a reader's.
        distinctive = {name for name in readers if len(name) > 1 and any(map(str.isalpha, name))}
        named = {reader for reader in distinctive if _mentions(file["name"], reader)}
        yield file, named | {reader for reader in of_siblings if _mentions(stem, reader)}


def erase_pending_copies(session: Session, files: Sequence[ImportedFile]) -> None:
    """Erase the copies of these originals that lie in uploads which nobody has confirmed."""
    digests = {file["sha256"] for file in files}
    if not digests:
        return
    for label in session.info["settings"].uploads.glob("*/*.label"):
        with label.with_suffix("").open("rb") as copy:
            is_copy = hashlib.file_digest(copy, "sha256").hexdigest() in digests
        if is_copy:
            erase(session, [label, label.with_suffix("")])
