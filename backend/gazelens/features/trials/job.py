"""Apply a cleaning recipe to every trial of a corpus."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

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
from gazelens.tables import Json
from gazelens.text.words import Text
from gazelens.wording import count

_ITEMS_AT_ONCE = 50


@dataclass
class _Outcome:
    trials: list[Trial] = field(default_factory=list)
    rows: list[Json] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)

    def add(self, trial: Trial, text: Text, dropped: Counter[str]) -> None:
        fates = fixation_history(trial, text)
        before, after = fates.recorded.word >= 0, fates.corrected.word >= 0
        self.dropped += dropped
        self.rows.append(
            {
                **{name: getattr(trial, name) for name in ("id", "reader", "item", "condition")},
                "repetition": trial.repetition,
                "excluded": trial.excluded,
                "fixations": len(fates.kept),
                "dropped": dropped.total(),
                "kept": int(fates.kept.sum()),
                "changed_word": int(fates.changed_word.sum()),
                "onto_words": int((fates.changed_word & ~before).sum()),
                "off_words": int((fates.changed_word & ~after).sum()),
                "problem": trial.problem,
            }
        )
        # Only what is saved stays in memory until the end.
        self.trials.append(replace(trial, layout=None, fixations=None, messages=()))

    def tables(self) -> dict[str, list[Json]]:
        counted = ("fixations", "dropped", "kept", "changed_word", "onto_words", "off_words")
        suspects = [row for row in self.rows if row["problem"]]
        summary = {
            "trials": len(self.rows),
            "excluded_trials": sum(row["excluded"] for row in self.rows),
            **{name: sum(row[name] for row in self.rows) for name in counted},
            "suspect_trials": len(suspects),
        }
        return {
            "summary": [summary],
            "dropped": [{"reason": why, "fixations": n} for why, n in self.dropped.most_common()],
            "suspect_trials": suspects,
            "trials": self.rows,
        }


def _with_fixations(
    context: Context, corpus_id: str, keys: Sequence[str]
) -> Iterator[tuple[Trial, Text]]:
    for start in range(0, len(keys), _ITEMS_AT_ONCE):
        some = keys[start : start + _ITEMS_AT_ONCE]
        with context.store.read() as session:
            texts = {item.key: item.text for item in load_items(session, corpus_id, some)}
            trials = list(load_trials(session, corpus_id, some, raw=True, with_excluded=True))
        yield from ((trial, texts[trial.item]) for trial in trials if trial.fixations is not None)


def _attempt(parameters: Process, context: Context) -> Result | None:
    """None, with nothing stored, if the corpus changed meanwhile."""
    with context.store.read() as session:
        parameters.check(session)
        corpus = corpus_row(session, parameters.corpus)
        keys, total = item_keys(session, corpus.id), len(fixation_counts(session, corpus.id))
    recipe, outcome = parameters.recipe(), _Outcome()
    for done, (trial, text) in enumerate(_with_fixations(context, corpus.id, keys)):
        context.advance(min(done / total, 1), "Cleaning and measuring")
        processed, dropped = process_trial(trial, text, recipe)
        outcome.add(processed, text, dropped)
    tables = outcome.tables()
    with context.write() as session:
        now = corpus_row(session, parameters.corpus)
        if (now.id, now.revision) != (corpus.id, corpus.revision):
            return None
        save_processed(session, outcome.trials)
        save_recipe(session, corpus.id, recipe.model_dump(mode="json"))
    summary = tables["summary"][0]
    message = (
        f"Of {count(summary['fixations'], 'fixation')}, {summary['dropped']:,} dropped and "
        f"{summary['changed_word']:,} changed word; "
        f"{count(summary['suspect_trials'], 'suspect trial')}"
    )
    return Result(tables, {corpus.id: now.revision}, message=message)


def run(parameters: Process, context: Context) -> Result:
    while (result := _attempt(parameters, context)) is None:
        context.say("The corpus changed meanwhile; starting over")
    return result
