"""An import's parameters, and how an upload becomes a queued import."""

from typing import Any

from pydantic import BaseModel, Field, field_validator
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.formats.reading import GivenFile, ImportSettings
from gazelens.jobs.kind import Parameters, enqueue, parse_parameters
from gazelens.registry import find_kind
from gazelens.settings import Settings
from gazelens.store.corpora import check_corpus_name
from gazelens.store.corpora.corpus import find_corpus, require_free_name
from gazelens.store.imports.uploads import Upload
from gazelens.store.schema import JobRow
from gazelens.wording import count


# The body of a request to import an upload.
class Destination(BaseModel):
    corpus: str


class Import(Parameters):
    kind = "import"
    changes_corpus = True
    corpus: str
    files: list[GivenFile] = Field(min_length=1)
    settings: ImportSettings = ImportSettings()
    upload: str | None = None  # the id of the upload, which is removed once its files are kept
    from_frame: bool = False  # from the Python API, whose hints are no corrections to remember

    _name = field_validator("corpus")(check_corpus_name)

    @field_validator("files", mode="before")
    @classmethod
    def _require_paths(cls, files: Any) -> Any:
        if any(isinstance(file, dict) and "path" not in file for file in files):
            raise ValueError("This import came with a backup, without its files. Add them again")
        return files

    def check(self, session: Session) -> None:
        """The corpus need not exist."""
        if find_corpus(session, self.corpus) is None:
            require_free_name(session, self.corpus)

    def locate_files(self, settings: Settings) -> list[GivenFile]:
        """The files with their paths on this machine, which may have the data folder elsewhere."""
        if not self.upload:
            return self.files
        folder = settings.uploads / self.upload
        if not folder.is_dir():
            raise GazelensError(
                "The uploaded files are gone, or this worker's GAZELENS_HOME is not the folder "
                "that the server uses. Add the files again."
            )
        return [file.model_copy(update={"path": folder / file.path.name}) for file in self.files]

    def title(self) -> str:
        what = self.files[0].name if len(self.files) == 1 else count(len(self.files), "file")
        return f"Import {what} into {self.corpus}"


def enqueue_import(session: Session, upload: Upload, corpus_name: str) -> JobRow:
    """Check and queue the import of an upload, with its saved settings."""
    values = {
        "corpus": corpus_name,
        # Only the names, which `locate_files` completes for the worker.
        "files": [{**dict(file), "path": file.path.name} for file in upload.files()],
        "settings": upload.settings(),
        "upload": upload.id,
    }
    parameters = parse_parameters(find_kind(Import.kind), values)
    parameters.check(session)
    return enqueue(session, parameters)
