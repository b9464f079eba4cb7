"""What a corpus holds, from a stored summary of its items and of each reader's trials."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session

from gazelens.catalogue.entries import About
from gazelens.gaze.measures import MEASURES, is_imported
from gazelens.gaze.trials import POINTER
from gazelens.store.corpora.loading import MAX_LEVELS, STREAMED, Corpus, Variable, level
from gazelens.store.corpora.summaries import load_summary, offer_summary, save_summary
from gazelens.store.schema import CorpusRow, ItemRow, ReaderRow, SummaryRow, TextRow, TrialRow
from gazelens.tables import Json

_NAME = "contents"  # take another name if the summary's shape changes
_TIME = re.compile(r"RT|(?i:(^|_)rt|time|duration)")


@dataclass(frozen=True)
class Reader:
    id: str
    key: str
    group: str | None
    excluded: bool
    since: int  # their trials have not changed since this revision


@dataclass(frozen=True)
class Description:
    corpus: Corpus
    readers: tuple[Reader, ...]  # excluded ones too
    item_revisions: dict[int, int]  # how many items last changed in each
    first_position: int | None  # of the items; None if deletions have left gaps

    def items_newer_than(self, revision: int) -> int:
        """How many items came, or got their label or question, after it."""
        return sum(items for own, items in self.item_revisions.items() if own > revision)


def describe_corpus(session: Session, row: CorpusRow) -> Description:
    stored = load_summary(session, row.id, row.revision, _NAME) or {"readers": {}}
    readers = session.scalars(
        select(ReaderRow).filter_by(corpus_id=row.id).order_by(ReaderRow.key)
    ).all()
    items = stored.get("items") or _summarise_items(session, row.id)
    trials = {
        reader.id: stored["readers"].get(reader.id)
        or {"since": row.revision, **_summarise_trials(session, reader.id)}
        for reader in readers
    }
    if (summary := {"items": items, "readers": trials}) != stored:
        offer_summary(session, row.id, row.revision, _NAME, summary)
    return Description(
        _corpus(row, items, [(r, trials[r.id]) for r in readers if not r.excluded]),
        tuple(Reader(r.id, r.key, r.group, r.excluded, trials[r.id]["since"]) for r in readers),
        dict(items["revisions"]),
        items["first_position"],
    )


@contextmanager
def keeping_summaries(
    session: Session, corpus: CorpusRow, trial_id: str | None = None
) -> Iterator[None]:
    """Around an edit that changes no trial but this one, and no item but for its regions.

    The next page then scans that trial's reader alone. Without this, it scans the whole corpus.
    """
    before = corpus.revision
    query = select(SummaryRow.name, SummaryRow.value)
    kept = dict(session.execute(query.filter_by(corpus_id=corpus.id, revision=before)).all())
    yield
    if session.scalar(select(CorpusRow.revision).filter_by(id=corpus.id)) != before + 1:
        return
    if trial_id and _NAME in kept:
        reader_id = session.scalar(select(TrialRow.reader_id).filter_by(id=trial_id))
        kept[_NAME]["readers"].pop(reader_id, None)
    for name, value in kept.items():
        save_summary(session, corpus.id, name, value)


def _summarise_items(session: Session, corpus_id: str) -> Json:
    own = (ItemRow.labels, ItemRow.question.is_not(None), ItemRow.revision, ItemRow.position)
    query = select(*own, TextRow.word_count).join(TextRow).where(ItemRow.corpus_id == corpus_id)
    rows = session.execute(query).all()
    positions = sorted(row.position for row in rows)
    first = min(positions, default=1)
    return {
        "items": len(rows),
        "words": sum(row.word_count for row in rows),
        "labels": sorted({label for row in rows for label in row.labels}),
        "has_questions": any(row[1] for row in rows),
        "revisions": list(map(list, Counter(row.revision for row in rows).items())),
        "first_position": first if positions == list(range(first, first + len(rows))) else None,
    }


def _summarise_trials(session: Session, reader_id: str) -> Json:
    """Of one reader's included trials."""
    listed = ("condition", "repetition", "measure_names", "correct", "group")
    query = select(*(getattr(TrialRow, name) for name in listed), cast(TrialRow.variables, Text))
    rows = session.execute(
        query.where(TrialRow.reader_id == reader_id, ~TrialRow.excluded), execution_options=STREAMED
    )
    kinds = Counter(map(tuple, rows))
    variables: dict[str, set[Any]] = {}
    for written in dict.fromkeys(kind[-1] for kind in kinds):
        for name, value in json.loads(written).items():
            variables.setdefault(name, set()).update([] if value is None else [value])
    return {
        "trials": kinds.total(),
        **{name: list({kind[n] for kind in kinds}) for n, name in enumerate(listed)},
        # Of too many values to offer as a choice, only the types matter.
        "variables": {
            name: {"values": list(values), "types": []}
            if len(values) <= MAX_LEVELS
            else {"values": [], "types": list(_types(values))}
            for name, values in variables.items()
        },
    }


def _corpus(row: CorpusRow, items: Json, included: Sequence[tuple[ReaderRow, Json]]) -> Corpus:
    readers = [(reader, own) for reader, own in included if own["trials"]]

    def every(name: str) -> set[Any]:
        return {value for _, own in readers for value in own[name]}

    groups = {r.group if group is None else group for r, own in readers for group in own["group"]}
    variables: dict[str, list[Json]] = {}
    for _, own in readers:
        for name, found in own["variables"].items():
            variables.setdefault(name, []).append(found)
    return Corpus(
        row.id,
        row.name,
        row.revision,
        About(**{**row.about, "caveats": tuple(row.about.get("caveats", ()))}),
        items=items["items"],
        words=items["words"],
        trials=sum(own["trials"] for _, own in readers),
        readers=tuple(sorted(reader.key for reader, _ in readers)),
        simulated=any(reader.simulated for reader, _ in readers),
        labels=tuple(items["labels"]),
        has_questions=items["has_questions"],
        measures=_measures(every("measure_names")),
        # The first is the default, which a participant's recording must not change.
        conditions=tuple(sorted(every("condition"), key=lambda name: (name == POINTER, name))),
        repetitions=tuple(sorted(every("repetition"))),
        groups=tuple(sorted(filter(None, groups))),
        has_answers=bool(every("correct") - {None}),
        variables={name: _variable(found) for name, found in variables.items()},
        recipe=row.recipe,
    )


def _measures(of_trials: set[str]) -> tuple[str, ...]:
    """The first is the default: one of ours, or else an imported time."""
    names = dict.fromkeys(name for names in sorted(of_trials) for name in names.split())
    imported = sorted(filter(is_imported, names), key=lambda name: not _TIME.search(name))
    return (*(name for name in MEASURES if name in names), *imported)


def _types(values: set[Any]) -> set[str]:
    return {type(value).__name__ for value in values}


def _variable(by_reader: Sequence[Json]) -> Variable:
    values = {value for own in by_reader for value in own["values"]}
    unlisted = {name for own in by_reader for name in own["types"]}
    kinds = _types(values) | unlisted
    kind = kinds.pop() if len(kinds) == 1 else "float" if kinds == {"int", "float"} else "str"
    few = len(values) <= MAX_LEVELS and not unlisted
    levels = sorted(values, key=str if kind == "str" else None) if few else []
    return Variable(kind, tuple(dict.fromkeys(map(level, levels))))
