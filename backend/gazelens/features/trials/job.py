"""Apply a cleaning recipe to every trial of a corpus."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from typing_extensions import TypedDict

from gazelens.features.trials.params import Process
from gazelens.gaze.fixation_table import fixation_history
from gazelens.gaze.processing import process_trial
from gazelens.gaze.trials import Trial
from gazelens.jobs.context import Context
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.editing import save_recipe
from gazelens.store.corpora.items import item_keys, load_items
from gazelens.store.corpora.recordings import fixation_counts
from gazelens.store.corpora.trials import load_trials, save_processed
from gazelens.store.jobs.results import Result
from gazelens.text.words import Text
from gazelens.wording import count

_ITEMS_PER_BATCH = 50


class FixationCounts(TypedDict):
    """What the recipe did to the fixations, compared with the recording."""

    fixations: int  # as recorded
    dropped: int
    kept: int
    changed_word: int  # the next two are among these
    onto_words: int
    off_words: int


class CleanedTrialRow(FixationCounts):
    id: str
    reader: str
    item: str
    condition: str
    repetition: int
    excluded: bool
    problem: str | None  # why the trial is suspect


class SummaryRow(FixationCounts):
    trials: int
    excluded_trials: int
    suspect_trials: int


class DroppedRow(TypedDict):
    reason: str
    fixations: int


class CleaningTables(TypedDict):
    summary: list[SummaryRow]  # one row
    dropped: list[DroppedRow]
    suspect_trials: list[CleanedTrialRow]
    trials: list[CleanedTrialRow]


def clean_corpus(parameters: Process, context: Context) -> Result[CleaningTables]:
    """Clean and measure every trial that has fixations, excluded ones too, and store the recipe.

    All is stored in one transaction, so a job that fails or is cancelled changes nothing.
    """
    while (result := _attempt(parameters, context)) is None:
        context.say("The corpus changed meanwhile; starting over")
    return result


def _attempt(parameters: Process, context: Context) -> Result[CleaningTables] | None:
    """None, with nothing stored, if the corpus changed meanwhile."""
    with context.store.read() as session:
        parameters.check(session)
        corpus = corpus_row(session, parameters.corpus)
        keys, total = item_keys(session, corpus.id), len(fixation_counts(session, corpus.id))
    recipe, cleaned = parameters.recipe(), _CleanedTrials()
    for done, (trial, text) in enumerate(_trials_with_fixations(context, corpus.id, keys)):
        context.advance(min(done / total, 1), "Cleaning and measuring")
        processed, dropped = process_trial(trial, text, recipe)
        cleaned.add(processed, text, dropped)
    tables = cleaned.tables()
    with context.write() as session:
        current = corpus_row(session, parameters.corpus)
        if (current.id, current.revision) != (corpus.id, corpus.revision):
            return None
        save_processed(session, cleaned.trials)
        save_recipe(session, corpus.id, recipe.model_dump(mode="json"))
    return Result(tables, {corpus.id: current.revision}, message=_message(tables["summary"][0]))


def _trials_with_fixations(
    context: Context, corpus_id: str, keys: Sequence[str]
) -> Iterator[tuple[Trial, Text]]:
    for start in range(0, len(keys), _ITEMS_PER_BATCH):
        batch = keys[start : start + _ITEMS_PER_BATCH]
        with context.store.read() as session:
            texts = {item.key: item.text for item in load_items(session, corpus_id, batch)}
            trials = list(load_trials(session, corpus_id, batch, raw=True, with_excluded=True))
        yield from ((trial, texts[trial.item]) for trial in trials if trial.fixations is not None)


@dataclass
class _CleanedTrials:
    trials: list[Trial] = field(default_factory=list)
    rows: list[CleanedTrialRow] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)  # fixations, by reason

    def add(self, trial: Trial, text: Text, dropped: Counter[str]) -> None:
        self.dropped += dropped
        self.rows.append(_trial_row(trial, text, dropped.total()))
        # Only what is saved stays in memory until the end.
        self.trials.append(replace(trial, layout=None, fixations=None, messages=()))

    def tables(self) -> CleaningTables:
        rows = self.rows
        suspects = [row for row in rows if row["problem"]]
        summary: SummaryRow = {
            "trials": len(rows),
            "excluded_trials": sum(row["excluded"] for row in rows),
            "fixations": sum(row["fixations"] for row in rows),
            "dropped": sum(row["dropped"] for row in rows),
            "kept": sum(row["kept"] for row in rows),
            "changed_word": sum(row["changed_word"] for row in rows),
            "onto_words": sum(row["onto_words"] for row in rows),
            "off_words": sum(row["off_words"] for row in rows),
            "suspect_trials": len(suspects),
        }
        return {
            "summary": [summary],
            "dropped": [
                {"reason": reason, "fixations": fixations}
                for reason, fixations in self.dropped.most_common()
            ],
            "suspect_trials": suspects,
            "trials": rows,
        }


def _trial_row(trial: Trial, text: Text, dropped: int) -> CleanedTrialRow:
    history = fixation_history(trial, text)
    was_on_word, is_on_word = history.recorded.word >= 0, history.corrected.word >= 0
    return {
        "id": trial.id,
        "reader": trial.reader,
        "item": trial.item,
        "condition": trial.condition,
        "repetition": trial.repetition,
        "excluded": trial.excluded,
        "fixations": len(history.kept),
        "dropped": dropped,
        "kept": int(history.kept.sum()),
        "changed_word": int(history.changed_word.sum()),
        "onto_words": int((history.changed_word & ~was_on_word).sum()),
        "off_words": int((history.changed_word & ~is_on_word).sum()),
        "problem": trial.problem,
    }


def _message(summary: SummaryRow) -> str:
    return (
        f"Of {count(summary['fixations'], 'fixation')}, {summary['dropped']:,} dropped and "
        f"{summary['changed_word']:,} changed word; "
        f"{count(summary['suspect_trials'], 'suspect trial')}"
    )
