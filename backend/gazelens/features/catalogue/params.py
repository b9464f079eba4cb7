"""Which public corpus to add, and under what name."""

from pathlib import Path

from sqlalchemy.orm import Session

from gazelens.catalogue.entries import find_entry
from gazelens.jobs.kind import Parameters
from gazelens.store.accounts.access import access_of
from gazelens.store.corpora.corpus import find_corpus, name_is_taken, require_free_name


class AddCorpus(Parameters):
    kind = "add-corpus"
    corpus: str
    folder: Path | None = None  # has the entry's files, in place of a download
    entry: str | None = None  # its name in the catalogue, if that is not `corpus`
    shared: bool = False

    def title(self) -> str:
        return f"Add {self.corpus}"

    def check(self, session: Session) -> None:
        find_entry(self.entry or self.corpus)
        if find_corpus(session, self.corpus) is None:
            require_free_name(session, self.corpus)


def name_of_copy(session: Session, entry: str) -> str:
    """The name of a user's copy: the catalogue's, unless another's private corpus has that."""
    is_hidden = name_is_taken(session, entry) and find_corpus(session, entry) is None
    return f"{entry}-{access_of(session).name}" if is_hidden else entry
