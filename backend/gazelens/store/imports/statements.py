"""Read and write what each import states. Each reader's part is in rows of its own, so that it can
be deleted."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from gazelens.formats.contents import SOURCE_ID
from gazelens.gaze.recipe import Recipe
from gazelens.gaze.trials import Trial
from gazelens.importing.deriving import Edits
from gazelens.importing.recordings.merging import StoredTrial
from gazelens.importing.repeats import digest_of, whole_digest
from gazelens.importing.statements import Annotation, Statement
from gazelens.store.corpora.items import load_items
from gazelens.store.corpora.trials import insert_rows, load_underived_trials
from gazelens.store.corpora.word_tables import word_table
from gazelens.store.imports.encoding import decode, encode
from gazelens.store.packing import unpack
from gazelens.store.schema import (
    AnnotationRow,
    CorpusRow,
    ImportRow,
    ItemRow,
    ReaderRow,
    RecordingRow,
    RunRow,
    ScoreRow,
    StatementRow,
    TextRow,
    TrialRow,
    WordTableRow,
)
from gazelens.text.words import Item, Text

_SETTLED = -1  # in place of a file's number, for a statement that was made from stored rows
_PARTS = [field.name for field in fields(Statement) if field.name not in ("import_id", "file")]
_READER_OF: dict[str, Callable[[Any], str]] = {
    "readings": lambda reading: reading.recording.reader,
    "settled_trials": lambda trial: trial.reader,
    "misreadings": lambda labels: labels.whose,
}


@dataclass(frozen=True)
class CorpusStatements:
    """The statements of all imports of a corpus, oldest first."""

    statements: list[Statement]
    unsaved: list[Statement]  # made just now from rows that had none


def _by_reader(statement: Statement) -> dict[str | None, dict[str, Any]]:
    """A statement's fields, split by the reader's key. None holds what is no reader's."""
    parts: dict[str | None, dict[str, Any]] = {}
    for name in _PARTS:
        value = getattr(statement, name)
        if name in _READER_OF:
            for entry in value:
                parts.setdefault(_READER_OF[name](entry), {}).setdefault(name, []).append(entry)
        elif value:
            parts.setdefault(None, {})[name] = value
    return parts


def _save(session: Session, number: int, statement: Statement) -> None:
    for reader, part in _by_reader(statement).items():
        row = {"import_id": statement.import_id, "number": number, "file": statement.file}
        recordings = len(part.get("readings", ())) + len(part.get("settled_trials", ()))
        row |= {"reader": reader, "recordings": recordings, "content": encode(part)}
        insert_rows(session, StatementRow, [row])


def save_files(session: Session, statements: Sequence[Statement]) -> None:
    """Store an import's statements, one for each of its files in their order."""
    for number, statement in enumerate(statements):
        _save(session, number, statement)


def save_settled(session: Session, statements: Sequence[Statement]) -> None:
    """Store statements that were made from a corpus's rows, and not from a file."""
    for statement in statements:
        _save(session, _SETTLED, statement)


def digest_of_files(statements: Sequence[Statement]) -> str:
    """A digest of what files state. It stays the same if they are saved again, or renamed."""
    digests = []
    for statement in statements:
        parts = {name: getattr(statement, name) for name in _PARTS if name != "readings"}
        digests.append(hashlib.sha256(encode(parts)).hexdigest())
        digests += (whole_digest(reading.recording) for reading in statement.readings)
    return digest_of(sorted(digests))


def _add(statement: Statement, part: dict[str, Any]) -> None:
    for name, value in part.items():
        known = getattr(statement, name)
        setattr(statement, name, known + value if isinstance(known, list) else value)


def load_statements(session: Session, corpus_id: str) -> CorpusStatements:
    """All statements of a corpus. Rows that were written directly get one now, which the caller
    must save before changing them."""
    imports = select(ImportRow.id).filter_by(corpus_id=corpus_id).order_by(ImportRow.created_at)
    statements, unsaved = [], []
    for import_id in session.scalars(imports).all():
        by_number: dict[int, Statement] = {}
        rows = select(*StatementRow.__table__.c).filter_by(import_id=import_id)
        for row in sorted(session.execute(rows), key=lambda row: (row.number, row.reader or "")):
            statement = by_number.setdefault(row.number, Statement(import_id, row.file))
            _add(statement, decode(row.content))
        settled = _from_rows(session, corpus_id, import_id, is_new=not by_number)
        if not settled.is_empty:
            unsaved.append(settled)
            statements.append(settled)
        statements += by_number.values()
    return CorpusStatements(statements, unsaved)


def _from_rows(session: Session, corpus_id: str, import_id: str, is_new: bool) -> Statement:
    """A statement of an import's rows. The catalogue, links and version 0.1.0 write a corpus's rows
    directly; before anything can change those, they become a statement too."""
    trials = list(_settled_trials(session, corpus_id, import_id))
    statement = Statement(import_id, settled_trials=trials)
    if not trials and not is_new:
        return statement
    items, with_trials = load_items(session, corpus_id), {trial.item for trial in trials}
    statement.shown = [_as_shown(item) for item in items if item.key in with_trials]
    if not is_new:
        return statement
    import_of = dict(
        session.execute(select(ItemRow.key, ItemRow.import_id).filter_by(corpus_id=corpus_id)).all()
    )
    statement.settled_items = [
        item
        for item in items
        if import_of[item.key] == import_id
        or (import_of[item.key] is None and item.key in with_trials)
    ]
    annotations = (
        select(TextRow.key, AnnotationRow.layer, AnnotationRow.annotator, AnnotationRow.values)
        .join_from(AnnotationRow, TextRow)
        .where(AnnotationRow.import_id == import_id)
    )
    statement.annotations = [Annotation(*row) for row in session.execute(annotations)]
    tables = select(WordTableRow).filter_by(import_id=import_id).order_by(WordTableRow.digest)
    statement.word_tables = list(map(word_table, session.scalars(tables)))
    return statement


def _settled_trials(session: Session, corpus_id: str, import_id: str) -> Iterator[Trial]:
    """Without the user's edits, which stay in their rows."""
    edits: dict[str, Any] = {"id": "", "excluded": False, "group": None, "moved": {}}
    for trial in load_underived_trials(session, corpus_id, import_id):
        origin = trial.origin or trial.id
        yield replace(trial, **edits, origin=origin, processed=None, kept=None)


def _as_shown(item: Item) -> Item:
    """An item as a recording shows it: its text and question, without the rest of its task."""
    variables = {name: value for name, value in item.variables.items() if name == SOURCE_ID}
    return Item(item.key, item.text, item.question, variables=variables)


def load_edits(session: Session, corpus: CorpusRow) -> Edits:
    """What deriving a corpus anew must keep: its recipe, the user's edits of trials, and the texts
    that runs have scored."""
    columns = (TrialRow.id, TrialRow.origin, TrialRow.digest, TrialRow.placement)
    edits = (RecordingRow.moved, TrialRow.excluded, TrialRow.group)
    query = (
        select(*columns, *edits, TrialRow.measure_names)
        .join_from(TrialRow, ReaderRow)
        .outerjoin(RecordingRow, RecordingRow.trial_id == TrialRow.id)
        .where(ReaderRow.corpus_id == corpus.id)
    )
    trials = [
        StoredTrial(
            row.id,
            tuple(row.origin.split()) or (row.id,),
            row.digest,
            row.placement,
            has_words=len(row.measure_names.split()) > 1,
            moved={int(index): line for index, line in (row.moved or {}).items()},
            excluded=row.excluded,
            group=row.group,
        )
        for row in session.execute(query)
    ]
    scored_items = select(ScoreRow.item_id).join(RunRow).filter_by(corpus_id=corpus.id)
    scored_texts = select(ItemRow.text_id).where(ItemRow.id.in_(scored_items))
    texts = [
        Text(row.key, row.content, unpack(row.words)["spans"])
        for row in session.scalars(select(TextRow).where(TextRow.id.in_(scored_texts)))
    ]
    return Edits(Recipe(**corpus.recipe), trials, texts)


def delete_statements_of(session: Session, corpus_id: str, reader: str) -> None:
    """Delete all that the imports state about a reader. The texts that came from their files stay:
    other readers and runs may need them."""
    imports = select(ImportRow.id).filter_by(corpus_id=corpus_id)
    about_reader = (StatementRow.import_id.in_(imports), StatementRow.reader == reader)
    imports_with_readers = select(StatementRow.import_id).where(StatementRow.reader.is_not(None))
    items_read = (
        select(ItemRow.key, ItemRow.import_id)
        .join_from(TrialRow, ItemRow)
        .join(ReaderRow, TrialRow.reader_id == ReaderRow.id)
        .where(ReaderRow.corpus_id == corpus_id, ReaderRow.key == reader)
        .where(ItemRow.import_id.in_(imports_with_readers))
    )
    import_of = dict(session.execute(items_read).all())
    kept: dict[str, Statement] = {}
    for item in load_items(session, corpus_id):
        if (import_id := import_of.get(item.key)) and len(item.text):
            kept.setdefault(import_id, Statement(import_id)).shown.append(_as_shown(item))
    session.execute(delete(StatementRow).where(*about_reader))
    save_settled(session, list(kept.values()))


def change_items(
    session: Session, import_ids: Collection[str], change: Callable[[Item], Item]
) -> None:
    """Apply `change` to every item in the stored statements of these imports."""
    query = select(StatementRow).filter_by(reader=None)
    for row in session.scalars(query.where(StatementRow.import_id.in_(import_ids))):
        part = decode(row.content)
        names = [name for name in ("items", "settled_items") if name in part]
        for name in names:
            part[name] = [change(item) for item in part[name]]
        if names:
            row.content = encode(part)
