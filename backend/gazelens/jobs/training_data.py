"""Which corpora a model for a gaze corpus learns from, and fetching those of the catalogue."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from gazelens.catalogue.entries import CATALOGUE
from gazelens.errors import GazelensError
from gazelens.jobs.kind import enqueue
from gazelens.jobs.kinds.add_corpus import AddCorpus, own_name
from gazelens.store.corpora import corpus_row, find_corpus
from gazelens.store.schema import JobRow


def catalogue_data(session: Session) -> dict[str, str]:
    """The catalogue's entries for training, by the name that the user's copy has or would get."""
    return {own_name(session, n): n for n, entry in CATALOGUE.items() if entry.for_training}


def default_data(session: Session, corpus: str) -> list[str]:
    """Empty unless the corpus came from the catalogue, under whatever name."""
    about = corpus_row(session, corpus, changing=False).about
    own = (about["title"], about["credit"])
    entries = [e for e in CATALOGUE.values() if (e.about.title, e.about.credit) == own]
    return [own_name(session, name) for entry in entries for name in entry.training]


def checked_data(session: Session, corpus: str, given: Sequence[str]) -> list[str]:
    data = list(dict.fromkeys(given)) or default_data(session, corpus)
    if not data:
        raise GazelensError(
            f"Choose the training data for {corpus}: a corpus that you uploaded, or one of the "
            f"catalogue's {', '.join(catalogue_data(session))}."
        )
    if corpus in data:
        raise GazelensError(
            f"The texts of {corpus} are kept out of training, so it cannot be the training data "
            "too. Choose other data."
        )
    for name in set(data) - catalogue_data(session).keys():
        corpus_row(session, name, changing=False)
    return data


def add_missing(session: Session, parent: JobRow, names: Sequence[str]) -> list[JobRow]:
    return [
        enqueue(session, AddCorpus(corpus=name, entry=entry), parent)
        for name, entry in catalogue_data(session).items()
        if name in names and find_corpus(session, name, changing=False) is None
    ]
