"""A corpus as one tidy table. Rows come in chunks of items, so memory stays flat."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.features.export.params import TableName
from gazelens.formats.writing import Cell, Table, write_table
from gazelens.gaze.measures import FIXATED, fixated_words
from gazelens.gaze.trials import POINTER, RECORDED_WITH, Fixations, Trial
from gazelens.saliency.gaze_titles import is_pointer_data
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.offloading import in_new_process
from gazelens.saliency.sources import EVERY, Source, baseline
from gazelens.saliency.tokens import feature_table
from gazelens.saliency.writings import (
    CELL_COLUMNS,
    FIXATION_COUNT,
    WritingChoices,
    admitted_trials,
    gaze_segments,
    matrix_rows,
    step_matrices,
    step_title,
    writing_runs,
)
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.corpora.items import item_versions
from gazelens.store.corpora.trials import load_trials
from gazelens.text.baselines import BASELINES
from gazelens.text.words import Item

_TYPES = {kind.__name__: kind for kind in (bool, int, float, str)}
_ITEM = {"text_id": str, "item_id": str}
_TRIAL = {**_ITEM, "reader": str, "condition": str, "repetition": int, "group": str}
_WORD = {"word_index": int, "word": str}
_NAMES = {"title": str, "model": str, "method": str}
_FILTERS = {"condition", "repetition", "group", "correct", "where"}
_FIXATION = ("onset", "duration", "screen", "x", "y", "pupil")


def export_table(
    session: Session,
    corpus: Corpus,
    table: TableName = "words",
    sources: Sequence[str] = (),
    choices: WritingChoices | None = None,
) -> Table:
    """`choices` are a page's. Where it has no condition or reading, each is exported apart."""
    found = _by_item_key(session, corpus, table, sources, choices)
    versions = item_versions(session, corpus.id)
    if not versions or "item_id" not in found.columns:
        return found
    # The versions of an item share its id, as a mixed model needs it.
    place = list(found.columns).index("item_id")

    def with_version(row: Sequence[Cell]) -> Sequence[Cell]:
        item_id, version = versions.get(str(row[place]), (row[place], None))
        return (*row[:place], item_id, *row[place + 1 :], version)

    columns = {"trial_version" if n == "version" else n: kind for n, kind in found.columns.items()}
    return Table(columns | {"version": str}, map(with_version, found.rows))


def _by_item_key(
    session: Session,
    corpus: Corpus,
    table: TableName,
    sources: Sequence[str],
    choices: WritingChoices | None,
) -> Table:
    if sources and table not in ("words", "steps"):
        raise GazelensError(f"The table {table!r} has no sources. Leave them out.")
    choices = choices or WritingChoices.parsed({})
    if table in ("features", "type-features"):
        return _features(Maps(session, corpus), table, choices)
    chunks, nothing = (
        Maps(session, corpus).parts(),
        choices.restrict_runs(Maps(session, corpus, [])),
    )
    pointer = {"pointer_data": bool} if corpus.has_pointer_data else {}
    if table == "words":
        wanted = list(map(Source.parse, sources)) or _all_sources(nothing, choices)
        shown = (nothing.get(_as_chosen(nothing, source, choices)) for source in wanted)
        names = {each.source: _names(nothing, each.source, each.title) for each in shown}
        rows = (row for maps in chunks for row in _word_rows(maps, names))
        return Table({**_ITEM, **_WORD, "source": str, "value": float, **pointer, **_NAMES}, rows)
    if table == "steps":
        names = _step_sources(nothing, sources, choices)
        rows = (row for maps in chunks for row in _step_rows(maps, names, choices))
        columns = {**_ITEM, "source": str, "author": str, "trial": str, **CELL_COLUMNS}
        return Table(columns | pointer | _NAMES, rows)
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
        return Table(columns, (row for maps in chunks for row in _fixation_rows(maps, choices)))
    columns = {**_TRIAL, **marks, **_WORD, "skipped": bool, **dict.fromkeys(corpus.measures, float)}
    columns |= {"response": str, "correct": bool}
    variables = {name: _TYPES[variable.kind] for name, variable in corpus.variables.items()}
    columns |= {
        f"trial_{name}" if name in columns else name: kind for name, kind in variables.items()
    }
    return Table(
        columns, (row for maps in chunks for row in _trial_rows(maps, list(variables), choices))
    )


def write_export(
    maps: Maps, table: TableName, sources: Sequence[str], choices: WritingChoices, path: Path
) -> None:
    """For the web process. A large corpus takes minutes, which another process can spend."""
    write = partial(_write, maps.corpus.name, table, sources, choices, path)
    # Arrow would keep some 100 MB for good, unless the corpus is a toy.
    if maps.is_large or (path.suffix == ".parquet" and maps.corpus.words > 1000):
        in_new_process(maps.session, write)
    else:
        write(maps.session)


def _write(
    name: str,
    table: TableName,
    sources: Sequence[str],
    choices: WritingChoices,
    path: Path,
    session: Session,
) -> None:
    write_table(export_table(session, open_corpus(session, name), table, sources, choices), path)


def _filters(choices: WritingChoices) -> dict[str, str]:
    return choices.model_dump(include=_FILTERS, exclude_none=True)


def _features(maps: Maps, table: TableName, choices: WritingChoices) -> Table:
    if others := sorted(_filters(choices).keys() - {"condition"}):
        raise GazelensError(
            f"The table {table!r} is of all first readings in a condition. Leave out the choice "
            f"of {' and '.join(others)}."
        )
    condition = None if choices.condition == EVERY else choices.condition
    return feature_table(maps, table == "type-features", condition)


def _all_sources(maps: Maps, choices: WritingChoices) -> list[Source]:
    gaze = maps.gaze_sources()
    if choices.condition is not None:
        gaze = [Source("gaze", name) for name in maps.corpus.measures]
    if choices.repetition is None and len(maps.corpus.repetitions) > 1:
        gaze = [each.qualified(repetition=n) for each in gaze for n in maps.corpus.repetitions]
    return [*gaze, *maps.run_sources(), *map(baseline, BASELINES)]


def _as_chosen(maps: Maps, source: Source, choices: WritingChoices) -> Source:
    """A page would take the first condition; here a source that needs one is refused."""
    applied = choices.applied(maps, source)
    if source.kind == "gaze" and choices.condition is None:
        return applied.qualified(condition=source.get("condition"))
    return applied


def _names(maps: Maps, source: Source, title: str) -> list[Cell]:
    """An id means nothing outside this data folder."""
    if source.kind != "run":
        return [title, None, None]
    run = maps.run(source.name).row
    return [title, run.model, run.method]


def _admitted(maps: Maps, choices: WritingChoices) -> set[str] | None:
    """The ids of the trials that pass the chosen filters; None if there are no filters."""
    if not (filters := _filters(choices)):
        return None
    every = {"condition": EVERY, "repetition": EVERY}
    return admitted_trials(maps, FIXATION_COUNT.qualified(**every | filters))


def _word_rows(maps: Maps, names: Mapping[Source, Sequence[Cell]]) -> Iterator[Sequence[Cell]]:
    columns = [
        (str(s), maps.get(s).values, [*_mark(maps, is_pointer_data(maps.corpus, s)), *named])
        for s, named in names.items()
    ]
    for row, item in enumerate(maps.items):
        for source, flat, rest in columns:
            pairs = zip(item.text.words, maps.rows.part(flat, row).tolist(), strict=True)
            for index, (word, value) in enumerate(pairs):
                yield item.text.key, item.key, index, word, source, value, *rest


def _mark(maps: Maps, is_pointer: bool) -> list[Cell]:
    """Only a corpus with pointer data has that column."""
    return [is_pointer] if maps.corpus.has_pointer_data else []


def _step_sources(
    maps: Maps, named: Sequence[str], choices: WritingChoices
) -> dict[Source, list[Cell]]:
    usual = [*(Source("run", run.id) for run in writing_runs(maps)), *gaze_segments(maps)]
    chosen = list(map(Source.parse, named)) or usual
    if not chosen:
        raise GazelensError(
            f"{maps.corpus.name} has no steps, since nobody wrote in it. Run a model that writes."
        )
    chosen = [choices.applied(maps, each) if each.kind == "run" else each for each in chosen]
    return {source: _names(maps, source, step_title(maps, source)) for source in chosen}


def _step_rows(
    maps: Maps, names: Mapping[Source, Sequence[Cell]], choices: WritingChoices
) -> Iterator[Sequence[Cell]]:
    items, admitted = {item.key: item for item in maps.items}, _admitted(maps, choices)
    pointed = {t.id for t in maps.trials if t.variables.get(RECORDED_WITH) == POINTER}
    for source, named in names.items():
        for written, values in step_matrices(maps, source, choices.before):
            item, trial = items[written.item], written.author if written.reader else None
            if trial and admitted is not None and trial not in admitted:
                continue
            rest = [*_mark(maps, source.kind == "gaze" and trial in pointed), *named]
            for cell in matrix_rows(item, written.content, values):
                yield item.text.key, item.key, str(source), written.by, trial, *cell, *rest


def _trials(
    maps: Maps, choices: WritingChoices, raw: bool
) -> Iterator[tuple[Item, Trial, list[Cell]]]:
    items, admitted = {item.key: item for item in maps.items}, _admitted(maps, choices)
    for trial in load_trials(maps.session, maps.corpus.id, maps.keys, raw):
        if admitted is not None and trial.id not in admitted:
            continue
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


def _trial_rows(
    maps: Maps, variables: Sequence[str], choices: WritingChoices
) -> Iterator[Sequence[Cell]]:
    for item, trial, who in _trials(maps, choices, raw=False):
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


def _fixation_rows(maps: Maps, choices: WritingChoices) -> Iterator[Sequence[Cell]]:
    """Every fixation as recorded, then what the recipe made of it."""
    for item, trial, who in _trials(maps, choices, raw=True):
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
