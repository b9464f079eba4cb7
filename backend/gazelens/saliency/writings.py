"""What people wrote on a corpus's texts, and the sources of a matrix for it.

A matrix has a saliency map of the source text for each written word, or step, as in Ikhwantri
(2024). Its source is `run:ID`, `gaze:key`, `gaze:fix`, or one of STEP_BASELINES.
"""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Literal

import numpy as np
from pydantic import Field

from gazelens.arrays import Floats
from gazelens.errors import GazelensError
from gazelens.gaze.trials import Trial
from gazelens.gaze.writing import SEGMENTATION_TITLES, Segmentation, gaze_matrix
from gazelens.saliency.choices import Choices, NothingToShow
from gazelens.saliency.gaze_titles import gaze_marks, gaze_title
from gazelens.saliency.maps import Maps
from gazelens.saliency.run_steps import run_matrices
from gazelens.saliency.runs import Run, lost_warning
from gazelens.saliency.sources import EVERY, Source, baseline
from gazelens.saliency.trial_filter import TrialFilter
from gazelens.store.corpora.trials import load_trials
from gazelens.store.runs.outputs import (
    Written,
    has_references,
    scored_outputs,
    writing_conditions,
    written_in_trials,
)
from gazelens.text.baselines import BASELINES
from gazelens.text.words import UNSPACED_LETTER, Item, Text
from gazelens.wording import count

LEAD_TITLE = "Lead (first words first)"
STEP_BASELINES = {
    "random": "Random",
    "position": LEAD_TITLE,
    "length": BASELINES["length"].title,
    "diagonal": "Diagonal (reading keeps pace with writing)",
}
Before = Literal["omit", "count"]
BEFORE_TITLES: dict[Before, str] = {"omit": "is left out", "count": "counts"}
BEFORE_HELP = "Whether the reading before the first keystroke counts. Ikhwantri (2024) omits it."
FIXATION_COUNT = Source("gaze", "fixation_count")
# The columns of `matrix_rows`.
CELL_COLUMNS = {"step": int, "output_word": str, "word_index": int, "word": str, "value": float}
_UNSPACED = re.compile(f"{UNSPACED_LETTER}{{2,}}")


class WritingChoices(Choices):
    """The choices of a view of writing."""

    before: Before = Field("omit", description=BEFORE_HELP)

    def default_run(self, runs: Sequence[Run]) -> Run | None:
        """The newest forced run, else the newest of a model that writes."""
        writing = [run for run in runs if run.decoding]
        candidates = [run for run in writing if run.decoding == "forced"] or writing
        return candidates[-1] if candidates else None


def writing_runs(maps: Maps, decoding: str | None = None) -> list[Run]:
    """The runs of models that write; only the "free" or the "forced" ones, if `decoding` says."""
    return [run for run in maps.runs if run.decoding and decoding in (None, run.decoding)]


def run_warnings(maps: Maps, runs: Sequence[Run]) -> list[str]:
    """About the written texts that each run lacks or cannot follow, under the run's title."""
    titled = []
    for run in runs:
        outputs = scored_outputs(maps.session, run.row)
        warnings = lost_warning([diagnostics for _, diagnostics in outputs])
        if run.decoding == "forced":
            by_people = written_by_people(maps, run.row.provenance.get("language"))
            scored = {written.author for written, _ in outputs}
            if lacking := {written.author for written in by_people} - scored:
                warnings.append(
                    f"It lacks {len(lacking):,} of the {count(len(by_people), 'written text')}, "
                    "which probably came after it. Run it again to compare them too."
                )
        titled += [f"“{run.title}”: {warning}" for warning in warnings]
    return titled


def is_unspaced(content: str) -> bool:
    """Whether most of a text is in a script without spaces. A quoted name is not enough."""
    return 2 * sum(map(len, _UNSPACED.findall(content))) > len("".join(content.split()))


def unspaced_warning(texts: Iterable[str]) -> list[str]:
    """A warning if any of the texts `is_unspaced`."""
    if not any(map(is_unspaced, texts)):
        return []
    return [
        "Some of this is in a script without spaces. Words are split at white space, so a whole "
        "phrase would count as one word. Such texts have no gaze for each word and no word count."
    ]


def _writing_conditions(maps: Maps) -> list[str]:
    """Those in which somebody wrote."""
    key = ("writing conditions", maps.corpus.revision)
    names = maps.shared(key, lambda: set(writing_conditions(maps.session, maps.corpus.id)))
    return [name for name in maps.corpus.conditions if name in names]


def has_writers(maps: Maps, gaze: Source | None = None) -> bool:
    """Whether anybody wrote in the corpus, or in the condition of a gaze source."""
    condition = EVERY if gaze is None else gaze.get("condition")
    if condition is None:
        condition = maps.corpus.implied_condition
    if condition in (None, EVERY):
        return bool(_writing_conditions(maps))
    return condition in _writing_conditions(maps)


def writers_gaze_source(maps: Maps, choices: Choices) -> Source:
    """Fixation count on the trials that the choices name.

    If they name no condition and there are several, this sets `choices.condition` to the first in
    which somebody wrote.
    """
    if not has_writers(maps):
        raise NothingToShow("writing", "Nobody wrote anything in this corpus.")
    if choices.condition is None and len(maps.corpus.conditions) > 1:
        choices.condition = _writing_conditions(maps)[0]
    named = Source.parse(choices.gaze) if choices.gaze else FIXATION_COUNT
    source = (
        FIXATION_COUNT.qualified(**dict(named.qualifiers))
        if named.kind == "gaze"
        else FIXATION_COUNT
    )
    return choices.applied(maps, source).qualified(skipped=None, phase=None)


def admitted_trials(part: Maps, gaze: Source) -> set[str]:
    """The ids of those that pass a gaze source's filters, whether they have gaze or not."""
    trial_filter = TrialFilter.of(replace(part.corpus, measures=(gaze.name,)), gaze)
    return {trial.id for trial in compress(part.trials, trial_filter.admits(part.trials))}


def written_by_people(maps: Maps, language: str | None) -> list[Written]:
    """The texts that people wrote on these items in a language; None is the corpus's."""
    default = maps.corpus.about.language
    texts = written_in_trials(maps.session, maps.corpus.id, maps.keys)
    return [text for text in texts if (text.language or default) == (language or default)]


def references_of(item: Item, written: list[Written]) -> list[str]:
    """The item's references, or else what people wrote on it: for ROUGE and a summary's length."""
    return list(item.references) or [text.content for text in written if text.item == item.key]


def texts_to_force(item: Item, written: list[Written]) -> list[Written]:
    """What people wrote on the item, or else its references: for forced decoding."""
    if on_item := [text for text in written if text.item == item.key]:
        return on_item
    return [
        Written(item.key, f"reference {number}", content)
        for number, content in enumerate(item.references, 1)
    ]


def referenced_share(maps: Maps, language: str | None) -> float:
    """The share of the items that have a reference, or a person's text in that language."""
    keys = {text.item for text in written_by_people(maps, language)}
    keys |= {item.key for part in maps.parts() for item in part.items if item.references}
    return len(keys) / max(1, maps.corpus.items)


def require_texts_to_force(maps: Maps, language: str | None) -> None:
    """Refuses a corpus that has nothing for forced decoding in that language."""
    corpus = maps.corpus
    if has_references(maps.session, corpus.id) or written_by_people(maps, language):
        return
    written = written_in_trials(maps.session, corpus.id, None)
    if languages := sorted({text.language or corpus.about.language for text in written}):
        raise GazelensError(
            f"The texts in {corpus.name} were written in {', '.join(languages)}, and the model is "
            f"taken to write {language or corpus.about.language}. Let it decode freely, or for a "
            f"model that translates, set the language to {languages[0]}."
        )
    raise GazelensError(
        f"{corpus.name} has no written texts and no references to force the model along. Import "
        "Translog logs or reference summaries, or let the model decode freely."
    )


def writing_trials(part: Maps, gaze: Source | None = None) -> Iterator[Trial]:
    """The trials in which something was written, with their raw data. Given a gaze source, only
    those that pass its filters."""
    wanted = admitted_trials(part, gaze) if gaze else None
    for trial in load_trials(part.session, part.corpus.id, part.keys, raw=True):
        if (trial.written or "").strip() and (wanted is None or trial.id in wanted):
            yield trial


def segments_title(maps: Maps, segmentation: str, gaze: Source | None = None) -> str:
    """The title of a matrix of gaze. `gaze` says whose trials it is from."""
    name = f"Fixation count in {segmentation.capitalize()} segments"
    if gaze is None:
        return ", ".join([name, *gaze_marks(maps.corpus)])
    return gaze_title(maps.corpus, gaze, name)


def trial_matrix(
    trial: Trial, item: Item, segmentation: Segmentation, before: Before
) -> Floats | None:
    """(written words, source words): a trial's fixation counts in the segment of each written word.
    None without keystrokes or timed fixations, or if either text `is_unspaced`."""
    if is_unspaced(trial.written or "") or is_unspaced(item.text.content):
        return None
    written = Text.split("", trial.written or "")
    return gaze_matrix(trial, item.text, written, segmentation, before == "count")


def baseline_matrix(name: str, item: Item, content: str, seed: int = 0) -> Floats:
    """(words of `content`, source words) for one of STEP_BASELINES.

    The random one depends on the seed and the two texts alone.
    """
    steps, words = len(content.split()), len(item.text)
    if name == "random":
        checksums = [zlib.crc32(text.encode()) for text in (item.text.content, content)]
        return np.random.default_rng([seed, *checksums]).random((steps, words))
    if name == "diagonal":
        step_position = (np.arange(steps) + 0.5) / steps
        word_position = (np.arange(words) + 0.5) / words
        return np.asarray(1 - np.abs(step_position[:, None] - word_position))
    return np.tile(BASELINES[name].values(item.text, "", seed), (steps, 1))


def step_title(maps: Maps, source: Source) -> str:
    """The title of a source of matrices. Refuses any other source."""
    if source.kind == "run" and maps.run(source.name).decoding:
        details = [detail for detail in maps.run_details(source) if "over steps" not in detail]
        return maps.run(source.name).title_with(details)
    if not source.qualifiers and source.kind == "gaze" and source.name in SEGMENTATION_TITLES:
        return segments_title(maps, source.name)
    if not source.qualifiers and source.kind == "baseline" and source.name in STEP_BASELINES:
        return STEP_BASELINES[source.name]
    baselines = ", ".join(f"baseline:{name}" for name in STEP_BASELINES)
    raise GazelensError(
        f"{source} has no value for each written word. Choose a run of a model that writes, "
        f"gaze:key, gaze:fix, or one of {baselines}."
    )


def gaze_segments(maps: Maps) -> list[Source]:
    """`gaze:key` and `gaze:fix`, if the corpus has both writers and gaze."""
    if not has_writers(maps) or not maps.corpus.measures:
        return []
    return [Source("gaze", name) for name in SEGMENTATION_TITLES]


def step_titles(maps: Maps) -> dict[str, str]:
    """The title of every source that has a matrix for people's texts, by the source's name."""
    runs = [Source("run", run.id) for run in writing_runs(maps, "forced")]
    sources = [*gaze_segments(maps), *runs, *map(baseline, STEP_BASELINES)]
    return {str(source): step_title(maps, source) for source in sources}


def step_matrices(
    part: Maps, source: Source, before: Before = "omit", seed: int = 0
) -> Iterator[tuple[Written, Floats]]:
    """Each output that the source has, with its (written words, source words) matrix. A baseline
    has one for every human text."""
    items = {item.key: item for item in part.items}
    if source.kind == "run":
        run, pieces, *_ = part.run_selection(source)
        for matrix in run_matrices(part.session, run, part.items, pieces):
            if source.get("reader") in (None, matrix.written.reader):
                yield matrix.written, matrix.values
    elif source.kind == "baseline":
        written = list(written_in_trials(part.session, part.corpus.id, part.keys))
        for item in part.items:
            for text in texts_to_force(item, written):
                yield text, baseline_matrix(source.name, item, text.content, seed)
    else:
        segmentation: Segmentation = "key" if source.name == "key" else "fix"
        for trial in writing_trials(part):
            values = trial_matrix(trial, items[trial.item], segmentation, before)
            if values is not None:
                yield Written(trial.item, trial.id, trial.written or "", trial.reader), values


def matrix_rows(
    item: Item, content: str, values: Floats
) -> Iterator[tuple[int, str, int, str, float]]:
    """Each cell: its step and written word, its source word's index and spelling, its value."""
    for step, (output_word, row) in enumerate(zip(content.split(), values.tolist(), strict=True)):
        for index, (word, value) in enumerate(zip(item.text.words, row, strict=True)):
            yield step, output_word, index, word, value
