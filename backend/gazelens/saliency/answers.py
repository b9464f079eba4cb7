"""A run's answers to all items of a corpus, as columns."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from sqlalchemy.orm import Session

from gazelens.arrays import Floats, Ints, Mask
from gazelens.attribution.scores import left_out_sentences
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.runs import OUTCOMES, Run, outcome_of
from gazelens.store.corpora.loading import corpus_rows
from gazelens.store.corpora.summaries import load_summary, offer_summary, wait_to_store
from gazelens.store.runs.scores import load_predictions
from gazelens.tables import Json


@dataclass(frozen=True, eq=False)
class Answers:
    outcome: Ints  # a place in OUTCOMES, or -1 for an item without an answer
    probability: Floats
    gold_probability: Floats
    left_out: dict[int, str]  # why, by the item's number

    def are(self, outcome: str) -> Mask:
        return np.equal(self.outcome, OUTCOMES.index(outcome))

    def counts(self, among: Mask | bool = True) -> Json:
        """Of each outcome, and under `left_out_because` of each reason."""
        counts = {outcome: int((self.are(outcome) & among).sum()) for outcome in OUTCOMES}
        numbers = np.flatnonzero(self.are("left_out") & among).tolist()
        return {**counts, "left_out_because": dict(Counter(self.left_out[n] for n in numbers))}

    @property
    def left_out_sentences(self) -> list[str]:
        return left_out_sentences(Counter(self.left_out.values()))


def run_answers(maps: Maps, run: Run | None) -> Answers:
    def compute() -> Answers:
        items = len(maps.rows)
        probability, gold_probability = np.full((2, items), np.nan)
        answers = Answers(np.full(items, -1, np.int8), probability, gold_probability, {})
        for part in maps.parts():
            found = load_predictions(maps.session, run.row, part.outline.keys) if run else {}
            for number, key in enumerate(part.outline.keys, part.item_range.start or 0):
                if prediction := found.get(key):
                    answers.outcome[number] = OUTCOMES.index(outcome_of(prediction))
                    answers.probability[number] = prediction.probability
                    answers.gold_probability[number] = prediction.gold_probability
                    if prediction.left_out:
                        answers.left_out[number] = prediction.left_out
        return answers

    return maps.cached(("answers", run and run.id), compute)


def outcome_counts(maps: Maps, run: Run | None) -> Json:
    """Stored, so that the table of texts opens without a scan."""
    if run is None:
        return {**dict.fromkeys(OUTCOMES, 0), "left_out_because": {}}
    which = (maps.corpus.id, maps.corpus.revision, f"answers of {run.id}")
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
