"""A corpus as one tidy table. Rows are made a few items at a time, so memory stays flat."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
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

_Row = Sequence[Cell]

_TYPES_BY_NAME = {kind.__name__: kind for kind in (bool, int, float, str)}
_ITEM_COLUMNS = {"text_id": str, "item_id": str}
_TRIAL_COLUMNS = {**_ITEM_COLUMNS, "reader": str, "condition": str, "repetition": int, "group": str}
_WORD_COLUMNS = {"word_index": int, "word": str}
_LABEL_COLUMNS = {"title": str, "model": str, "method": str}
_RECORDED_COLUMNS = ("onset", "duration", "screen", "x", "y", "pupil")  # of a fixation
_TRIAL_FILTERS = {"condition", "repetition", "group", "correct", "where"}
_TOY_CORPUS_WORDS = 1000


def export_table(
    session: Session,
    corpus: Corpus,
    table: TableName = "words",
    sources: Sequence[str] = (),
    choices: WritingChoices | None = None,
) -> Table:
    """One of a corpus's tables. Its rows are made as they are read, and need the session.

    `sources` select the maps of the tables `words` and `steps`; by default, these have all.
    `choices` are a page's. Where they name no condition or repetition, none are pooled.
    """
    if sources and table not in ("words", "steps"):
        raise GazelensError(f"The table {table!r} has no sources. Leave them out.")
    choices = choices or WritingChoices.parsed({})
    by_item_key = _table_by_item_key(session, corpus, table, sources, choices)
    return _with_versions(by_item_key, item_versions(session, corpus.id))


def write_export(
    maps: Maps, table: TableName, sources: Sequence[str], choices: WritingChoices, path: Path
) -> None:
    """Write `export_table` to a file, in the format of its suffix, for the web process.

    A large corpus takes minutes, so another process writes it.
    """
    write = partial(_write, maps.corpus.name, table, sources, choices, path)
    # Arrow would keep some 100 MB for good, unless the corpus is a toy.
    if maps.is_large or (path.suffix == ".parquet" and maps.corpus.words > _TOY_CORPUS_WORDS):
        in_new_process(maps.session, write)
    else:
        write(maps.session)


def _write(
    corpus_name: str,
    table: TableName,
    sources: Sequence[str],
    choices: WritingChoices,
    path: Path,
    session: Session,
) -> None:
    corpus = open_corpus(session, corpus_name)
    write_table(export_table(session, corpus, table, sources, choices), path)


def _table_by_item_key(
    session: Session,
    corpus: Corpus,
    table: TableName,
    sources: Sequence[str],
    choices: WritingChoices,
) -> Table:
    """The table with an item's key as its `item_id`, which differs between its versions."""
    if table in ("features", "type-features"):
        return _features_table(Maps(session, corpus), table, choices)
    parts = Maps(session, corpus).parts()
    without_items = choices.restrict_runs(Maps(session, corpus, []))
    if table == "words":
        return _words_table(without_items, parts, sources, choices)
    if table == "steps":
        return _steps_table(without_items, parts, sources, choices)
    if table == "fixations":
        return _fixations_table(corpus, parts, choices)
    return _trials_table(corpus, parts, choices)


def _with_versions(table: Table, versions: Mapping[str, tuple[str, str]]) -> Table:
    """Give the versions of an item one id, as a mixed model needs it, and a column `version`.

    `versions` has an item's id and version by its key.
    """
    if not versions or "item_id" not in table.columns:
        return table
    index = list(table.columns).index("item_id")

    def with_version(row: _Row) -> _Row:
        item_id, version = versions.get(str(row[index]), (row[index], None))
        return (*row[:index], item_id, *row[index + 1 :], version)

    columns = {}
    for name, kind in table.columns.items():  # a trial variable may have that name
        columns["trial_version" if name == "version" else name] = kind
    return Table(columns | {"version": str}, map(with_version, table.rows))


def _features_table(maps: Maps, table: TableName, choices: WritingChoices) -> Table:
    if refused := sorted(_trial_filters(choices).keys() - {"condition"}):
        raise GazelensError(
            f"The table {table!r} is of all first readings in a condition. Leave out the choice "
            f"of {' and '.join(refused)}."
        )
    condition = None if choices.condition == EVERY else choices.condition
    return feature_table(maps, table == "type-features", condition)


def _words_table(
    maps: Maps, parts: Iterable[Maps], names: Sequence[str], choices: WritingChoices
) -> Table:
    """A row for each source and word. `maps` has no items, and serves to resolve the sources."""
    labels = {}
    for source in list(map(Source.parse, names)) or _all_sources(maps, choices):
        saliency = maps.get(_with_choices(maps, source, choices))
        labels[saliency.source] = _label_cells(maps, saliency.source, saliency.title)
    columns = {
        **_ITEM_COLUMNS,
        **_WORD_COLUMNS,
        "source": str,
        "value": float,
        **_pointer_column(maps.corpus),
        **_LABEL_COLUMNS,
    }
    return Table(columns, (row for part in parts for row in _word_rows(part, labels)))


def _all_sources(maps: Maps, choices: WritingChoices) -> list[Source]:
    gaze = maps.gaze_sources()
    if choices.condition is not None:
        gaze = [Source("gaze", name) for name in maps.corpus.measures]
    repetitions = maps.corpus.repetitions
    if choices.repetition is None and len(repetitions) > 1:
        gaze = [source.qualified(repetition=number) for source in gaze for number in repetitions]
    return [*gaze, *maps.run_sources(), *map(baseline, BASELINES)]


def _with_choices(maps: Maps, source: Source, choices: WritingChoices) -> Source:
    """A page would take the first condition; here a source that needs one is refused."""
    applied = choices.applied(maps, source)
    if source.kind == "gaze" and choices.condition is None:
        return applied.qualified(condition=source.get("condition"))
    return applied


def _word_rows(maps: Maps, labels: Mapping[Source, _Row]) -> Iterator[_Row]:
    columns = []
    for source, label in labels.items():
        flat_values = maps.get(source).values
        pointer = _pointer_cell(maps.corpus, is_pointer_data(maps.corpus, source))
        columns.append((str(source), flat_values, [*pointer, *label]))
    for item_index, item in enumerate(maps.items):
        for name, flat_values, last_cells in columns:
            values = maps.rows.part(flat_values, item_index).tolist()
            for index, (word, value) in enumerate(zip(item.text.words, values, strict=True)):
                yield item.text.key, item.key, index, word, name, value, *last_cells


def _steps_table(
    maps: Maps, parts: Iterable[Maps], names: Sequence[str], choices: WritingChoices
) -> Table:
    """A row for each source, written word and word of the text. `maps` has no items."""
    sources = _step_sources(maps, names, choices)
    labels = {source: _label_cells(maps, source, step_title(maps, source)) for source in sources}
    columns = {
        **_ITEM_COLUMNS,
        "source": str,
        "author": str,
        "trial": str,
        **CELL_COLUMNS,
        **_pointer_column(maps.corpus),
        **_LABEL_COLUMNS,
    }
    return Table(columns, (row for part in parts for row in _step_rows(part, labels, choices)))


def _step_sources(maps: Maps, names: Sequence[str], choices: WritingChoices) -> list[Source]:
    defaults = [*(Source("run", run.id) for run in writing_runs(maps)), *gaze_segments(maps)]
    sources = list(map(Source.parse, names)) or defaults
    if not sources:
        raise GazelensError(
            f"{maps.corpus.name} has no steps, since nobody wrote in it. Run a model that writes."
        )
    return [choices.applied(maps, source) if source.kind == "run" else source for source in sources]


def _step_rows(
    maps: Maps, labels: Mapping[Source, _Row], choices: WritingChoices
) -> Iterator[_Row]:
    items = {item.key: item for item in maps.items}
    admitted = _admitted_trial_ids(maps, choices)
    pointer_trial_ids = {
        trial.id for trial in maps.trials if trial.variables.get(RECORDED_WITH) == POINTER
    }
    for source, label in labels.items():
        for output, matrix in step_matrices(maps, source, choices.before):
            item = items[output.item]
            trial_id = output.author if output.reader else None
            if trial_id and admitted is not None and trial_id not in admitted:
                continue
            is_pointer = source.kind == "gaze" and trial_id in pointer_trial_ids
            first_cells = (item.text.key, item.key, str(source), output.by, trial_id)
            last_cells = [*_pointer_cell(maps.corpus, is_pointer), *label]
            for cells in matrix_rows(item, output.content, matrix):
                yield *first_cells, *cells, *last_cells


def _trials_table(corpus: Corpus, parts: Iterable[Maps], choices: WritingChoices) -> Table:
    """A row for each trial and word, with its measures and the trial's variables."""
    columns = {
        **_trial_columns(corpus),
        **_WORD_COLUMNS,
        "skipped": bool,
        **dict.fromkeys(corpus.measures, float),
        "response": str,
        "correct": bool,
    }
    columns |= {
        f"trial_{name}" if name in columns else name: _TYPES_BY_NAME[variable.kind]
        for name, variable in corpus.variables.items()
    }
    variables = list(corpus.variables)
    return Table(columns, (row for part in parts for row in _trial_rows(part, variables, choices)))


def _trial_rows(maps: Maps, variables: Sequence[str], choices: WritingChoices) -> Iterator[_Row]:
    for item, trial, trial_cells in _admitted_trials(maps, choices, raw=False):
        missing = np.full(len(item.text), np.nan)
        measures = [
            trial.measures.get(name, missing).tolist() for name in (FIXATED, *maps.corpus.measures)
        ]
        last_cells = [trial.response, trial.correct, *map(trial.variables.get, variables)]
        by_word = zip(item.text.words, *measures, strict=True)
        for index, (word, fixated, *values) in enumerate(by_word):
            skipped = None if np.isnan(fixated) else not fixated
            yield *trial_cells, index, word, skipped, *values, *last_cells


def _fixations_table(corpus: Corpus, parts: Iterable[Maps], choices: WritingChoices) -> Table:
    """A row for each fixation as recorded, with what the recipe made of it."""
    columns = {
        **_trial_columns(corpus),
        "fixation_index": int,
        **dict.fromkeys(_RECORDED_COLUMNS, float),
        "kept": bool,
        "cleaned_duration": float,
        "corrected_y": float,
        **_WORD_COLUMNS,
    }
    return Table(columns, (row for part in parts for row in _fixation_rows(part, choices)))


def _fixation_rows(maps: Maps, choices: WritingChoices) -> Iterator[_Row]:
    for item, trial, trial_cells in _admitted_trials(maps, choices, raw=True):
        raw = trial.fixations
        if raw is None:
            continue
        cleaned = raw if trial.processed is None else trial.processed
        kept = np.arange(len(raw)) if trial.kept is None else trial.kept
        cleaned_positions = {index: position for position, index in enumerate(kept.tolist())}
        recorded = zip(*(_fixation_column(raw, name) for name in _RECORDED_COLUMNS), strict=True)
        durations, ys = _fixation_column(cleaned, "duration"), _fixation_column(cleaned, "y")
        word_indices = fixated_words(cleaned, item.text.spans).tolist()
        for index, values in enumerate(recorded):
            position = cleaned_positions.get(index)
            if position is None:
                yield *trial_cells, index, *values, False, None, None, None, None
                continue
            word_index = word_indices[position]
            word = (word_index, item.text.words[word_index]) if word_index >= 0 else (None, None)
            yield *trial_cells, index, *values, True, durations[position], ys[position], *word


def _fixation_column(fixations: Fixations, name: str) -> list[float]:
    """NaN where the source did not record it."""
    column = getattr(fixations, name)
    return [np.nan] * len(fixations) if column is None else list(map(float, column))


def _trial_columns(corpus: Corpus) -> dict[str, type]:
    simulated = {"simulated": bool} if corpus.simulated else {}
    return {**_TRIAL_COLUMNS, **simulated, **_pointer_column(corpus)}


def _admitted_trials(
    maps: Maps, choices: WritingChoices, raw: bool
) -> Iterator[tuple[Item, Trial, list[Cell]]]:
    """Each trial that passes the filters, with its item and its cells of `_trial_columns`."""
    items = {item.key: item for item in maps.items}
    admitted = _admitted_trial_ids(maps, choices)
    for trial in load_trials(maps.session, maps.corpus.id, maps.keys, raw):
        if admitted is not None and trial.id not in admitted:
            continue
        item = items[trial.item]
        cells: list[Cell] = [item.text.key, item.key]
        cells += [trial.reader, trial.condition, trial.repetition, trial.group]
        if maps.corpus.simulated:
            cells.append(True)
        cells += _pointer_cell(maps.corpus, trial.variables.get(RECORDED_WITH) == POINTER)
        yield item, trial, cells


def _trial_filters(choices: WritingChoices) -> dict[str, str]:
    return choices.model_dump(include=_TRIAL_FILTERS, exclude_none=True)


def _admitted_trial_ids(maps: Maps, choices: WritingChoices) -> set[str] | None:
    """The ids of the trials that pass the chosen filters; None if there are no filters."""
    filters = _trial_filters(choices)
    if not filters:
        return None
    qualifiers = {"condition": EVERY, "repetition": EVERY, **filters}
    return admitted_trials(maps, FIXATION_COUNT.qualified(**qualifiers))


def _label_cells(maps: Maps, source: Source, title: str) -> list[Cell]:
    """The cells of `_LABEL_COLUMNS`, since a run's id means nothing outside this data folder."""
    if source.kind != "run":
        return [title, None, None]
    run = maps.run(source.name).row
    return [title, run.model, run.method]


def _pointer_column(corpus: Corpus) -> dict[str, type]:
    """Only a corpus with pointer data has this column."""
    return {"pointer_data": bool} if corpus.has_pointer_data else {}


def _pointer_cell(corpus: Corpus, is_pointer: bool) -> list[Cell]:
    return [is_pointer] if corpus.has_pointer_data else []
