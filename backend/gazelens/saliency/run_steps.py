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
    """A run's scores for one output: a map of the source text for each word that was written."""

    written: Written
    values: Floats  # (output words, source words)


def run_matrices(
    session: Session, run: Run, items: Sequence[Item], pieces: Pooling
) -> Iterator[Matrix]:
    """One for each output that the run has for these items, with tokens pooled by `pieces`."""
    if not items:
        return
    by_key = {item.key: item for item in items}
    for written, scores in load_steps(session, run.row, list(by_key)):
        spans, n_steps = by_key[written.item].text.spans, len(written.content.split())
        yield Matrix(written, scores.on_words(spans, n_steps, pieces))


def _column_means(rows: Floats) -> Floats:
    return divide(np.nansum(rows, axis=0), (~np.isnan(rows)).sum(axis=0))


def max_over_steps(matrix: Floats) -> Floats:
    """(source words,): the maximum of each column, without the steps that have no value."""
    maxima: Floats = np.fmax.reduce(matrix)
    return maxima


def over_steps(matrices: Iterator[Matrix], items: Sequence[Item], how: OverSteps) -> list[Floats]:
    """For each item, a value for each word: its maximum or mean over the steps.

    Where an item has several outputs, their maps are averaged. Where it has none, its map is NaN.
    """
    maps: dict[str, list[Floats]] = {item.key: [np.full(len(item.text), np.nan)] for item in items}
    for matrix in matrices:
        pooled = max_over_steps(matrix.values) if how == "max" else _column_means(matrix.values)
        maps[matrix.written.item].append(pooled)
    return [_column_means(np.array(maps[item.key])) for item in items]
