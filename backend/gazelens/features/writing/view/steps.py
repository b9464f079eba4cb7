"""One written text: what the model and the writer read for each of its words."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats
from gazelens.features.writing.params import StepsChoices
from gazelens.features.writing.view.shared import compared_steps, step_correlations
from gazelens.gaze.trials import Trial
from gazelens.gaze.writing import SEGMENTATION_TITLES, Segmentation, key_segments
from gazelens.saliency.choices import Choices, NothingToShow
from gazelens.saliency.defaults import run_defaults
from gazelens.saliency.layers import one_item
from gazelens.saliency.maps import Maps
from gazelens.saliency.metrics.units import fisher_mean
from gazelens.saliency.runs import lost_warning
from gazelens.saliency.sources import Source
from gazelens.saliency.views import Streamed, View
from gazelens.saliency.writings import (
    FIXATION_COUNT,
    matrix_rows,
    segments_title,
    step_matrices,
    step_title,
    trial_matrix,
    unspaced_warning,
    writing_runs,
)
from gazelens.store.corpora.trials import load_trial
from gazelens.store.runs.outputs import MODEL, Written, scored_outputs, written_in_trials
from gazelens.tables import AnyRow, Statistic
from gazelens.text.words import Item, Text
from gazelens.wording import count, decimal


class WrittenWordRow(TypedDict):
    """A written word: when it was typed, in ms, and how well the model's map fits the gaze."""

    step: int
    output_word: str
    first_key: Statistic
    last_key: Statistic
    spearman: Statistic


class CellRow(TypedDict):
    """One source word's value at one step of a matrix."""

    item_id: str
    author: str
    source: str
    title: str
    step: int
    output_word: str
    word_index: int
    word: str
    value: Statistic


class StepsTables(TypedDict):
    words: list[WrittenWordRow]
    steps: Streamed[CellRow]


class StepsFacts(TypedDict):
    item: str
    author: str  # as in `Written`
    output: str  # the written text
    author_name: str  # as in `author_names`
    has_gaze: bool


StepsView = View[StepsTables, StepsFacts]


@dataclass(frozen=True, eq=False)
class Matrix:
    """A model's scores or a writer's fixation counts, for each written word."""

    source: Source
    title: str
    values: Floats  # (written words, source words)
    signed: bool = False


@dataclass(frozen=True, eq=False)
class Steps:
    """One written text with its matrices."""

    item: Item
    written: Written
    authors: list[Written]  # all that was written on the item
    trial: Trial | None  # if a person wrote it
    model: Matrix | None  # if the chosen run has scored it
    gaze: Matrix | None  # if the trial has keystrokes and timed fixations
    diagnostics: AnyRow  # the run's, on this text

    @property
    def text(self) -> Text:
        """The written text, split into words."""
        return Text.split("", self.written.content)

    @property
    def matrices(self) -> list[Matrix]:
        return [matrix for matrix in (self.model, self.gaze) if matrix]


def steps_view(maps: Maps, choices: StepsChoices) -> StepsView:
    """The chosen text's written words, and every cell of its matrices."""
    steps = chosen_steps(maps, choices)
    correlations = _correlations(maps, steps, choices)
    tables: StepsTables = {
        "words": _word_rows(steps, correlations),
        "steps": Streamed(lambda: _cell_rows(steps)),
    }
    facts: StepsFacts = {
        "item": steps.item.key,
        "author": steps.written.author,
        "output": steps.text.content,
        "author_name": author_names(steps.authors)[steps.written],
        "has_gaze": bool(steps.gaze),
    }
    finding = _finding(steps, correlations, choices.segmentation)
    return View(finding, tables, _warnings(steps), facts)


def steps_defaults(maps: Maps, choices: Choices, view: StepsView) -> dict[str, str]:
    """The run, the item and the author that were shown."""
    shown = {"item": view.facts["item"], "author": view.facts["author"]}
    return run_defaults(maps, choices, view) | shown


def written_items(maps: Maps, choices: StepsChoices) -> list[str]:
    """The keys of the items on which a person or the chosen run has written, in order."""

    def compute() -> list[str]:
        outputs = _outputs(maps, _chosen_run(maps, choices))
        keys = {written.item for written in outputs}
        return [key for key in maps.outline.keys if key in keys]

    return maps.cached(("written items", choices.run, *(run.id for run in maps.runs)), compute)


def author_names(outputs: Iterable[Written]) -> dict[Written, str]:
    """A name for each text's author, numbered where one person wrote several.

    Unlike a trial's id, it is the same in every data folder that has the corpus.
    """
    authors = {written: written.by for written in outputs}
    totals, seen = Counter(authors.values()), Counter[str]()
    names = {}
    for written, name in authors.items():
        seen[name] += 1
        names[written] = f"{name} ({seen[name]})" if totals[name] > 1 else name
    return names


def chosen_steps(maps: Maps, choices: StepsChoices) -> Steps:
    """The text of the chosen item and author; by default, the first of each."""
    key = choices.item or next(iter(written_items(maps, choices)), None)
    if key is None:
        raise NothingToShow("steps", "Neither a person nor a model has written on these texts.")
    item_maps = one_item(maps, key)
    item, run = item_maps.items[0], _chosen_run(item_maps, choices)
    outputs = _outputs(item_maps, run)
    if not outputs:
        raise NothingToShow("steps", f"Nothing was written on item {key} here.")
    written = _chosen_output(list(outputs), choices.author)
    trial = model = gaze = None
    if run and outputs[written]:
        matrices = step_matrices(item_maps, run.qualified(reader=None))
        values = next(values for output, values in matrices if output == written)
        model = Matrix(run, step_title(maps, run), values, maps.run(run.name).signed)
    if written.reader is not None:
        trial = load_trial(maps.session, maps.corpus.id, written.author)
        gaze = _gaze_matrix(maps, trial, item, choices)
    return Steps(item, written, list(outputs), trial, model, gaze, outputs[written])


def _chosen_run(maps: Maps, choices: StepsChoices) -> Source | None:
    """None unless the chosen source is a run of a model that writes."""
    subject = choices.subject(maps.without_items)
    if subject and any(run.id == subject.source.name for run in writing_runs(maps)):
        return subject.source
    return None


def _outputs(maps: Maps, run: Source | None) -> dict[Written, AnyRow]:
    """The run's outputs with their diagnostics, and then people's other texts with none."""
    outputs: dict[Written, AnyRow] = {}
    if run:
        outputs.update(scored_outputs(maps.session, maps.run(run.name).row, maps.keys))
    scored = {written.author for written in outputs}
    for written in written_in_trials(maps.session, maps.corpus.id, maps.keys):
        if written.author not in scored:
            outputs[written] = {}
    return outputs


def _chosen_output(outputs: list[Written], author: str | None) -> Written:
    """An unknown author is no error: it stays in the address when the item or the run changes."""
    for written, name in author_names(outputs).items():
        if author in (written.author, name):
            return written
    return outputs[0]


def _gaze_matrix(maps: Maps, trial: Trial, item: Item, choices: StepsChoices) -> Matrix | None:
    counts = trial_matrix(trial, item, choices.segmentation, choices.before)
    if counts is None:
        return None
    trial_source = FIXATION_COUNT.qualified(
        condition=trial.condition if len(maps.corpus.conditions) > 1 else None,
        repetition=trial.repetition if len(maps.corpus.repetitions) > 1 else None,
    )
    title = segments_title(maps, choices.segmentation, trial_source)
    return Matrix(Source("gaze", choices.segmentation), title, counts)


def _correlations(maps: Maps, steps: Steps, choices: StepsChoices) -> Floats:
    """Of the model with the gaze at each step, over single words. NaN without either."""
    if steps.model is None or steps.gaze is None:
        return np.full(len(steps.text), np.nan)
    values = compared_steps(maps, steps.model.source, steps.model.values, choices)
    return step_correlations(values, steps.gaze.values, np.arange(len(steps.item.text)))


def _word_rows(steps: Steps, correlations: Floats) -> list[WrittenWordRow]:
    text = steps.text
    times = key_segments(steps.trial, text) if steps.trial else np.full((len(text), 2), np.nan)
    columns = zip(text.words, times.tolist(), correlations.tolist(), strict=True)
    return [
        {"step": step, "output_word": word, "first_key": first, "last_key": last, "spearman": rho}
        for step, (word, (first, last), rho) in enumerate(columns)
    ]


def _cell_rows(steps: Steps) -> Iterator[CellRow]:
    for matrix in steps.matrices:
        source, cells = (
            str(matrix.source),
            matrix_rows(steps.item, steps.text.content, matrix.values),
        )
        for step, output_word, word_index, word, value in cells:
            yield {
                "item_id": steps.item.key,
                "author": steps.written.by,
                "source": source,
                "title": matrix.title,
                "step": step,
                "output_word": output_word,
                "word_index": word_index,
                "word": word,
                "value": value,
            }


def _finding(steps: Steps, correlations: Floats, segmentation: Segmentation) -> str:
    if steps.trial:
        opening = f"{steps.written.by} wrote"
    elif steps.written.by == MODEL:
        opening = "The model wrote"
    else:  # a reference
        opening = f"{steps.written.by.capitalize()} has"
    finding = f"{opening} {count(len(steps.text), 'word')} on a source of {len(steps.item.text):,}."
    if compared := int((~np.isnan(correlations)).sum()):
        finding += (
            f" At the {compared:,} of them with fixations on the source in their "
            f"{SEGMENTATION_TITLES[segmentation]} segment, the model's map correlates "
            f"{decimal(fisher_mean(correlations))} with the writer's."
        )
    return finding


def _warnings(steps: Steps) -> list[str]:
    warnings = []
    for which_text, key in (("source", "unread_words"), ("written text", "unread_output_words")):
        if unread := steps.diagnostics.get(key):
            warnings.append(
                f"The model did not read the last {count(unread, 'word')} of the {which_text}, "
                "which is longer than it takes."
            )
    warnings += lost_warning([steps.diagnostics])
    warnings += unspaced_warning([steps.text.content, steps.item.text.content])
    return warnings
