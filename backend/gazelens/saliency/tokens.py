"""A corpus as a table of tokens with their gaze and lexical features, as in Barrett (2018)."""

from collections.abc import Iterator
from dataclasses import dataclass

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
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.corpora.trials import load_trials
from gazelens.store.schema import ReaderRow, RecordingRow, TrialRow
from gazelens.text.lexical import LEXICAL
from gazelens.text.syntax import UNKNOWN_HEAD, plain_parse
from gazelens.text.word_tables import WordTable, word_type
from gazelens.text.words import Item, split_words

_TOKEN_COLUMNS = {
    "text_id": str,
    "sentence": int,
    "word_index": int,
    "token": str,
    "tag": str,
    "head": int,
    "relation": str,
}


def pooled_conditions(corpus: Corpus, condition: str | None) -> list[str]:
    """The named condition, or else all of them. Pointer data is never pooled with gaze."""
    if condition is None:
        return [name for name in corpus.conditions if name != POINTER] or list(corpus.conditions)
    if condition not in corpus.conditions:
        named = ", ".join(filter(None, corpus.conditions))
        advice = f"Choose from: {named}." if named else "It has only one, so leave this out."
        raise GazelensError(f"{corpus.name} has no condition {condition!r}. {advice}")
    return [condition]


def first_readings(maps: Maps, condition: str | None) -> Iterator[tuple[Item, Trial]]:
    """Each trial in the `pooled_conditions` that is a first reading and has gaze on words, with
    its raw data and its item."""
    conditions = pooled_conditions(maps.corpus, condition)
    if not maps.corpus.measures:
        return
    for part in maps.parts():
        items = {item.key: item for item in part.items}
        for trial in load_trials(maps.session, maps.corpus.id, part.keys, raw=True):
            if trial.has_words and trial.repetition == 1 and trial.condition in conditions:
                yield items[trial.item], trial


def has_fixation_order(maps: Maps) -> bool:
    """Whether any trial has its fixations, and not only word measures."""
    trials = select(TrialRow.id).join(ReaderRow).where(ReaderRow.corpus_id == maps.corpus.id)
    query = trials.join(RecordingRow).where(RecordingRow.fixations.is_not(None)).limit(1)
    return maps.cached("has order", lambda: maps.session.scalar(query) is not None)


def offered_features(maps: Maps) -> list[str]:
    """The names of the gaze features that the corpus can give. They are those of a made-up trial
    with the corpus's measures, which spares a scan."""
    if not maps.corpus.measures:
        return []
    words = split_words("a b c")
    order = Fixations(np.ones(3), words[:, 0]) if has_fixation_order(maps) else None
    measures = dict.fromkeys((FIXATED, *maps.corpus.measures), np.ones(3))
    known = ~np.isnan(trial_features(Trial("", "", measures, fixations=order), words))
    return [name for name, column in zip(FEATURES, known.T, strict=True) if column.any()]


def _mean_features(maps: Maps, condition: str | None) -> dict[str, Floats]:
    """By text key, (words, features): the means over readers. NaN where no reader has a value."""
    totals: dict[str, Floats] = {}  # (2, words, features): sums and counts
    for item, trial in first_readings(maps, condition):
        features = trial_features(trial, item.text.spans)
        sum_and_count = np.array([np.nan_to_num(features), ~np.isnan(features)])
        totals[item.text.key] = totals.get(item.text.key, 0) + sum_and_count
    return {
        key: sums / np.where(counts > 0, counts, np.nan) for key, (sums, counts) in totals.items()
    }


@dataclass(frozen=True)
class Annotated:
    """A corpus's tokens, and where their parses came from."""

    tokens: Tokens
    annotators: list[str]  # empty if the tokens are only words without their punctuation
    left_out: int  # texts, for want of a parse

    @property
    def is_gold(self) -> bool:
        """Whether all parses came with the corpus, and none from a tagger."""
        return self.annotators == [CORPUS_TAGS]


def load_tokens(maps: Maps, condition: str | None = None, tagged: bool = False) -> Annotated:
    """Each text's tokens once, with their gaze features as means over first readings.

    With `tagged`, only texts that have a parse; gold ones alone, if there are any.
    """
    parses, gaze = load_parses(maps.session, maps.corpus.id), _mean_features(maps, condition)
    if tagged:
        gold = {key: parse for key, parse in parses.items() if parse[0] == CORPUS_TAGS}
        parses = gold or parses
    items = {item.text.key: item for part in maps.parts() for item in part.items if len(item.text)}
    names = list(FEATURES) if gaze else []
    texts = []
    for key, item in items.items():
        if tagged and key not in parses:
            continue
        sentences = parses[key][1] if key in parses else plain_parse(item.text)
        features = gaze[key] if key in gaze else np.full((len(item.text), len(names)), np.nan)
        texts.append((item, sentences, features))
    return Annotated(
        Tokens.of(texts, names, maps.corpus.about.language),
        sorted({annotator for annotator, _ in parses.values()}),
        len(items) - len(texts),
    )


def feature_table(maps: Maps, by_type: bool, condition: str | None = None) -> Table:
    """For export: a row for each token, or with `by_type` the means of each word type.

    A gaze feature that the corpus cannot give has no column.
    """
    tokens = load_tokens(maps, condition).tokens
    names = [*tokens.features, *LEXICAL]
    values: Floats = np.zeros((0, len(names)))
    if len(tokens):
        values = np.hstack([tokens.gaze, tokens.lexical()])
    flags = {}  # the same in every row
    if maps.corpus.simulated:
        flags["simulated"] = True
    if pooled_conditions(maps.corpus, condition) == [POINTER]:
        flags["pointer_data"] = True
    value_columns = {**dict.fromkeys(flags, bool), **dict.fromkeys(names, float)}
    if not by_type:
        rows = _token_rows(tokens, list(flags.values()), values)
        return Table({**_TOKEN_COLUMNS, **value_columns}, rows)
    types = WordTable("features", "", names, tokens.forms, values).by_type()
    _, counts = np.unique(list(map(word_type, tokens.forms)), return_counts=True)
    means_by_type = zip(types.words, counts.tolist(), types.values.tolist(), strict=True)
    return Table(
        {"word": str, "tokens": int, **value_columns},
        ((word, count, *flags.values(), *means) for word, count, means in means_by_type),
    )


def _token_rows(
    tokens: Tokens, flags: list[bool], values: Floats
) -> Iterator[tuple[str | float | None, ...]]:
    places = zip(tokens.text.tolist(), tokens.sentence.tolist(), tokens.word.tolist(), strict=True)
    for (text, sentence, word), token, features in zip(places, tokens.tokens, values, strict=True):
        yield (
            tokens.items[text].text.key,
            sentence,
            word if word >= 0 else None,
            token.form,
            token.tag or None,
            None if token.head == UNKNOWN_HEAD else token.head,
            token.relation or None,
            *flags,
            *features.tolist(),
        )
