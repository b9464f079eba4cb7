"""The matrices of a run that writes, and the map that their steps add up to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sqlalchemy.orm import Session

from gazelens.arrays import Floats, divide
from gazelens.saliency.runs import Run
from gazelens.store.runs.outputs import Written, load_steps
from gazelens.text.align import Pooling
from gazelens.text.words import Item

OverSteps = Literal["max", "mean"]


@dataclass(frozen=True, eq=False)
class Matrix:
    written: Written
    values: Floats  # (output words, source words)


def run_matrices(
    session: Session, run: Run, items: Sequence[Item], pieces: Pooling
) -> Iterator[Matrix]:
    by_key = {item.key: item for item in items}
    for written, scores in load_steps(session, run.row, list(by_key)) if items else ():
        spans, words = by_key[written.item].text.spans, len(written.content.split())
        yield Matrix(written, scores.on_words(spans, words, pieces))


def _mean(rows: Floats) -> Floats:
    return divide(np.nansum(rows, axis=0), (~np.isnan(rows)).sum(axis=0))


def over_steps(matrices: Iterator[Matrix], items: Sequence[Item], how: OverSteps) -> list[Floats]:
    """For each item. Where it has several outputs, their maps are averaged."""
    maps: dict[str, list[Floats]] = {item.key: [np.full(len(item.text), np.nan)] for item in items}
    for each in matrices:
        own = np.fmax.reduce(each.values) if how == "max" else _mean(each.values)
        maps[each.written.item].append(own)
    return [_mean(np.array(maps[item.key])) for item in items]
