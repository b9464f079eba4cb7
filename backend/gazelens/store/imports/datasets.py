"""Write a dataset into a corpus, with the report of its import."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import NotRequired

from sqlalchemy import select, update
from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from gazelens.catalogue.entries import About
from gazelens.importing.dataset import Dataset
from gazelens.importing.statements import CORPUS_TAGS, SYNTAX
from gazelens.store.accounts.access import access_of
from gazelens.store.corpora.annotations import save_tags
from gazelens.store.corpora.corpus import require_free_name, touch
from gazelens.store.corpora.items import ids_by_key
from gazelens.store.corpora.misreadings import insert_misreadings
from gazelens.store.corpora.trials import insert_rows, insert_trials
from gazelens.store.corpora.word_tables import save_word_tables
from gazelens.store.imports.reports import report_on
from gazelens.store.packing import ColumnValues, pack, plain
from gazelens.store.schema import CorpusRow, ImportRow, ItemRow, ReaderRow, TextRow
from gazelens.text.words import Item, Text, fingerprint

_TASK = ("question", "choices", "labels", "answer_spans", "references", "variables")


class ImportedFile(TypedDict):
    """An entry of an import's `files`. The catalogue's have only a name and a checksum."""

    name: str
    sha256: str
    kept_as: NotRequired[str]  # the name of its copy in the import's folder of originals
    readers: NotRequired[list[str]]  # the keys of those whose trials it gave


def create_corpus(
    session: Session, name: str, about: About, dataset: Dataset, files: Sequence[ImportedFile] = ()
) -> CorpusRow:
    """A new corpus of the user's, with this dataset as its first import."""
    corpus = new_corpus(session, name, about)
    add_dataset(session, ImportRow(corpus_id=corpus.id, files=list(files)), dataset)
    return corpus


def new_corpus(session: Session, name: str, about: About) -> CorpusRow:
    """An empty corpus, private to the session's user. Raises if the name is taken."""
    require_free_name(session, name)
    owner = access_of(session).user_id
    session.add(corpus := CorpusRow(name=name, owner_id=owner, about=asdict(about)))
    session.flush()
    return corpus


def add_dataset(session: Session, imported: ImportRow, dataset: Dataset) -> None:
    """Store an import and its dataset's rows. A text, item or reader whose key the corpus has is
    that one, and is not added again."""
    imported.report = dict(report_on(dataset))
    session.add(imported)
    session.flush()
    corpus = {"corpus_id": imported.corpus_id}
    known = ids_by_key(session, TextRow, imported.corpus_id)
    texts = {item.text.key: item.text for item in dataset.items if item.text.key not in known}
    insert_rows(session, TextRow, [{**corpus, **text_columns(text)} for text in texts.values()])
    _save_items(session, imported, dataset.items)
    known = ids_by_key(session, ReaderRow, imported.corpus_id)
    readers = {trial.reader for trial in dataset.trials} - known.keys()
    insert_rows(
        session,
        ReaderRow,
        [{**corpus, "key": key, "simulated": dataset.simulated} for key in readers],
    )
    ids = [ids_by_key(session, table, imported.corpus_id) for table in (ItemRow, ReaderRow)]
    insert_trials(session, imported.id, dataset.trials, *ids)
    insert_misreadings(session, imported.id, dataset.misreadings, *ids)
    _save_annotations(session, imported, dataset)
    save_word_tables(session, imported, dataset.word_tables)


def _save_annotations(session: Session, imported: ImportRow, dataset: Dataset) -> None:
    for item in dataset.items:
        if item.text.key not in dataset.tags and (parse := dataset.parses.get(item.text.key)):
            dataset.annotate(item.text, parse)
    save = partial(save_tags, session, imported.corpus_id, import_id=imported.id)
    save(dataset.parser or CORPUS_TAGS, dataset.tags)
    save(dataset.parser or CORPUS_TAGS, dataset.parses, SYNTAX)
    for unit, numbers in dataset.units.items():
        save(CORPUS_TAGS, numbers, unit)


def text_columns(text: Text) -> ColumnValues:
    """A text's columns, without its ids."""
    return {
        "key": text.key,
        "fingerprint": fingerprint(text.content),
        "word_count": len(text),
        "content": text.content,
        "words": pack({"spans": text.spans}),
    }


def task_columns(item: Item) -> ColumnValues:
    """The columns that hold an item's task, as they read back from JSON."""
    columns: ColumnValues = plain({name: getattr(item, name) for name in _TASK})
    return columns


def version_columns(item: Item) -> ColumnValues:
    """The columns that tie an item to its other versions."""
    return {"version_of": item.version_of, "version": item.version}


def _save_items(session: Session, imported: ImportRow, items: Sequence[Item]) -> None:
    corpus_id = imported.corpus_id
    known = {
        row.key: row for row in session.scalars(select(ItemRow).filter_by(corpus_id=corpus_id))
    }
    text_ids, revision = ids_by_key(session, TextRow, corpus_id), touch(session, corpus_id)
    new = []
    start = max((row.position for row in known.values()), default=0) + 1
    for position, item in enumerate(items, start):
        task = task_columns(item)
        if (row := known.get(item.key)) is None:
            ids = {
                "corpus_id": corpus_id,
                "text_id": text_ids[item.text.key],
                "import_id": imported.id,
            }
            place = {"key": item.key, "position": position, "revision": revision}
            new.append(
                {**ids, **place, **task, **version_columns(item), "regions": dict(item.regions)}
            )
        elif any(getattr(row, name) != value for name, value in task.items()):
            session.execute(
                update(ItemRow)
                .filter_by(id=row.id)
                .values(revision=revision, import_id=imported.id, **task)
            )
    insert_rows(session, ItemRow, new)


def import_rows(session: Session, corpus_id: str) -> Sequence[ImportRow]:
    """A corpus's imports, oldest first."""
    query = select(ImportRow).where(ImportRow.corpus_id == corpus_id)
    return session.scalars(query.order_by(ImportRow.created_at)).all()
