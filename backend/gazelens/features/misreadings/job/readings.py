"""What both jobs do with readings: load their features, warn of gaps, and list their risks."""

import math
from collections.abc import Iterable, Iterator

from sqlalchemy.orm import Session

from gazelens.arrays import Floats
from gazelens.features.misreadings.compute.words import Words
from gazelens.features.misreadings.view import RiskRow
from gazelens.gaze.trials import Trial
from gazelens.saliency.gaze_titles import gaze_marks
from gazelens.store.corpora.annotations import load_tags
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.corpora.items import load_items


def load_words(session: Session, corpus: Corpus, trials: Iterable[Trial]) -> Words:
    """The features of these trials' words, with parts of speech if the corpus is tagged."""
    texts = {item.key: item.text for item in load_items(session, corpus.id)}
    tags = {key: text_tags for key, (_, text_tags) in load_tags(session, corpus.id).items()}
    return Words.of(((trial, texts[trial.item]) for trial in trials), tags, corpus.about.language)


def corpus_warnings(session: Session, corpus: Corpus) -> list[str]:
    """If its gaze is marked, as simulated for instance, and if it is not tagged."""
    warnings = []
    if marks := gaze_marks(corpus):
        warnings.append(f"The gaze of {corpus.name} is marked: {', '.join(marks)}.")
    if not load_tags(session, corpus.id):
        warnings.append(f"{corpus.name} is not tagged, so parts of speech are no features.")
    return warnings


def risk_rows(words: Words, predictions: Floats, labels: Floats) -> list[RiskRow]:
    """A row for each word, from (2, words) of risks and flags, and each word's label or NaN."""
    risks, flags = predictions.tolist()
    return [
        {
            "item_id": trial.item,
            "reader": trial.reader,
            "condition": trial.condition,
            "repetition": trial.repetition,
            "word_index": index,
            "word": word,
            "risk": round(risk, 4),
            "flagged": _as_bool(flag),
            "misread": _as_bool(label),
        }
        for (trial, index, word), risk, flag, label in zip(
            _each_word(words), risks, flags, labels.tolist(), strict=True
        )
    ]


def _each_word(words: Words) -> Iterator[tuple[Trial, int, str]]:
    for trial, text in words.readings:
        for index, word in enumerate(text.words):
            yield trial, index, word


def _as_bool(value: float) -> bool | None:
    return None if math.isnan(value) else bool(value)
