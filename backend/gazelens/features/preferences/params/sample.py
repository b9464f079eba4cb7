"""The texts of a corpus that a job ranks, with their gold polarities and their readings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.features.preferences.compute.criteria import ReaderData, Reading, Sample
from gazelens.formats.contents import UNRECORDED
from gazelens.gaze.measures import fixated_words
from gazelens.gaze.trials import Trial
from gazelens.saliency.maps import open_corpus
from gazelens.store.corpora.corpus import Corpus, level
from gazelens.store.corpora.items import load_items
from gazelens.store.corpora.trials import load_trials
from gazelens.text.words import Item, Text
from gazelens.wording import first_few

_EFFORT_MEASURES = ("total_time", "fixation_count")
_NO_SCANPATH = np.zeros(0, dtype=int)


@dataclass(frozen=True)
class Selection:
    """Those of a job's parameters that decide its sample."""

    corpus: str
    positive: str  # the label, as the corpus spells it
    negative: str
    without_sarcasm: bool
    max_texts: int | None
    condition: str | None
    needs: frozenset[ReaderData]  # by any of the job's criteria

    def polarity_of(self, label: str) -> int:
        """1 or -1 for a label or a response, and 0 for one that means neither."""
        return {self.positive: 1, self.negative: -1}.get(label, 0)


def load_sample(session: Session, selection: Selection) -> Sample:
    """Where the corpus has both labels, its texts with exactly one of them; else all its texts.

    If those are too many, the same ones are drawn every time. They stay in the corpus's order.
    """
    corpus = open_corpus(session, selection.corpus)
    if selection.positive == selection.negative:
        raise GazelensError("The positive and the negative label are the same. Change one.")
    items = [item for item in load_items(session, corpus.id) if len(item.text)]
    if selection.without_sarcasm:
        items = _without_sarcasm(corpus, items)
    gold = _gold_polarities(corpus, items, selection)
    candidates = list(gold)
    drawn = np.random.default_rng(0).permutation(len(candidates))[: selection.max_texts]
    keys = [candidates[index] for index in np.sort(drawn)]
    texts = {item.text.key: item.text for item in items}

    readings: dict[str, dict[str, Reading]] = {key: {} for key in keys}
    items = [item for item in items if item.text.key in readings]
    if selection.needs or selection.condition:
        _add_first_readings(readings, session, corpus, items, selection)
    if "judgements" in selection.needs:
        _add_unrecorded_judgements(readings, corpus, items, selection)
    return Sample(
        texts=[texts[key] for key in keys],
        gold=np.array([gold[key] for key in keys], dtype=int),
        readings=list(readings.values()),
    )


def _without_sarcasm(corpus: Corpus, items: Sequence[Item]) -> list[Item]:
    """A text is left out if any of its items is marked."""
    if not any("sarcasm" in item.variables for item in items):
        raise GazelensError(f"{corpus.name} has no item variable named sarcasm to go by.")
    sarcastic = {
        item.text.key
        for item in items
        if level(item.variables.get("sarcasm")).lower() in ("true", "yes", "1")
    }
    return [item for item in items if item.text.key not in sarcastic]


def _gold_polarities(corpus: Corpus, items: Sequence[Item], selection: Selection) -> dict[str, int]:
    """By text key, for the texts that have exactly one; or 0 for all, without both labels."""
    if not {selection.positive, selection.negative} <= set(corpus.labels):
        return {item.text.key: 0 for item in items}
    by_text: dict[str, set[int]] = {}
    for item in items:
        polarities = {selection.polarity_of(label) for label in item.labels} - {0}
        by_text.setdefault(item.text.key, set()).update(polarities)
    return {key: polarities.pop() for key, polarities in by_text.items() if len(polarities) == 1}


def _add_first_readings(
    readings: Mapping[str, dict[str, Reading]],
    session: Session,
    corpus: Corpus,
    items: Sequence[Item],
    selection: Selection,
) -> None:
    """Adds each reader's first trial on each text, in the selected condition."""
    condition = _resolve_condition(corpus, selection.condition)
    text_of_item = {item.key: item.text for item in items}
    for trial in load_trials(session, corpus.id, raw="scanpaths" in selection.needs):
        is_selected = (trial.condition, trial.repetition) == (condition, corpus.repetitions[0])
        if is_selected and trial.item in text_of_item:
            text = text_of_item[trial.item]
            readings[text.key].setdefault(trial.reader, _reading(trial, text, selection))


def _resolve_condition(corpus: Corpus, requested: str | None) -> str | None:
    condition = requested or corpus.implied_condition
    if corpus.conditions and condition not in corpus.conditions:
        names = first_few([name for name in corpus.conditions if name])
        remedy = f"Choose one of {names} as --condition." if names else "Leave --condition out."
        problem = f"no condition {requested!r}" if requested else "several conditions"
        raise GazelensError(f"{corpus.name} has {problem}. {remedy}")
    return condition


def _reading(trial: Trial, text: Text, selection: Selection) -> Reading:
    fixations = trial.cleaned
    words = fixated_words(fixations, text.spans) if fixations else _NO_SCANPATH
    return Reading(
        judgement=selection.polarity_of(trial.response or ""),
        measures={
            name: trial.measures[name] for name in _EFFORT_MEASURES if name in trial.measures
        },
        scanpath=words[words >= 0],
    )


def _add_unrecorded_judgements(
    readings: Mapping[str, dict[str, Reading]],
    corpus: Corpus,
    items: Sequence[Item],
    selection: Selection,
) -> None:
    """Adds the answers of readers whose gaze on a text was not recorded. An item variable lists
    them as READER=RESPONSE."""
    for item in items:
        for entry in str(item.variables.get(UNRECORDED, "")).split():
            reader, _, response = entry.partition("=")
            if reader in corpus.readers:
                reading = Reading(selection.polarity_of(response), {}, _NO_SCANPATH)
                readings[item.text.key].setdefault(reader, reading)
