"""Read and write trials."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import Select, func, insert, select, update
from sqlalchemy.orm import Session

from gazelens.errors import NotFound
from gazelens.gaze.trials import Fixations, Keystrokes, Layout, Trial
from gazelens.store.corpora.items import of_items
from gazelens.store.packing import ColumnValues, pack, pack_columns, unpack, unpack_columns
from gazelens.store.schema import (
    Base,
    ItemRow,
    OutputRow,
    ReaderRow,
    RecordingRow,
    TrialRow,
    new_id,
)
from gazelens.tables import AnyRow
from gazelens.text.words import split_words

_SCALAR_COLUMNS = ("condition", "repetition", "response", "correct", "name", "origin", "digest")
_PACKED_COLUMNS = ("layout", "fixations", "keystrokes")
_BATCH_SIZE = 2000
Value = TypeVar("Value")
Query = Select[*tuple[Any, ...]]


def insert_rows(session: Session, table: type[Base], rows: Sequence[AnyRow]) -> None:
    """Insert many rows in one statement; with no rows, do nothing."""
    if rows:
        session.execute(insert(table), rows)


def in_reading_order(query: Query) -> Query:
    """Join trials to their items and readers, and order them by both."""
    return (
        query.join_from(TrialRow, ItemRow, TrialRow.item_id == ItemRow.id)
        .join(ReaderRow, TrialRow.reader_id == ReaderRow.id)
        .order_by(ItemRow.position, ReaderRow.key, TrialRow.condition, TrialRow.repetition)
    )


def _query(raw: bool) -> Query:
    names = (*_SCALAR_COLUMNS, "id", "variables", "problem", "measures")
    query = in_reading_order(
        select(
            *(getattr(TrialRow, name) for name in names),
            (TrialRow.excluded | ReaderRow.excluded).label("excluded"),
            func.coalesce(TrialRow.group, ReaderRow.group).label("group"),
            ItemRow.key.label("item"),
            ReaderRow.key.label("reader"),
        )
    )
    if not raw:
        return query
    return (
        query.add_columns(*RecordingRow.__table__.columns, OutputRow.content)
        .outerjoin(RecordingRow, RecordingRow.trial_id == TrialRow.id)
        .outerjoin(OutputRow, OutputRow.trial_id == TrialRow.id)
    )


def _trial(row: Any, raw: bool) -> Trial:
    names = (*_SCALAR_COLUMNS, "id", "variables", "problem", "excluded", "group")
    fields = {name: getattr(row, name) for name in names}
    if raw:
        fields |= {
            "layout": unpack_columns(Layout, row.layout),
            "fixations": unpack_columns(Fixations, row.fixations),
            "keystrokes": unpack_columns(Keystrokes, row.keystrokes),
            "processed": unpack_columns(Fixations, row.processed),
            "kept": unpack(row.kept)["index"] if row.kept else None,
            "messages": tuple((time, text) for time, text in row.messages or ()),
            "moved": {int(index): line for index, line in (row.moved or {}).items()},
            "written": row.content,
        }
    return Trial(row.item, row.reader, unpack(row.measures), **fields)


def load_trials(
    session: Session,
    corpus_id: str,
    keys: Sequence[str] | None = None,
    raw: bool = False,
    with_excluded: bool = False,
) -> Iterator[Trial]:
    """The trials of these items or of all, by item and then by reader. With `raw`, they also have
    their layouts, fixations and keystrokes."""
    query = of_items(_query(raw), corpus_id, keys)
    if not with_excluded:
        query = query.where(~TrialRow.excluded, ~ReaderRow.excluded)
    return (_trial(row, raw) for row in session.execute(query))


def load_underived_trials(session: Session, corpus_id: str, import_id: str) -> Iterator[Trial]:
    """An import's trials that were written directly and have no statement yet, with their raw
    data."""
    query = of_items(_query(raw=True), corpus_id, None)
    rows = session.execute(
        query.where(TrialRow.import_id == import_id, TrialRow.placement.is_(None))
    )
    return (_trial(row, raw=True) for row in rows)


def load_trial(session: Session, corpus_id: str, trial_id: str) -> Trial:
    """One trial with its raw data, excluded or not; raises NotFound if there is none."""
    row = session.execute(
        of_items(_query(raw=True), corpus_id, None).where(TrialRow.id == trial_id)
    ).first()
    if row is None:
        raise NotFound(f"This corpus has no trial {trial_id!r}.")
    return _trial(row, raw=True)


def _typing_query(corpus_id: str) -> Query:
    """The included trials that have keystrokes."""
    columns = (OutputRow.content, RecordingRow.keystrokes, TrialRow.variables)
    return (
        select(*columns)
        .join_from(OutputRow, TrialRow, OutputRow.trial_id == TrialRow.id)
        .join(RecordingRow, RecordingRow.trial_id == TrialRow.id)
        .join(ReaderRow, TrialRow.reader_id == ReaderRow.id)
        .where(ReaderRow.corpus_id == corpus_id, RecordingRow.keystrokes.is_not(None))
        .where(~TrialRow.excluded, ~ReaderRow.excluded)
    )


def has_typing(session: Session, corpus_id: str) -> bool:
    """Whether any included trial has keystrokes and a written text."""
    return bool(session.scalar(select(_typing_query(corpus_id).exists())))


def load_typing(session: Session, corpus_id: str) -> Iterator[tuple[str, Keystrokes, str]]:
    """For each such trial: the final text, the keystrokes, and the text before the first of
    them."""
    query = _typing_query(corpus_id).order_by(ReaderRow.key, TrialRow.name, TrialRow.digest)
    for written, keys, variables in session.execute(query):
        yield written, Keystrokes(**unpack(keys)), str(variables.get("initial_target", ""))


def _measure_columns(trial: Trial) -> ColumnValues:
    arrays = {name: values.astype(np.float64) for name, values in trial.measures.items()}
    return {"problem": trial.problem, "measure_names": " ".join(arrays), "measures": pack(arrays)}


def _processed_columns(trial: Trial) -> ColumnValues:
    return {
        "moved": {str(index): line for index, line in trial.moved.items()},
        "processed": pack_columns(trial.processed),
        "kept": None if trial.kept is None else pack({"index": trial.kept}),
    }


def trial_columns(trial: Trial) -> ColumnValues:
    """A trial's columns, without its ids and the user's edits."""
    scalars = {name: getattr(trial, name) for name in _SCALAR_COLUMNS}
    return {**scalars, "variables": dict(trial.variables), **_measure_columns(trial)}


def insert_trials(
    session: Session,
    import_id: str,
    trials: Sequence[Trial],
    item_ids: Mapping[str, str],
    reader_ids: Mapping[str, str],
) -> None:
    """Insert trials with their recordings and written texts. The ids are by key."""
    ids = [
        {
            "import_id": import_id,
            "item_id": item_ids[trial.item],
            "reader_id": reader_ids[trial.reader],
        }
        for trial in trials
    ]
    insert_trials_with_ids(session, list(zip(trials, ids, strict=True)))


def insert_trials_with_ids(session: Session, trials: Sequence[tuple[Trial, AnyRow]]) -> None:
    """Insert trials, each with the columns that tie it to its import, item and reader."""
    for batch in batches(trials):
        rows = [
            {**trial_columns(trial), "excluded": trial.excluded, "group": trial.group}
            | {**ids, "id": new_id()}
            for trial, ids in batch
        ]
        insert_rows(session, TrialRow, rows)
        stored = [(trial, row) for (trial, _), row in zip(batch, rows, strict=True)]
        insert_recordings(session, stored)
        insert_written(session, stored)


def batches(values: Sequence[Value]) -> Iterator[Sequence[Value]]:
    """Consecutive slices, each small enough for one SQL statement."""
    return (values[start : start + _BATCH_SIZE] for start in range(0, len(values), _BATCH_SIZE))


def insert_recordings(session: Session, trials: Sequence[tuple[Trial, AnyRow]]) -> None:
    """Insert the raw data of the trials that have any. Each comes with its row, for the id."""
    recordings = []
    for trial, row in trials:
        raw = {name: pack_columns(getattr(trial, name)) for name in _PACKED_COLUMNS}
        if any(raw.values()):
            recordings.append(
                {
                    "trial_id": row["id"],
                    "messages": trial.messages,
                    **raw,
                    **_processed_columns(trial),
                }
            )
    insert_rows(session, RecordingRow, recordings)


def insert_written(session: Session, trials: Sequence[tuple[Trial, AnyRow]]) -> None:
    """Insert the texts that were written in these trials. Each comes with its row, for the ids."""
    outputs = [
        {"item_id": row["item_id"], "trial_id": row["id"], "content": trial.written}
        | {"words": pack({"spans": split_words(trial.written)})}
        for trial, row in trials
        if trial.written is not None
    ]
    insert_rows(session, OutputRow, outputs)


def save_processed(session: Session, trials: Sequence[Trial]) -> None:
    """Store new measures for stored trials. Their raw fixations are never written again."""
    if trials:
        measures = [{"id": trial.id, **_measure_columns(trial)} for trial in trials]
        session.execute(update(TrialRow), measures)
        processed = [{"trial_id": trial.id, **_processed_columns(trial)} for trial in trials]
        session.execute(update(RecordingRow), processed)
