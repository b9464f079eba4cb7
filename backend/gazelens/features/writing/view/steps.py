"""One written text: what the model and the writer read for each of its words."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats
from gazelens.features.writing.params import StepsChoices
from gazelens.features.writing.view.micro import compared_steps, step_correlations
from gazelens.gaze.trials import Trial
from gazelens.gaze.writing import SEGMENTATION_TITLES, key_segments
from gazelens.saliency.choices import Choices, NothingToShow
from gazelens.saliency.defaults import run_defaults
from gazelens.saliency.layers import one_item
from gazelens.saliency.maps import Maps
from gazelens.saliency.metrics.units import fisher_mean
from gazelens.saliency.runs import lost_warning
from gazelens.saliency.sources import Source
from gazelens.saliency.views import Streamed, View
from gazelens.saliency.writings import (
    CELL_COLUMNS,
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
from gazelens.store.runs.outputs import Written, scored_outputs, written_in_trials
from gazelens.tables import Json
from gazelens.text.words import Item, Text
from gazelens.wording import count, decimal


@dataclass(frozen=True, eq=False)
class Side:
    """A matrix, of a model or of a writer."""

    source: Source
    title: str
    values: Floats  # (written words, source words)
    signed: bool = False


@dataclass(frozen=True, eq=False)
class Steps:
    item: Item
    written: Written
    authors: list[Written]
    trial: Trial | None
    model: Side | None
    gaze: Side | None
    about: Json  # the run's diagnostics

    @property
    def text(self) -> Text:
        return Text.split("", self.written.content)

    @property
    def sides(self) -> list[Side]:
        return [side for side in (self.model, self.gaze) if side]


def _outputs(maps: Maps, choices: StepsChoices) -> tuple[Source | None, dict[Written, Json]]:
    """The chosen run if it writes; its outputs, and then the people's that it lacks."""
    subject = choices.subject(maps.without_items)
    ids = {run.id: run for run in writing_runs(maps)}
    run = subject.source if subject and subject.source.name in ids else None
    found = dict(scored_outputs(maps.session, ids[run.name].row, maps.keys)) if run else {}
    known = {written.author for written in found}
    people = written_in_trials(maps.session, maps.corpus.id, maps.keys)
    return run, found | {written: {} for written in people if written.author not in known}


def author_names(outputs: Iterable[Written]) -> dict[Written, str]:
    """Numbered where one person wrote several. Unlike a trial's id, any data folder has these."""
    by = {written: written.by for written in outputs}
    counts, seen = Counter(by.values()), Counter[str]()
    names = {}
    for written, name in by.items():
        seen[name] += 1
        names[written] = f"{name} ({seen[name]})" if counts[name] > 1 else name
    return names


def written_items(maps: Maps, choices: StepsChoices) -> list[str]:
    def compute() -> list[str]:
        having = {written.item for written in _outputs(maps, choices)[1]}
        return [key for key in maps.outline.keys if key in having]

    return maps.cached(("written items", choices.run, *(run.id for run in maps.runs)), compute)


def chosen_steps(maps: Maps, choices: StepsChoices) -> Steps:
    key = choices.item or next(iter(written_items(maps, choices)), None)
    if key is None:
        raise NothingToShow("steps", "Neither a person nor a model has written on these texts.")
    own = one_item(maps, key)
    item, (run, outputs) = own.items[0], _outputs(own, choices)
    if not outputs:
        raise NothingToShow("steps", f"Nothing was written on item {key} here.")
    # An author of another item or run is what is left in the address after choosing that.
    named = (w for w, name in author_names(outputs).items() if choices.author in (w.author, name))
    written = next(named, next(iter(outputs)))
    trial = model = gaze = None
    if run and outputs[written]:
        values = next(v for w, v in step_matrices(own, run.qualified(reader=None)) if w == written)
        model = Side(run, step_title(maps, run), values, maps.run(run.name).signed)
    if written.reader is not None:
        trial = load_trial(maps.session, maps.corpus.id, written.author)
        counts = trial_matrix(trial, item, choices.segmentation, choices.before)
        if counts is not None:
            mine = FIXATION_COUNT.qualified(
                condition=trial.condition if maps.corpus.conditions[1:] else None,
                repetition=trial.repetition if maps.corpus.repetitions[1:] else None,
            )
            title = segments_title(maps, choices.segmentation, mine)
            gaze = Side(Source("gaze", choices.segmentation), title, counts)
    return Steps(item, written, list(outputs), trial, model, gaze, outputs[written])


def steps_view(maps: Maps, choices: StepsChoices) -> View:
    steps = chosen_steps(maps, choices)
    item, text, model, gaze = steps.item, steps.text, steps.model, steps.gaze
    likeness, times = np.full(len(text), np.nan), np.full((len(text), 2), np.nan)
    if model and gaze:
        values = compared_steps(maps, model.source, model.values, choices)
        likeness = step_correlations(values, gaze.values, np.arange(len(item.text)))
    if steps.trial:
        times = key_segments(steps.trial, text)
    words = [
        {"step": step, "output_word": word, "first_key": first, "last_key": last, "spearman": rho}
        for step, (word, (first, last), rho) in enumerate(
            zip(text.words, times.tolist(), likeness.tolist(), strict=True)
        )
    ]

    def cells() -> Iterator[Json]:
        for side in steps.sides:
            names = {"item_id": item.key, "author": steps.written.by, "source": str(side.source)}
            names["title"] = side.title
            for cell in matrix_rows(item, text.content, side.values):
                yield names | dict(zip(CELL_COLUMNS, cell, strict=True))

    who = steps.written.by if steps.trial else "The model" if steps.written.by == "model" else None
    finding = f"{who} wrote" if who else f"{steps.written.by.capitalize()} has"
    finding += f" {count(len(text), 'word')} on a source of {len(item.text):,}."
    if used := int((~np.isnan(likeness)).sum()):
        finding += (
            f" At the {used:,} of them with fixations on the source in their "
            f"{SEGMENTATION_TITLES[choices.segmentation]} segment, the model's map correlates "
            f"{decimal(fisher_mean(likeness))} with the writer's."
        )
    warnings = [
        f"The model did not read the last {count(number, 'word')} of the {side}, which is longer "
        "than it takes."
        for side, name in (("source", "unread_words"), ("written text", "unread_output_words"))
        if (number := steps.about.get(name))
    ]
    warnings += lost_warning([steps.about])
    warnings += unspaced_warning([text.content, item.text.content])
    facts: Json = {"item": item.key, "author": steps.written.author, "output": text.content}
    facts |= {"author_name": author_names(steps.authors)[steps.written], "has_gaze": bool(gaze)}
    return View(finding, {"words": words, "steps": Streamed(cells)}, warnings, facts)


def steps_defaults(maps: Maps, choices: Choices, view: View) -> Json:
    return run_defaults(maps, choices, view) | {
        name: view.facts[name] for name in ("item", "author")
    }
