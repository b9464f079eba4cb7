"""What an import is given."""

from typing import Any

from pydantic import Field, field_validator
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.formats.reading import GivenFile, ImportSettings
from gazelens.jobs.kind import Parameters
from gazelens.settings import Settings
from gazelens.store.corpora import check_corpus_name
from gazelens.store.corpora.corpus import find_corpus, require_free_name
from gazelens.wording import count


class Import(Parameters):
    kind = "import"
    changes_corpus = True
    corpus: str
    files: list[GivenFile] = Field(min_length=1)
    settings: ImportSettings = ImportSettings()
    upload: str | None = None  # removed once its files are kept
    from_frame: bool = False  # its hints are the Python API's, and no corrections to remember

    _name = field_validator("corpus")(check_corpus_name)

    @field_validator("files", mode="before")
    @classmethod
    def _have_paths(cls, files: Any) -> Any:
        if any(isinstance(file, dict) and "path" not in file for file in files):
            raise ValueError("This import came with a backup, without its files. Add them again")
        return files

    def check(self, session: Session) -> None:
        """The corpus need not exist."""
        if find_corpus(session, self.corpus) is None:
            require_free_name(session, self.corpus)

    def located(self, settings: Settings) -> list[GivenFile]:
        """An upload's files are found through the data folder, wherever this machine has it."""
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
