"""One row per word box, without gaze."""

from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from gazelens.arrays import Ints
from gazelens.formats.contents import Contents
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.kinds.words import WordRows


def read_areas(table: Table) -> Contents:
    """A stimulus with its word boxes for each text. One without an id is named after the file."""
    table.require("left")
    table.require("label", "area")
    words = WordRows(table)
    if words.boxes is not None:
        gaps = np.zeros(len(table), dtype=bool)
        gaps[words.trials.rows] = np.isnan(words.boxes[words.trials.rows]).any(axis=1)
        column = table["label" if "label" in table else "area"]
        table.refuse(gaps, column, "has no complete box", "Fill in its edges, or delete the row")
    file_name = PurePosixPath(table.file.name).name.split(".")[0]
    stimuli = []
    for group in words.trials.groups():
        rows, *repetitions = words.readings(group)
        areas = words.areas(rows)
        if not all(_is_same_layout(words, rows, repetition) for repetition in repetitions):
            problem = "its word numbers start again, with other words or boxes"
            raise table.unclear(problem, "Name the column of the text with --column text_id=NAME")
        stimulus = words.trials.stimulus(rows, areas)
        stimuli.append(replace(stimulus, name=stimulus.name or file_name))
    table.report_unused()
    return replace(table.contents("area-table"), stimuli=stimuli)


def _is_same_layout(words: WordRows, rows: Ints, other_rows: Ints) -> bool:
    """A layout may be listed once for each reader."""
    if words.labels and words.labels.cells(rows) != words.labels.cells(other_rows):
        return False
    return words.boxes is None or np.array_equal(words.boxes[rows], words.boxes[other_rows])
