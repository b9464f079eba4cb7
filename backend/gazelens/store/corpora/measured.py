"""Trials as the analyses read them: their attributes, and each measure as one flat array."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Text, cast, func, select
from sqlalchemy.orm import Session

from gazelens.store.corpora.items import of_items
from gazelens.store.corpora.trials import in_reading_order
from gazelens.store.packing import PackedFloats
from gazelens.store.schema import ItemRow, ReaderRow, TrialRow


class TrialFacts(NamedTuple):
    """The attributes by which trials are filtered and grouped. `item` and `reader` are keys."""

    id: str
    item: str
    reader: str
    condition: str
    repetition: int
    group: str | None
    correct: bool | None
    variables: Mapping[str, Any]


def load_measured(
    session: Session, corpus_id: str, keys: Sequence[str] | None
) -> tuple[list[TrialFacts], PackedFloats]:
    """The included trials of these items, or of all, and their measures, both in the order of
    `load_trials`."""
    query = select(
        TrialRow.id,
        ItemRow.key,
        ReaderRow.key,
        TrialRow.condition,
        TrialRow.repetition,
        func.coalesce(TrialRow.group, ReaderRow.group),
        TrialRow.correct,
        cast(TrialRow.variables, Text),
        TrialRow.measures,
    ).where(~TrialRow.excluded, ~ReaderRow.excluded)
    query = of_items(in_reading_order(query), corpus_id, keys)
    rows = [] if keys == [] else session.connection().execute(query).all()
    parse = cache(json.loads)  # many trials have the same variables
    facts = [TrialFacts._make((*row[:-2], parse(row[-2]))) for row in rows]
    return facts, PackedFloats([row[-1] for row in rows])
