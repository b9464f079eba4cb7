"""What a corpus holds, from a stored summary of its items and of each reader's trials."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NotRequired, cast

from sqlalchemy import Text, select
from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from gazelens.catalogue.entries import About
from gazelens.gaze.measures import MEASURES, is_imported
from gazelens.gaze.trials import POINTER
from gazelens.store.corpora.corpus import MAX_LEVELS, Corpus, Variable, level
from gazelens.store.corpora.summaries import load_summary, offer_summary, save_summary
from gazelens.store.engines import STREAMED
from gazelens.store.schema import CorpusRow, ItemRow, ReaderRow, SummaryRow, TextRow, TrialRow

_SUMMARY = "contents"  # take another name if the summary's shape changes
_TIME = re.compile(r"RT|(?i:(^|_)rt|time|duration)")


class _ItemsSummary(TypedDict):
    items: int
    words: int
    labels: list[str]
    has_questions: bool
    revisions: list[list[int]]  # pairs: a revision, and how many items last changed in it
    first_position: int | None


class _VariableSummary(TypedDict):
    """A variable's values, or only their types if there are too many to offer as a choice."""

    values: list[Any]
    types: list[str]


class _TrialsSummary(TypedDict):
    """One reader's included trials: how many there are, and each column's distinct values."""

    trials: int
    condition: list[str]
    repetition: list[int]
    measure_names: list[str]  # each is one trial's names, separated by spaces
    correct: list[bool | None]
    group: list[str | None]
    variables: dict[str, _VariableSummary]


class _ReaderSummary(_TrialsSummary):
    since: int  # the revision in which the trials were scanned


class _CorpusSummary(TypedDict):
    items: NotRequired[_ItemsSummary]
    readers: dict[str, _ReaderSummary]  # by id


@dataclass(frozen=True)
class Reader:
    """A participant, as the list of readers shows them."""

    id: str
    key: str
    group: str | None
    excluded: bool
    since: int  # their trials have not changed since this revision


@dataclass(frozen=True)
class Description:
    """A corpus at one revision, with what the lists of its readers and items need."""

    corpus: Corpus
    readers: tuple[Reader, ...]  # excluded ones too
    item_revisions: dict[int, int]  # how many items last changed in each
    first_position: int | None  # of the items; None if deletions have left gaps

    def items_newer_than(self, revision: int) -> int:
        """How many items came, or got their label or question, after it."""
        return sum(
            items for changed_in, items in self.item_revisions.items() if changed_in > revision
        )


def describe_corpus(session: Session, row: CorpusRow) -> Description:
    """Describe a corpus. It scans only what its stored summary lacks, and then stores that too."""
    stored = cast(_CorpusSummary | None, load_summary(session, row.id, row.revision, _SUMMARY))
    stored = stored or {"readers": {}}
    readers = session.scalars(
        select(ReaderRow).filter_by(corpus_id=row.id).order_by(ReaderRow.key)
    ).all()
    items = stored.get("items") or _summarise_items(session, row.id)
    by_reader: dict[str, _ReaderSummary] = {}
    for reader in readers:
        if reader.id in stored["readers"]:
            by_reader[reader.id] = stored["readers"][reader.id]
        else:
            by_reader[reader.id] = {"since": row.revision, **_summarise_trials(session, reader.id)}
    summary: _CorpusSummary = {"items": items, "readers": by_reader}
    if summary != stored:
        offer_summary(session, row.id, row.revision, _SUMMARY, summary)
    included = [(reader, by_reader[reader.id]) for reader in readers if not reader.excluded]
    return Description(
        _corpus(row, items, included),
        tuple(
            Reader(
                reader.id, reader.key, reader.group, reader.excluded, by_reader[reader.id]["since"]
            )
            for reader in readers
        ),
        {pair[0]: pair[1] for pair in items["revisions"]},
        items["first_position"],
    )


@contextmanager
def keeping_summaries(
    session: Session, corpus: CorpusRow, trial_id: str | None = None
) -> Iterator[None]:
    """Carry the corpus's summaries over an edit that changes no trial but this one, and no item but
    for its regions.

    The next page then scans that trial's reader alone. Without this, it scans the whole corpus.
    """
    before = corpus.revision
    query = select(SummaryRow.name, SummaryRow.value)
    summaries = dict(session.execute(query.filter_by(corpus_id=corpus.id, revision=before)).all())
    yield
    if session.scalar(select(CorpusRow.revision).filter_by(id=corpus.id)) != before + 1:
        return
    if trial_id and _SUMMARY in summaries:
        reader_id = session.scalar(select(TrialRow.reader_id).filter_by(id=trial_id))
        summaries[_SUMMARY]["readers"].pop(reader_id, None)
    for name, value in summaries.items():
        save_summary(session, corpus.id, name, value)


def _summarise_items(session: Session, corpus_id: str) -> _ItemsSummary:
    has_question = ItemRow.question.is_not(None).label("has_question")
    columns = (ItemRow.labels, has_question, ItemRow.revision, ItemRow.position, TextRow.word_count)
    query = select(*columns).join(TextRow).where(ItemRow.corpus_id == corpus_id)
    rows = session.execute(query).all()
    positions = sorted(row.position for row in rows)
    first = min(positions, default=1)
    return {
        "items": len(rows),
        "words": sum(row.word_count for row in rows),
        "labels": sorted({label for row in rows for label in row.labels}),
        "has_questions": any(row.has_question for row in rows),
        "revisions": [list(pair) for pair in Counter(row.revision for row in rows).items()],
        "first_position": first if positions == list(range(first, first + len(rows))) else None,
    }


def _summarise_trials(session: Session, reader_id: str) -> _TrialsSummary:
    columns = ("condition", "repetition", "measure_names", "correct", "group")
    # As text, so that equal variables are parsed once.
    query = select(*(getattr(TrialRow, name) for name in columns), TrialRow.variables.cast(Text))
    rows = session.execute(
        query.where(TrialRow.reader_id == reader_id, ~TrialRow.excluded), execution_options=STREAMED
    )
    row_counts = Counter(map(tuple, rows))
    variables: dict[str, set[Any]] = {}
    for variables_json in dict.fromkeys(row[-1] for row in row_counts):
        for name, value in json.loads(variables_json).items():
            values = variables.setdefault(name, set())
            if value is not None:
                values.add(value)

    def distinct(column: str) -> list[Any]:
        index = columns.index(column)
        return list({row[index] for row in row_counts})

    return {
        "trials": row_counts.total(),
        "condition": distinct("condition"),
        "repetition": distinct("repetition"),
        "measure_names": distinct("measure_names"),
        "correct": distinct("correct"),
        "group": distinct("group"),
        "variables": {name: _summarise_variable(values) for name, values in variables.items()},
    }


def _summarise_variable(values: set[Any]) -> _VariableSummary:
    if len(values) <= MAX_LEVELS:
        return {"values": list(values), "types": []}
    return {"values": [], "types": list(_types(values))}


def _corpus(
    row: CorpusRow, items: _ItemsSummary, included: Sequence[tuple[ReaderRow, _TrialsSummary]]
) -> Corpus:
    readers = [reader for reader, summary in included if summary["trials"]]
    summaries = [summary for _, summary in included if summary["trials"]]
    groups: set[str | None] = set()
    variables: dict[str, list[_VariableSummary]] = {}
    for reader, summary in zip(readers, summaries, strict=True):
        groups.update(reader.group if group is None else group for group in summary["group"])
        for name, variable in summary["variables"].items():
            variables.setdefault(name, []).append(variable)
    conditions = {name for summary in summaries for name in summary["condition"]}
    repetitions = {number for summary in summaries for number in summary["repetition"]}
    outcomes = {correct for summary in summaries for correct in summary["correct"]}
    return Corpus(
        row.id,
        row.name,
        row.revision,
        About(**{**row.about, "caveats": tuple(row.about.get("caveats", ()))}),
        items=items["items"],
        words=items["words"],
        trials=sum(summary["trials"] for summary in summaries),
        readers=tuple(sorted(reader.key for reader in readers)),
        simulated=any(reader.simulated for reader in readers),
        labels=tuple(items["labels"]),
        has_questions=items["has_questions"],
        measures=_measures({names for summary in summaries for names in summary["measure_names"]}),
        # The first is the default, which a participant's recording must not change.
        conditions=tuple(sorted(conditions, key=lambda name: (name == POINTER, name))),
        repetitions=tuple(sorted(repetitions)),
        groups=tuple(sorted(filter(None, groups))),
        has_answers=bool(outcomes - {None}),
        variables={name: _variable(by_reader) for name, by_reader in variables.items()},
        recipe=row.recipe,
    )


def _measures(name_lists: set[str]) -> tuple[str, ...]:
    """The measures that any trial has. The first is the default: one of ours, or else an imported
    time."""
    names = dict.fromkeys(name for joined in sorted(name_lists) for name in joined.split())
    imported = sorted(filter(is_imported, names), key=lambda name: not _TIME.search(name))
    return (*(name for name in MEASURES if name in names), *imported)


def _types(values: set[Any]) -> set[str]:
    return {type(value).__name__ for value in values}


def _variable(by_reader: Sequence[_VariableSummary]) -> Variable:
    values = {value for summary in by_reader for value in summary["values"]}
    unlisted_types = {name for summary in by_reader for name in summary["types"]}
    types = _types(values) | unlisted_types
    if len(types) == 1:
        kind = types.pop()
    elif types == {"int", "float"}:
        kind = "float"
    else:
        kind = "str"
    if unlisted_types or len(values) > MAX_LEVELS:
        return Variable(kind, ())
    levels = sorted(values, key=str if kind == "str" else None)
    return Variable(kind, tuple(dict.fromkeys(map(level, levels))))
