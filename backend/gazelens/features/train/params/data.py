"""Which corpora a model for a gaze corpus learns from, and fetching those of the catalogue."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from gazelens.attribution.models.labels import guess_label_map
from gazelens.catalogue.entries import CATALOGUE
from gazelens.catalogue.overlaps import entry_of
from gazelens.errors import GazelensError
from gazelens.features.catalogue.params import AddCorpus, name_of_copy
from gazelens.jobs.kind import enqueue
from gazelens.saliency.maps import open_corpus
from gazelens.store.corpora.corpus import corpus_row, find_corpus
from gazelens.store.corpora.items import item_sizes, load_items
from gazelens.store.schema import JobRow
from gazelens.training.examples import guess_task
from gazelens.training.recipes import LearnedTask


def catalogue_data(session: Session) -> dict[str, str]:
    """The catalogue's entries for training, by the name that the user's copy has or would get."""
    names = [n for n, entry in CATALOGUE.items() if entry.for_training and not entry.language_data]
    return {name_of_copy(session, name): name for name in names}


def default_data(session: Session, corpus: str) -> list[str]:
    """Empty unless the corpus came from the catalogue, under whatever name."""
    entry = entry_of(corpus_row(session, corpus, changing=False).about)
    return [name_of_copy(session, name) for name in CATALOGUE[entry].training] if entry else []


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


def task_of(session: Session, names: Sequence[str]) -> LearnedTask | None:
    """That of the first of these corpora that is here and has one, judged by a sample."""
    for name in names:
        if row := find_corpus(session, name, changing=False):
            keys = [key for key, _ in item_sizes(session, row.id)]
            if task := guess_task(load_items(session, row.id, keys[:: len(keys) // 200 + 1])):
                return task
    return None


def data_for_each(
    session: Session, corpora: Sequence[str], given: Sequence[str]
) -> dict[str, list[str]]:
    """Each gaze corpus gets those of `given` that have its task and labels, else its default."""
    tasks = {name: task_of(session, [name]) for name in (*corpora, *given)}
    defaults = {corpus: default_data(session, corpus) for corpus in corpora}

    def suits(name: str, corpus: str) -> bool:
        if find_corpus(session, name, changing=False) is None:  # until it is fetched, a guess
            return name in defaults[corpus] or not any(name in own for own in defaults.values())
        if tasks[corpus] == tasks[name] == "classification":
            theirs, own = (open_corpus(session, each).labels for each in (name, corpus))
            return any(guess_label_map(theirs, own).values())
        return name != corpus and tasks[corpus] in (tasks[name], None)

    suiting = {corpus: [name for name in given if suits(name, corpus)] for corpus in corpora}
    alone = given if len(corpora) == 1 else []  # there is then no doubt what it is meant for
    each = {corpus: checked_data(session, corpus, own or alone) for corpus, own in suiting.items()}
    if unused := [name for name in given if not any(name in own for own in each.values())]:
        raise GazelensError(
            f"{unused[0]} has the task and labels of none of the gaze corpora. Leave it out, or "
            "study one corpus with it alone."
        )
    return each


def add_missing(session: Session, parent: JobRow, names: Sequence[str]) -> list[JobRow]:
    return [
        enqueue(session, AddCorpus(corpus=name, entry=entry), parent)
        for name, entry in catalogue_data(session).items()
        if name in names and find_corpus(session, name, changing=False) is None
    ]
