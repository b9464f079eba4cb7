"""Files that wait in the data folder while the user looks at their preview."""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.disk import remove_files
from gazelens.errors import GazelensError, NotFound
from gazelens.formats.files import MAX_FILES, MAX_UPLOAD_BYTES
from gazelens.formats.reading import GivenFile, ImportSettings, Role
from gazelens.scratch import scratch_folder
from gazelens.settings import Settings
from gazelens.store.accounts.access import access_of
from gazelens.store.jobs.queue import ACTIVE
from gazelens.store.schema import JobRow, new_id

_ID = r"[0-9a-f]{16}"


def import_of(session: Session, upload_id: str) -> JobRow | None:
    """The user's job that is importing this upload, or has done so."""
    if not re.fullmatch(_ID, upload_id):
        return None
    query = select(JobRow).filter_by(kind="import", owner_id=access_of(session).user_id)
    of_upload = JobRow.parameters["upload"].as_string() == upload_id
    return session.scalar(query.where(of_upload, JobRow.status.in_([*ACTIVE, "done"])).limit(1))


class _Label(BaseModel):
    name: str
    role: Role


class Upload:
    """A folder with each file under a name of ours, and the user's name for it beside."""

    def __init__(self, settings: Settings, upload_id: str, owner_id: str | None = None) -> None:
        """Open an upload. Raises NotFound if it is gone, or is not that of `owner_id`."""
        self.id, self.folder = upload_id, settings.uploads / upload_id
        self._home = settings.home
        exists = re.fullmatch(_ID, upload_id) and self.folder.is_dir()
        if not exists or (owner_id and not (self.folder / f"{owner_id}.owner").exists()):
            raise NotFound(
                "This upload is gone: it was imported, discarded or a day old. Add the files again."
            )

    @classmethod
    def create(cls, settings: Settings, owner_id: str | None = None) -> "Upload":
        upload_id = new_id()
        (settings.uploads / upload_id).mkdir(parents=True)
        if owner_id:
            (settings.uploads / upload_id / f"{owner_id}.owner").touch()
        return cls(settings, upload_id, owner_id)

    def files(self) -> list[GivenFile]:
        """The files that have arrived whole, in the order of their arrival."""
        return [
            GivenFile(
                path=path.with_suffix(""),
                **_Label.model_validate_json(path.read_bytes()).model_dump(),
            )
            for path in sorted(self.folder.glob("*.label"))
        ]

    def bytes_left(self) -> int:
        """How many more bytes it may take. Raises if it may take no more files."""
        sizes = [path.stat().st_size for path in self.folder.iterdir() if not path.suffix]
        if len(sizes) >= MAX_FILES:
            raise GazelensError(
                f"An upload takes {MAX_FILES:,} files. Import them in several parts."
            )
        return MAX_UPLOAD_BYTES - sum(sizes)

    @contextmanager
    def receiving(self, path: Path, name: str, role: Role) -> Iterator[Path]:
        """Yields where to write the file. It gets to `path` only once it is whole."""
        with scratch_folder(self._home) as scratch:
            yield scratch / path.name
            try:
                shutil.move(scratch / path.name, path)
                self.name(path, name, role)
            except OSError:
                remove_files([path, path.with_suffix(".label")])
                raise

    def new_path(self) -> Path:
        """Where to write a file. It counts only once it is named."""
        return self.folder / f"{time.time_ns():x}{new_id()[:4]}"

    def name(self, path: Path, name: str, role: Role) -> None:
        """Record the user's name and the role of the file at `path`, which adds it to the
        upload."""
        path.with_suffix(".label").write_text(
            _Label(name=name, role=role).model_dump_json(), "utf-8"
        )

    def remove(self, file_id: str) -> None:
        """Remove the file that is stored under this name, if there is one."""
        for file in self.files():
            if file.path.name == file_id:
                file.path.with_suffix(".label").unlink()
                file.path.unlink()

    def settings(self) -> ImportSettings:
        """The saved choices for its import, or the defaults."""
        path = self.folder / "settings.json"
        return (
            ImportSettings.model_validate_json(path.read_bytes())
            if path.exists()
            else ImportSettings()
        )

    def save_settings(self, settings: ImportSettings) -> None:
        (self.folder / "settings.json").write_text(settings.model_dump_json(), "utf-8")

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
