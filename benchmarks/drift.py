"""Accuracy of drift correction on 48 trials with a gold line for every fixation.

    python benchmarks/drift.py FOLDER

FOLDER holds `passages.json` and `fixations/` (gzipped or not) from `data/` of
https://github.com/jwcarr/drift, by Carr, Pescuma, Furlan, Ktori and Crepaldi (CC BY 4.0).
A trial's accuracy is the share of all its fixations on the gold line, so one that the
gold standard discards counts as wrong.
"""

import gzip
import json
import re
import sys
from pathlib import Path
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats
from gazelens.gaze.drift import METHODS
from gazelens.gaze.recipe import Recipe, apply_recipe
from gazelens.gaze.trials import OFF_TEXT, Fixations, Layout

LEFT, FIRST_LINE, CHARACTER, LINE = 360, 155, 16, 64  # pixels
Trial = tuple[Fixations, Layout]


class Fixation(TypedDict):
    """As Carr et al.'s files have it, in pixels and milliseconds."""

    x: int
    y: int
    start: int
    end: int
    discarded: NotRequired[bool]


def read_sequences(folder: Path, name: str) -> list[tuple[str, list[Fixation]]]:
    """Each trial's passage and fixations, in one order for all files; empty without the file."""
    for path in (folder / "fixations").glob(f"{name}.json*"):
        data = path.read_bytes()
        trials = json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)
        return [
            (trial["passage_id"], trial["fixations"]["__FixationSequence__"])
            for _, trial in sorted(trials.items())
        ]
    return []


def layout_of(lines: list[str]) -> Layout:
    """A box for each word, as the passages were shown."""
    spans, boxes, offset = [], [], 0
    for number, line in enumerate(lines):
        top = FIRST_LINE + LINE * (number - 0.5)
        for start, end in (word.span() for word in re.finditer(r"\S+", line)):
            spans.append((offset + start, offset + end))
            boxes.append((LEFT + CHARACTER * start, top, LEFT + CHARACTER * end, top + LINE))
        offset += len(line) + 1
    return Layout(np.array(spans), boxes=np.array(boxes))


def read_trials(folder: Path) -> list[Trial]:
    """The uncorrected trials."""
    passages = json.loads((folder / "passages.json").read_text(encoding="utf-8"))
    trials = []
    for passage, rows in read_sequences(folder, "sample"):
        table = [(row["x"], row["y"], row["start"], row["end"]) for row in rows]
        x, y, start, end = np.array(table, dtype=float).T
        fixations = Fixations(end - start, np.full(len(x), OFF_TEXT), start, x=x, y=y)
        trials.append((fixations, layout_of(passages[passage]["__TextBlock__"]["text"])))
    return trials


def read_heights(folder: Path, name: str) -> list[Floats]:
    """The corrected y in the gold standard or in a published output; NaN where discarded."""
    return [
        np.array([np.nan if row.get("discarded") else row["y"] for row in rows])
        for _, rows in read_sequences(folder, name)
    ]


def corrected(trials: list[Trial], method: str) -> list[Floats]:
    """Each trial's y after our correction."""
    recipe = Recipe.model_validate({"drift": method})
    return [np.asarray(apply_recipe(*trial, [], recipe).fixations.y) for trial in trials]


def agreement(heights: list[Floats], reference: list[Floats]) -> Floats:
    """Per trial, the percentage of fixations on the same line."""
    return np.array([100 * np.mean(a == b) for a, b in zip(heights, reference, strict=True)])


def main(folder: Path) -> None:
    """Prints a Markdown table with a row for each method."""
    trials, gold = read_trials(folder), read_heights(folder, "gold")
    if not trials or not gold:
        sys.exit(f"{folder / 'fixations'} must hold sample.json and gold.json")
    print(
        "| Method | Median | Mean | Worst trial | Published median | Published mean | Same line |"
    )
    print("|---|---|---|---|---|---|---|")
    for method in METHODS:
        heights, published_heights = corrected(trials, method), read_heights(folder, method)
        accuracy = agreement(heights, gold)
        figures = [np.median(accuracy), accuracy.mean(), accuracy.min()]
        if published_heights:
            published = agreement(published_heights, gold)
            same_line = agreement(heights, published_heights)
            figures += [np.median(published), published.mean(), same_line.mean()]
        cells = [f"{figure:.1f}" for figure in figures] + ["–"] * (6 - len(figures))
        print(f"| `{method}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
