"""Leave no copy of deleted gaze on the disk, also where a process was killed halfway.

A file is never removed merely because the database does not know it: with a wrong
GAZELENS_DATABASE_URL, that would be every file.
"""

import logging
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from gazelens import scratch
from gazelens.disk import remove_files
from gazelens.errors import DatabaseDown
from gazelens.settings import Settings
from gazelens.store.database import Store, after_commit
from gazelens.store.engines import empty_write_ahead_log
from gazelens.store.jobs import requests
from gazelens.store.jobs.queue import ACTIVE
from gazelens.store.locks import lock_queue
from gazelens.store.schema import DoomedFileRow, ImportRow, JobRow

log = logging.getLogger(__name__)
# Files in the scratch folder of a backup or a restore, each of which lists paths outside it.
UNFINISHED_FILES = "unfinished"  # to go if the folder is abandoned
PLACED_ORIGINALS = "placed"  # the same, unless their import was committed
_UPLOAD_SECONDS = 24 * 3600
_WAIT_FOR_SNAPSHOTS_SECONDS = 5


def erase(session: Session, paths: Iterable[Path]) -> None:
    """Remove these files or folders once the transaction has committed, and with them the
    database's copies of deleted rows."""
    home = session.info["settings"].home
    for path in paths:
        session.merge(DoomedFileRow(path=path.relative_to(home).as_posix()))
    after_commit(session, _finish_deleting)


def _finish_deleting(store: Store) -> None:
    tidy(store, _WAIT_FOR_SNAPSHOTS_SECONDS)


def tidy(store: Store, wait_seconds: float = 0) -> None:
    """Remove what deletions, old uploads and killed processes have left on the disk.

    What fails now is tried again: by each command, each deletion, and a worker every minute.
    `wait_seconds` is how long to wait for other connections before SQLite's log is emptied.
    """
    steps = (
        _clear_scratch,
        _clear_uploads,
        _remove_doomed,
        _clear_unfinished_imports,
        _clear_requests,
    )
    for step in steps:
        try:
            step(store)
        except (OSError, DatabaseDown) as error:
            log.warning("Could not remove what is left of deleted data: %s", error)
    empty_write_ahead_log(store.engine, wait_seconds)


def _listed(folder: Path, name: str) -> list[str]:
    path = folder / name
    return path.read_text("utf-8").splitlines() if path.is_file() else []


def _clear_requests(store: Store) -> None:
    with store.read() as session:
        abandoned = requests.abandoned_requests(session)
    for request_id in abandoned:
        with store.write() as session:
            requests.remove_request(session, request_id)


def _clear_scratch(store: Store) -> None:
    settings = store.settings
    for folder in scratch.abandoned(settings.transfers):
        remove_files(map(Path, _listed(folder, UNFINISHED_FILES)))
        with store.read() as session:
            placed = _listed(folder, PLACED_ORIGINALS)
            unused = [name for name in placed if session.get(ImportRow, name) is None]
        remove_files(settings.originals / name for name in unused)
    # Where version 0.1.0 unpacked a backup.
    remove_files(path.parent for path in list(settings.home.glob("restoring-*/staged.db")))
    for parent in (settings.transfers, settings.home, Path(tempfile.gettempdir())):
        scratch.clear_abandoned(parent)


def _clear_uploads(store: Store) -> None:
    with store.read() as session:
        discard_old_uploads(session, store.settings)


def discard_old_uploads(session: Session, settings: Settings) -> None:
    """Remove the uploads that were imported or are a day old, unless an import still waits for
    them."""
    if not (uploads := list(settings.uploads.glob("*"))):
        return
    imports = select(JobRow.parameters).where(JobRow.kind == "import")
    waiting = session.scalars(imports.where(JobRow.status.in_(ACTIVE)))
    needed = {parameters.get("upload") for parameters in waiting}
    stored = session.scalars(imports.where(exists().where(ImportRow.id == JobRow.id)))
    imported = {parameters.get("upload") for parameters in stored}
    for upload in uploads:
        with suppress(FileNotFoundError):
            is_old = upload.stat().st_mtime < time.time() - _UPLOAD_SECONDS
            if upload.name not in needed and (is_old or upload.name in imported):
                remove_files([upload])


def _remove_doomed(store: Store) -> None:
    with store.read() as session:
        paths = session.scalars(select(DoomedFileRow.path)).all()
    if paths:
        remove_files(store.settings.home / path for path in paths)
        with store.write() as session:
            for path in paths:
                session.execute(delete(DoomedFileRow).filter_by(path=path))


def _unfinished_originals(session: Session) -> list[Path]:
    """The folders of imports that never committed. An import puts its files in place just before it
    commits."""
    query = select(JobRow.id).where(
        JobRow.kind == "import",
        JobRow.status.not_in(("running", "done")),
        ~exists().where(ImportRow.id == JobRow.id),
    )
    folders = [session.info["settings"].originals / job_id for job_id in session.scalars(query)]
    return [folder for folder in folders if folder.exists()]


def _clear_unfinished_imports(store: Store) -> None:
    with store.read() as session:
        if not _unfinished_originals(session):
            return
    with store.write() as session:
        lock_queue(session)  # so that none of them starts meanwhile
        remove_files(_unfinished_originals(session))
