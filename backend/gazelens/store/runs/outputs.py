"""Texts that people or models wrote, and a run's scores for each step of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import Text, cast, exists, select
from sqlalchemy.orm import Session

from gazelens.attribution.scores import StepScores
from gazelens.gaze.trials import TARGET_LANGUAGE, language_code
from gazelens.store.corpora.items import of_items
from gazelens.store.corpora.trials import in_reading_order
from gazelens.store.packing import pack, pack_columns, unpack
from gazelens.store.schema import ItemRow, OutputRow, ReaderRow, RunRow, ScoreRow, TrialRow
from gazelens.tables import Json
from gazelens.text.words import split_words

MODEL = "model"  # as an author


@dataclass(frozen=True)
class Written:
    """A text written for an item. `author` is a trial's id, MODEL, or "reference" and its number
    from 1."""

    item: str
    author: str
    content: str
    reader: str | None = None
    language: str | None = None  # if a trial states it

    @property
    def by(self) -> str:
        """The writer's key, or else the author."""
        return self.reader or self.author


def written_in_trials(
    session: Session, corpus_id: str, keys: Sequence[str] | None
) -> Iterator[Written]:
    """What people wrote for these items, or for all. Excluded trials and empty texts are left
    out."""
    columns = (ItemRow.key, TrialRow.id, OutputRow.content, ReaderRow.key, TrialRow.variables)
    query = in_reading_order(select(*columns)).join(OutputRow, OutputRow.trial_id == TrialRow.id)
    query = query.where(~TrialRow.excluded, ~ReaderRow.excluded)
    for item, trial, content, reader, variables in session.execute(
        of_items(query, corpus_id, keys)
    ):
        if content.strip():
            language = language_code(variables.get(TARGET_LANGUAGE) or "")
            yield Written(item, trial, content, reader, language or None)


def writing_conditions(session: Session, corpus_id: str) -> Sequence[str]:
    """The conditions of the included trials in which a text was written."""
    query = select(TrialRow.condition).join(OutputRow).join(ReaderRow).distinct()
    included = ~TrialRow.excluded, ~ReaderRow.excluded
    return session.scalars(query.where(ReaderRow.corpus_id == corpus_id, *included)).all()


def has_references(session: Session, corpus_id: str) -> bool:
    """Whether any item has a reference text."""
    conditions = ItemRow.corpus_id == corpus_id, cast(ItemRow.references, Text) != "[]"
    return bool(session.scalar(select(exists().where(*conditions))))


def save_steps(
    session: Session,
    run_id: str,
    item_id: str,
    written: Written,
    scores: StepScores,
    diagnostics: Mapping[str, Any],
) -> None:
    """Store a run's scores for each step of one output. Nothing is stored for an item or a trial
    that was deleted meanwhile."""
    if written.reader is not None:
        output_id = session.scalar(select(OutputRow.id).filter_by(trial_id=written.author))
    elif session.get(ItemRow, item_id):
        words = pack({"spans": split_words(written.content)})
        row = OutputRow(item_id=item_id, run_id=run_id, content=written.content, words=words)
        session.add(row)
        session.flush()
        output_id, diagnostics = row.id, {**diagnostics, "author": written.author}
    else:
        return
    if output_id:
        ids = {"run_id": run_id, "item_id": item_id, "output_id": output_id}
        session.add(
            ScoreRow(**ids, windows=1, diagnostics=diagnostics, tokens=pack_columns(scores))
        )


def _outputs(
    session: Session,
    run: RunRow,
    keys: Sequence[str] | None,
    with_excluded: bool,
    *extra_columns: Any,
) -> Iterator[tuple[Written, Any]]:
    columns = (OutputRow.trial_id, OutputRow.content, ReaderRow.key.label("reader"))
    query = (
        select(ItemRow.key, *columns, ScoreRow.diagnostics, *extra_columns)
        .join_from(ItemRow, ScoreRow)
        .join(OutputRow, OutputRow.id == ScoreRow.output_id)
        .outerjoin(TrialRow, TrialRow.id == OutputRow.trial_id)
        .outerjoin(ReaderRow, ReaderRow.id == TrialRow.reader_id)
        .where(ScoreRow.run_id == run.id)
        .order_by(ItemRow.position, ReaderRow.key, TrialRow.repetition)
        .order_by(ScoreRow.diagnostics["author"].as_string(), ScoreRow.id)
    )
    if not with_excluded:
        query = query.where(TrialRow.excluded.is_not(True), ReaderRow.excluded.is_not(True))
    query = of_items(query, run.corpus_id, keys).execution_options(yield_per=20)
    for row in session.execute(query):
        author = row.trial_id or row.diagnostics["author"]
        yield Written(row.key, author, row.content, row.reader), row


def scored_outputs(
    session: Session, run: RunRow, keys: Sequence[str] | None = None, with_excluded: bool = False
) -> list[tuple[Written, Json]]:
    """The outputs that a run has scored, each with its diagnostics and without its scores."""
    outputs = _outputs(session, run, keys, with_excluded)
    return [(written, row.diagnostics) for written, row in outputs]


def load_steps(
    session: Session, run: RunRow, keys: Sequence[str] | None
) -> Iterator[tuple[Written, StepScores]]:
    """A run's outputs for these items or for all, with their scores. Excluded trials are left
    out."""
    for written, row in _outputs(session, run, keys, False, ScoreRow.tokens):
        scores = StepScores(**unpack(row.tokens))
        if row.diagnostics.get("lost") and "lost_words" not in row.diagnostics:
            # 0.1.0 did not note where the model lost its thread, so no word of this text counts.
            scores = replace(scores, output_word=np.full_like(scores.output_word, -1))
        yield written, scores
