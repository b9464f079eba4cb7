"""Whose data the files of an import hold, and where else they may lie."""

import hashlib
import re
from collections.abc import Iterator, Sequence

from sqlalchemy.orm import Session

from gazelens.store.deletion.leftovers import erase
from gazelens.tables import Json

_LAST_PART = re.compile(r"[^\W_]+(\.\w+)*$")  # fixations.csv, of "User 1_fixations.csv"


def _names(path: str, reader: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(reader)}(?![^\W_])", path, re.IGNORECASE))


def with_readers(files: Sequence[Json]) -> Iterator[tuple[Json, set[str]]]:
    """A file that gave no trial may still be a reader's: a second export of their recording, a
    sidecar, or a file in their folder. Its name tells that."""
    readers = {reader for file in files for reader in file.get("readers", [])}
    for file in files:
        if file.get("readers"):
            yield file, set(file["readers"])
            continue
        stem = _LAST_PART.sub("", file["name"])
        beside = {
            reader
            for other in files
            if other["name"].startswith(stem)
            for reader in other.get("readers", [])
        }
        # A number or a letter is a text's name as often as a reader's.
        telling = {name for name in readers if len(name) > 1 and any(map(str.isalpha, name))}
        named = {reader for reader in telling if _names(file["name"], reader)}
        yield file, named | {reader for reader in beside if _names(stem, reader)}


def erase_pending_copies(session: Session, files: Sequence[Json]) -> None:
    """Of these originals, in uploads that nobody has confirmed."""
    digests = {file["sha256"] for file in files}
    for label in session.info["settings"].uploads.glob("*/*.label") if digests else ():
        with label.with_suffix("").open("rb") as copy:
            is_copy = hashlib.file_digest(copy, "sha256").hexdigest() in digests
        if is_copy:
            erase(session, [label, label.with_suffix("")])
