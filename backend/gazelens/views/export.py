"""A corpus as one tidy table. Rows come in chunks of items, so memory stays flat."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.formats.writing import Cell, Table, write_table
from gazelens.gaze.measures import FIXATED, fixated_words
from gazelens.gaze.trials import POINTER, RECORDED_WITH, Fixations, Trial
from gazelens.store.corpora import Corpus
from gazelens.store.trials import load_trials
from gazelens.text.baselines import BASELINES
from gazelens.text.words import Item
from gazelens.views.apart import in_new_process
from gazelens.views.gaze_titles import is_pointer_data
from gazelens.views.maps import Maps, open_corpus
from gazelens.views.sources import Source, baseline
from gazelens.views.steps import CELL, matrix_rows
from gazelens.views.tokens import feature_table
from gazelens.views.writings import gaze_segments, step_matrices, step_title, writing_runs

TableName = Literal["words", "trials", "fixations", "steps", "features", "type-features"]
_TYPES = {kind.__name__: kind for kind in (bool, int, float, str)}
_ITEM = {"text_id": str, "item_id": str}
_TRIAL = {**_ITEM, "reader": str, "condition": str, "repetition": int, "group": str}
_WORD = {"word_index": int, "word": str}
_FIXATION = ("onset", "duration", "screen", "x", "y", "pupil")


def export_table(
    session: Session, corpus: Corpus, table: TableName = "words", sources: Sequence[str] = ()
) -> Table:
    if sources and table not in ("words", "steps"):
        raise GazelensError(f"The table {table!r} has no sources. Leave them out.")
    if table in ("features", "type-features"):
        return feature_table(Maps(session, corpus), by_type=table == "type-features")
    chunks = Maps(session, corpus).parts()
    pointer = {"pointer_data": bool} if corpus.has_pointer_data else {}
    if table == "words":
        nothing = Maps(session, corpus, [])
        chosen = [nothing.get(Source.parse(source)).source for source in sources] or _all_sources(
            nothing
        )
        rows = (row for maps in chunks for row in _word_rows(maps, chosen))
        return Table({**_ITEM, **_WORD, "source": str, "value": float, **pointer}, rows)
    if table == "steps":
        chosen = _step_sources(Maps(session, corpus, []), sources)
        rows = (row for maps in chunks for row in _step_rows(maps, chosen))
        return Table({**_ITEM, "source": str, "author": str, "trial": str, **CELL, **pointer}, rows)
    marks = ({"simulated": bool} if corpus.simulated else {}) | pointer
    if table == "fixations":
        columns = {
            **_TRIAL,
            **marks,
            "fixation_index": int,
            **dict.fromkeys(_FIXATION, float),
            "kept": bool,
            "cleaned_duration": float,
            "corrected_y": float,
            **_WORD,
        }
        return Table(columns, (row for maps in chunks for row in _fixation_rows(maps)))
    columns = {**_TRIAL, **marks, **_WORD, "skipped": bool, **dict.fromkeys(corpus.measures, float)}
    columns |= {"response": str, "correct": bool}
    variables = {name: _TYPES[variable.kind] for name, variable in corpus.variables.items()}
    columns |= {
        f"trial_{name}" if name in columns else name: kind for name, kind in variables.items()
    }
    return Table(columns, (row for maps in chunks for row in _trial_rows(maps, list(variables))))


def write_export(maps: Maps, table: TableName, sources: Sequence[str], path: Path) -> None:
    """For the web process. A large corpus takes minutes, which another process can spend."""
    write = partial(_write, maps.corpus.name, table, sources, path)
    # Arrow would keep some 100 MB for good, unless the corpus is a toy.
    if maps.is_large or (path.suffix == ".parquet" and maps.corpus.words > 1000):
        in_new_process(maps.session, write)
    else:
        write(maps.session)


def _write(
    name: str, table: TableName, sources: Sequence[str], path: Path, session: Session
) -> None:
    write_table(export_table(session, open_corpus(session, name), table, sources), path)


def _all_sources(maps: Maps) -> list[Source]:
    repetitions = maps.corpus.repetitions if len(maps.corpus.repetitions) > 1 else (None,)
    gaze = [source.qualified(repetition=n) for source in maps.gaze_sources() for n in repetitions]
    return [*gaze, *maps.run_sources(), *map(baseline, BASELINES)]


def _word_rows(maps: Maps, sources: Sequence[Source]) -> Iterator[Sequence[Cell]]:
    values = {str(source): maps.get(source).values for source in sources}
    marks = {str(s): _mark(maps, is_pointer_data(maps.corpus, s)) for s in sources}
    for row, item in enumerate(maps.items):
        for source, flat in values.items():
            own = zip(item.text.words, maps.rows.part(flat, row).tolist(), strict=True)
            for index, (word, value) in enumerate(own):
                yield item.text.key, item.key, index, word, source, value, *marks[source]


def _mark(maps: Maps, is_pointer: bool) -> list[Cell]:
    """Only a corpus with pointer data has that column."""
    return [is_pointer] if maps.corpus.has_pointer_data else []


def _step_sources(maps: Maps, named: Sequence[str]) -> list[Source]:
    usual = [*(Source("run", run.id) for run in writing_runs(maps)), *gaze_segments(maps)]
    chosen = list(map(Source.parse, named)) or usual
    if not chosen:
        raise GazelensError(
            f"{maps.corpus.name} has no steps, since nobody wrote in it. Run a model that writes."
        )
    for source in chosen:
        step_title(maps, source)
    return chosen


def _step_rows(maps: Maps, sources: Sequence[Source]) -> Iterator[Sequence[Cell]]:
    items = {item.key: item for item in maps.items}
    pointed = {t.id for t in maps.trials if t.variables.get(RECORDED_WITH) == POINTER}
    for source in sources:
        for written, values in step_matrices(maps, source):
            item, trial = items[written.item], written.author if written.reader else None
            mark = _mark(maps, source.kind == "gaze" and trial in pointed)
            for cell in matrix_rows(item, written.content, values):
                yield item.text.key, item.key, str(source), written.by, trial, *cell, *mark


def _trials(maps: Maps, raw: bool) -> Iterator[tuple[Item, Trial, list[Cell]]]:
    items = {item.key: item for item in maps.items}
    for trial in load_trials(maps.session, maps.corpus.id, maps.keys, raw):
        item, is_pointer = items[trial.item], trial.variables.get(RECORDED_WITH) == POINTER
        who: list[Cell] = [
            item.text.key,
            item.key,
            trial.reader,
            trial.condition,
            trial.repetition,
            trial.group,
        ]
        yield item, trial, who + [True] * maps.corpus.simulated + _mark(maps, is_pointer)


def _trial_rows(maps: Maps, variables: Sequence[str]) -> Iterator[Sequence[Cell]]:
    for item, trial, who in _trials(maps, raw=False):
        missing = np.full(len(item.text), np.nan)
        measures = [
            trial.measures.get(name, missing).tolist() for name in (FIXATED, *maps.corpus.measures)
        ]
        rest = [trial.response, trial.correct, *(trial.variables.get(name) for name in variables)]
        for index, (word, fixated, *values) in enumerate(
            zip(item.text.words, *measures, strict=True)
        ):
            skipped = None if np.isnan(fixated) else not fixated
            yield *who, index, word, skipped, *values, *rest


def _fixation_rows(maps: Maps) -> Iterator[Sequence[Cell]]:
    """Every fixation as recorded, then what the recipe made of it."""
    for item, trial, who in _trials(maps, raw=True):
        raw = trial.fixations
        if raw is None:
            continue
        used = raw if trial.processed is None else trial.processed
        kept = np.arange(len(raw)) if trial.kept is None else trial.kept
        place = dict(zip(kept.tolist(), range(len(kept)), strict=True))
        recorded = zip(*(_column(raw, name) for name in _FIXATION), strict=True)
        duration, y = _column(used, "duration"), _column(used, "y")
        words = fixated_words(used, item.text.spans).tolist()
        for index, values in enumerate(recorded):
            if (at := place.get(index)) is None:
                yield *who, index, *values, False, None, None, None, None
                continue
            on_word = (words[at], item.text.words[words[at]]) if words[at] >= 0 else (None, None)
            yield *who, index, *values, True, duration[at], y[at], *on_word


def _column(fixations: Fixations, name: str) -> list[float]:
    column = getattr(fixations, name)
    return [np.nan] * len(fixations) if column is None else list(map(float, column))
