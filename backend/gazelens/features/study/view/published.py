"""The saliency distances of Ikhwantri (2024, Table 3.4), which a study shows beside its results."""

from gazelens.saliency.maps import Maps
from gazelens.saliency.runs import Run

_TASKS = ("sentiment", "relations", "span", "choice")
MEASURES = ("fixation_count", "first_fixation_duration")
# By method and architecture: each of _TASKS in turn, with each of MEASURES. LIME was not run
# on questions, so its rows are shorter.
_DISTANCES = {
    ("gradient", "lstm"): (1.018, 0.963, 2.497, 2.343, 1.091, 1.058, 2.003, 1.969),
    ("gradient", "cnn"): (0.761, 0.735, 1.122, 1.061, 0.985, 0.951, 1.014, 0.987),
    ("gradient", "transformer"): (0.667, 0.656, 0.779, 0.752, 0.800, 0.778, 0.489, 0.410),
    ("integrated-gradients", "lstm"): (0.899, 0.848, 2.342, 2.195, 1.015, 0.991, 1.047, 1.012),
    ("integrated-gradients", "cnn"): (0.793, 0.776, 1.105, 1.054, 1.066, 1.028, 0.996, 0.953),
    ("integrated-gradients", "transformer"): (
        0.712,
        0.699,
        0.829,
        0.794,
        0.922,
        0.887,
        0.469,
        0.39,
    ),
    ("lime", "lstm"): (2.619, 2.459, 2.968, 2.855),
    ("lime", "cnn"): (3.317, 3.137, 3.073, 2.921),
    ("lime", "transformer"): (4.028, 3.686, 2.825, 2.728),
    ("attention", "lstm"): (2.597, 2.584, 2.436, 2.389, 2.622, 2.635, 0.403, 0.328),
    ("attention", "cnn"): (2.507, 2.649, 1.898, 1.895, 3.114, 3.018, 0.444, 0.373),
    ("attention", "transformer"): (1.385, 1.484, 3.002, 2.901, 0.336, 0.297, 0.466, 0.387),
}


def published_task(maps: Maps, run: Run) -> str | None:
    """Which of the table's tasks the run does, if any. A classifier's is told by the labels."""
    task: str = run.row.provenance["task"]
    if task in _TASKS:
        return task
    if task != "classification":
        return None
    labels = {label.casefold() for label in maps.corpus.labels}
    if {"positive", "negative"} <= labels:
        return "sentiment"
    return "relations" if "no-relation" in labels else None


def published_distance(
    task: str | None, method: str, architecture: str, measure: str
) -> float | None:
    """The table's value for a `published_task`; None where it has no such cell."""
    if task not in _TASKS or measure not in MEASURES:
        return None
    row = _DISTANCES.get((method, architecture.removesuffix("-attention")), ())
    column = len(MEASURES) * _TASKS.index(task) + MEASURES.index(measure)
    return row[column] if column < len(row) else None
