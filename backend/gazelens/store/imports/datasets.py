"""Write a dataset into a corpus, with the report of its import."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from gazelens.arrays import Floats
from gazelens.catalogue.entries import About
from gazelens.importing.dataset import Dataset
from gazelens.importing.statements import CORPUS_TAGS, SYNTAX
from gazelens.store.accounts.access import access_of
from gazelens.store.corpora.annotations import save_tags
from gazelens.store.corpora.loading import ids_by_key, require_free_name, touch
from gazelens.store.corpora.misreadings import insert_misreadings
from gazelens.store.corpora.trials import insert_rows, insert_trials
from gazelens.store.corpora.word_tables import save_word_tables
from gazelens.store.packing import pack, plain
from gazelens.store.schema import CorpusRow, ImportRow, ItemRow, ReaderRow, TextRow
from gazelens.tables import Json
from gazelens.text.syntax import Parse
from gazelens.text.word_tables import WordTable
from gazelens.text.words import Item, Text, fingerprint

_TASK = ("question", "choices", "labels", "answer_spans", "references", "variables")


@dataclass
class ReportedDataset(Dataset):
    """An excerpt of a dataset, with the report on all of it."""

    report: Json = field(default_factory=dict)


def annotation_counts(
    parses: Mapping[str, Parse], tables: Sequence[WordTable], labels: Collection[Floats]
) -> dict[str, int]:
    """Only those that are not zero."""
    features = [table for table in tables if table.kind == "features"]
    counts = {
        "annotated_texts": len(parses),
        "tokens": sum(len(sentence) for parse in parses.values() for sentence in parse),
        "dictionary_words": sum(len(each.words) for each in tables if each.kind == "dictionary"),
        "feature_words": sum(len(table.words) for table in features),
        "features": len({name for table in features for name in table.columns}),
        "labelled_readings": len(labels),
        "misread_words": sum(int((own == 1).sum()) for own in labels),
    }
    return {name: number for name, number in counts.items() if number}


def report_on(dataset: Dataset) -> Json:
    if isinstance(dataset, ReportedDataset):
        return dataset.report
    misaligned, with_trials = dataset.misalignments(), {trial.item for trial in dataset.trials}
    read = {item.id for item in dataset.items if item.key in with_trials}
    return {
        "counts": {
            "texts": len({item.text.key for item in dataset.items}),
            "items": len({item.id for item in dataset.items}),
            "words": sum(len(item.text) for item in dataset.items),
            "readers": len({trial.reader for trial in dataset.trials}),
            "trials": len(dataset.trials),
            "fixations": sum(len(trial.fixations or ()) for trial in dataset.trials),
            "keystrokes": sum(len(trial.keystrokes or ()) for trial in dataset.trials),
            "items_without_gaze": len({item.id for item in dataset.items} - read),
            "unaligned_words": sum(len(entry.words) for entry in misaligned),
            **({"maps": len(dataset.maps)} if dataset.maps else {}),
            **annotation_counts(dataset.parses, dataset.word_tables, dataset.misreadings.values()),
        },
        "notes": [{"what": what, "count": n} for what, n in dataset.notes.most_common() if n],
        "warnings": dataset.warnings,
        "suspect_trials": [
            {
                "reader": trial.reader,
                "trial": trial.name,
                "item": trial.item,
                "problem": trial.problem,
            }
            for trial in dataset.trials
            if trial.problem
        ],
        "misalignments": [asdict(entry) for entry in misaligned],
    }


def create_corpus(
    session: Session, name: str, about: About, dataset: Dataset, files: Sequence[Json] = ()
) -> CorpusRow:
    corpus = new_corpus(session, name, about)
    add_dataset(session, ImportRow(corpus_id=corpus.id, files=list(files)), dataset)
    return corpus


def new_corpus(session: Session, name: str, about: About) -> CorpusRow:
    """Private to the session's user."""
    require_free_name(session, name)
    owner = access_of(session).user_id
    session.add(corpus := CorpusRow(name=name, owner_id=owner, about=asdict(about)))
    session.flush()
    return corpus


def add_dataset(session: Session, imported: ImportRow, dataset: Dataset) -> None:
    """A text, item or reader whose key the corpus has is that one, and is not added again."""
    imported.report = report_on(dataset)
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


def text_columns(text: Text) -> Json:
    return {
        "key": text.key,
        "fingerprint": fingerprint(text.content),
        "word_count": len(text),
        "content": text.content,
        "words": pack({"spans": text.spans}),
    }


def task_columns(item: Item) -> Json:
    columns: Json = plain({name: getattr(item, name) for name in _TASK})
    return columns


def version_columns(item: Item) -> Json:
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
    query = select(ImportRow).where(ImportRow.corpus_id == corpus_id)
    return session.scalars(query.order_by(ImportRow.created_at)).all()
