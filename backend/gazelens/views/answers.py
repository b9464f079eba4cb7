"""A run's answers to all items of a corpus, as columns."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy.orm import Session

from gazelens.arrays import Floats, Ints, Mask
from gazelens.store.corpora import corpus_rows
from gazelens.store.runs import load_predictions
from gazelens.store.summaries import load_summary, offer_summary, wait_to_store
from gazelens.views.maps import Maps, open_corpus
from gazelens.views.runs import Run, outcome_of

_OUTCOMES = ("right", "wrong", "neither")


@dataclass(frozen=True, eq=False)
class Answers:
    outcome: Ints  # a place in _OUTCOMES, or -1 for an item without an answer
    probability: Floats
    gold_probability: Floats

    def are(self, outcome: str) -> Mask:
        return np.equal(self.outcome, _OUTCOMES.index(outcome))

    def counts(self, among: Mask | bool = True) -> dict[str, int]:
        return {outcome: int((self.are(outcome) & among).sum()) for outcome in _OUTCOMES}


def run_answers(maps: Maps, run: Run | None) -> Answers:
    def compute() -> Answers:
        items = len(maps.rows)
        answers = Answers(np.full(items, -1, np.int8), *np.full((2, items), np.nan))
        for part in maps.parts():
            found = load_predictions(maps.session, run.row, part.outline.keys) if run else {}
            for number, key in enumerate(part.outline.keys, part.item_range.start or 0):
                if prediction := found.get(key):
                    answers.outcome[number] = _OUTCOMES.index(outcome_of(prediction))
                    answers.probability[number] = prediction.probability
                    answers.gold_probability[number] = prediction.gold_probability
        return answers

    return maps.cached(("answers", run and run.id), compute)


def outcome_counts(maps: Maps, run: Run | None) -> dict[str, int]:
    """Stored, so that the table of texts opens without a scan."""
    if run is None:
        return dict.fromkeys(_OUTCOMES, 0)
    which = (maps.corpus.id, maps.corpus.revision, f"outcomes of {run.id}")
    if (counts := load_summary(maps.session, *which)) is None:
        counts = run_answers(maps, run).counts()
        offer_summary(maps.session, *which, counts)
    return counts


def prepare_pages(session: Session, corpus_id: str) -> None:
    """Store the summaries that the first visitor after a job would otherwise wait for."""
    wait_to_store(session)
    for row in corpus_rows(session):
        if row.id == corpus_id:
            maps = Maps(session, open_corpus(session, row.name))
            for run in maps.runs:
                outcome_counts(maps, run)
