"""A corpus as the feature table of the language experiments."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np
from sqlalchemy import select

from gazelens.arrays import Floats
from gazelens.errors import GazelensError
from gazelens.formats.writing import Table
from gazelens.gaze.features import FEATURES, trial_features
from gazelens.gaze.measures import FIXATED
from gazelens.gaze.token_table import Tokens
from gazelens.gaze.trials import POINTER, Fixations, Trial
from gazelens.importing.statements import CORPUS_TAGS
from gazelens.saliency.maps import Maps
from gazelens.store.corpora.annotations import load_parses
from gazelens.store.corpora.loading import Corpus
from gazelens.store.corpora.trials import load_trials
from gazelens.store.schema import ReaderRow, RecordingRow, TrialRow
from gazelens.text.lexical import LEXICAL
from gazelens.text.syntax import UNKNOWN_HEAD, plain_parse
from gazelens.text.word_tables import WordTable, word_type
from gazelens.text.words import Item, split_words


def pooled_conditions(corpus: Corpus, condition: str | None) -> list[str]:
    """The named one, or else all; pointer data never joins gaze."""
    if condition is None:
        return [name for name in corpus.conditions if name != POINTER] or list(corpus.conditions)
    if condition not in corpus.conditions:
        named = ", ".join(filter(None, corpus.conditions))
        cure = f"Choose from: {named}." if named else "It has only one, so leave this out."
        raise GazelensError(f"{corpus.name} has no condition {condition!r}. {cure}")
    return [condition]


def first_readings(maps: Maps, condition: str | None) -> Iterator[tuple[Item, Trial]]:
    conditions = pooled_conditions(maps.corpus, condition)
    for part in maps.parts() if maps.corpus.measures else ():
        items = {item.key: item for item in part.items}
        for trial in load_trials(maps.session, maps.corpus.id, part.keys, raw=True):
            if trial.has_words and trial.repetition == 1 and trial.condition in conditions:
                yield items[trial.item], trial


def has_fixation_order(maps: Maps) -> bool:
    own = select(TrialRow.id).join(ReaderRow).where(ReaderRow.corpus_id == maps.corpus.id)
    query = own.join(RecordingRow).where(RecordingRow.fixations.is_not(None)).limit(1)
    return maps.cached("has order", lambda: maps.session.scalar(query) is not None)


def offered_features(maps: Maps) -> list[str]:
    """Those of a made-up trial that has what the corpus has, which spares a scan."""
    if not maps.corpus.measures:
        return []
    words = split_words("a b c")
    order = Fixations(np.ones(3), words[:, 0]) if has_fixation_order(maps) else None
    measures = dict.fromkeys((FIXATED, *maps.corpus.measures), np.ones(3))
    known = ~np.isnan(trial_features(Trial("", "", measures, fixations=order), words))
    return list(compress(FEATURES, map(any, known.T)))


def _mean_features(maps: Maps, condition: str | None) -> dict[str, Floats]:
    """By text key, over its readers."""
    sums: dict[str, Floats] = {}
    for item, trial in first_readings(maps, condition):
        own = trial_features(trial, item.text.spans)
        counted = np.array([np.nan_to_num(own), ~np.isnan(own)])
        sums[item.text.key] = sums.get(item.text.key, 0) + counted
    return {key: total / np.where(n > 0, n, np.nan) for key, (total, n) in sums.items()}


@dataclass(frozen=True)
class Annotated:
    tokens: Tokens
    annotators: list[str]  # empty if the tokens are only words without their punctuation
    left_out: int  # texts

    @property
    def is_gold(self) -> bool:
        return self.annotators == [CORPUS_TAGS]


def load_tokens(maps: Maps, condition: str | None = None, tagged: bool = False) -> Annotated:
    """With `tagged`, only texts that have a parse; gold ones alone, if there are any."""
    parses, gaze = load_parses(maps.session, maps.corpus.id), _mean_features(maps, condition)
    if tagged:
        parses = {key: own for key, own in parses.items() if own[0] == CORPUS_TAGS} or parses
    items = {i.text.key: i for part in maps.parts() for i in part.items if len(i.text)}
    names = list(FEATURES) if gaze else []
    texts = [
        (
            item,
            parses[key][1] if key in parses else plain_parse(item.text),
            gaze[key] if key in gaze else np.full((len(item.text), len(names)), np.nan),
        )
        for key, item in items.items()
        if key in parses or not tagged
    ]
    return Annotated(
        Tokens.of(texts, names, maps.corpus.about.language),
        sorted({annotator for annotator, _ in parses.values()}),
        len(items) - len(texts),
    )


def feature_table(maps: Maps, by_type: bool, condition: str | None = None) -> Table:
    """For export. A gaze feature that the corpus cannot give has no column."""
    tokens = load_tokens(maps, condition).tokens
    names = [*tokens.features, *LEXICAL]
    values = (
        np.hstack([tokens.gaze, tokens.lexical()]) if len(tokens) else np.zeros((0, len(names)))
    )
    pointed = pooled_conditions(maps.corpus, condition) == [POINTER]
    marks = ["simulated"] * maps.corpus.simulated + ["pointer_data"] * pointed
    rest = {**dict.fromkeys(marks, bool), **dict.fromkeys(names, float)}
    marked = [True] * len(marks)
    if by_type:
        types = WordTable("features", "", names, tokens.forms, values).by_type()
        counts = np.unique(list(map(word_type, tokens.forms)), return_counts=True)[1].tolist()
        means = zip(types.words, counts, types.values.tolist(), strict=True)
        return Table(
            {"word": str, "tokens": int, **rest}, ((w, n, *marked, *own) for w, n, own in means)
        )
    places = zip(tokens.text.tolist(), tokens.sentence.tolist(), tokens.word.tolist(), strict=True)
    rows = (
        (
            *(tokens.items[text].text.key, sentence, word if word >= 0 else None, token.form),
            *(token.tag or None, None if token.head == UNKNOWN_HEAD else token.head),
            *(token.relation or None, *marked, *own.tolist()),
        )
        for (text, sentence, word), token, own in zip(places, tokens.tokens, values, strict=True)
    )
    columns = {"text_id": str, "sentence": int, "word_index": int, "token": str, "tag": str}
    return Table({**columns, "head": int, "relation": str, **rest}, rows)
