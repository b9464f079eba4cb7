"""One row per reader and word, as in Data Viewer's interest-area report."""

from dataclasses import replace

import numpy as np

from gazelens.formats.contents import Contents
from gazelens.formats.tables.columns.exported import exported_measures, of_trial
from gazelens.formats.tables.columns.imported import imported_measures, measure_columns
from gazelens.formats.tables.columns.layouts import EXPORT
from gazelens.formats.tables.columns.reported import reading_measures
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.kinds.trials import Facts
from gazelens.formats.tables.kinds.words import Words


def read_measures(table: Table) -> Contents:
    is_export = table.layout is EXPORT
    is_in_order = table.layout is not None and table.layout.in_order
    if "label" not in table and "area" not in table and not is_in_order:
        problem = "no column holds its words or their numbers, as if each row were a whole trial"
        cure = "Give a table with a row for each word, or name the column with --column label=NAME"
        raise table.unclear(problem, cure)
    measures = exported_measures(table) if is_export else reading_measures(table)
    words = Words(table)
    found = words.split("where the word numbers start again")
    facts = Facts(table, found)
    others = measure_columns(table, lambda column: bool(facts.varies(column).any()))
    described = list(words.trials.recordings(found))
    groups = table.grid.columns.get("group")
    table.grid.keep_only({column.name for column in others}.union(*table.roles.values()))
    measures |= imported_measures(table, others)
    if not measures:
        problem = "it was taken for a table of measures, but no column has a number for each word"
        raise table.unclear(problem, "Name one with --column values=NAME, or the kind with --kind")
    for name in measures:  # each trial then has a view of one array, and no copy
        measures[name] = measures[name][facts.rows]
    ends = np.cumsum([len(trial.rows) for trial in found]).tolist()
    recordings = []
    for trial, end, recording in zip(found, ends, described, strict=True):
        of_words = {name: values[end - len(trial.rows) : end] for name, values in measures.items()}
        stimulus = words.trials.stimulus(trial.rows, words.areas(trial.rows))
        recording = replace(recording, stimulus=stimulus, measures=of_words)
        if is_export:
            group = (groups and groups[trial.rows[0]]) or None
            recording = replace(recording, measures=of_trial(of_words), group=group)
        recordings.append(recording)
    table.report_unused()
    name = "dataviewer-areas" if table.data_viewer else "measure-table"
    return replace(table.contents(name), recordings=recordings)
