"""One row for each first pass over a word, with all that may predict its time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.gaze.first_pass import OCULOMOTOR, first_passes
from gazelens.gaze.token_table import Tokens
from gazelens.saliency.maps import Maps
from gazelens.saliency.metrics.likeness import shares
from gazelens.saliency.sources import Source, integration_cost
from gazelens.saliency.tokens import first_readings
from gazelens.text.lexical import LEXICAL
from gazelens.text.syntax import NO_WORD
from gazelens.text.word_tables import coarse_tag

COVARIATES = {**LEXICAL, "sentence_position": "position in the sentence", **OCULOMOTOR}


@dataclass(frozen=True, eq=False)
class ReadingTimes:
    time: Floats
    reader: Ints
    word: Ints  # a word of a text, whichever item showed it
    is_noun: Mask
    covariates: dict[str, Floats]  # those that the corpus can give
    cost: Floats
    sources: dict[str, Floats]  # by title


def _described(maps: Maps, source: Source) -> tuple[str, Floats]:
    """Saliency has a scale only within its text, so it counts relative to that text's mean."""
    found = maps.get(source)
    if source.kind == "gaze" and found.signed:
        return found.title, found.values
    if source.kind != "run" or maps.run(source.name).is_surprisal:
        return found.title, found.importance
    known = ~np.isnan(found.values)
    relative = (
        shares(maps.rows, np.nan_to_num(found.importance)) * maps.rows.sum(known)[maps.rows.row]
    )
    return found.title, np.where(known, relative, np.nan)


def reading_times(
    maps: Maps, tokens: Tokens, condition: str | None, at: str, sources: Sequence[Source]
) -> ReadingTimes:
    starts = np.append(0, np.cumsum([len(item.text) for item in tokens.items]))
    first_word = {item.text.key: start for item, start in zip(tokens.items, starts, strict=False)}
    # A word is described by its first token that is no punctuation, but has its whole length.
    own = np.flatnonzero([t.tag not in NO_WORD[1:] for t in tokens.tokens] & (tokens.word >= 0))
    words, first = np.unique(starts[tokens.text[own]] + tokens.word[own], return_index=True)
    chosen, by_word = own[first], np.full((starts[-1], len(LEXICAL) + 2), np.nan)
    sentence = tokens.sentence[chosen]
    position = words - words[np.searchsorted(sentence, sentence)]
    nouns = [coarse_tag(tokens.tokens[index].tag) == "NOUN" for index in chosen]
    by_word[words] = np.column_stack([tokens.lexical()[chosen], position, nouns])
    by_word[:, 0] = np.concatenate([np.diff(item.text.spans).ravel() for item in tokens.items])
    by_word[:, 2] = np.roll(by_word[:, 1], 1)  # a text's first word is left out anyway
    in_maps = dict(zip(maps.outline.keys, maps.rows.starts.tolist(), strict=True))
    readers, rows = {key: n for n, key in enumerate(maps.corpus.readers)}, [np.zeros((0, 7))]
    for item, trial in first_readings(maps, condition):
        if item.text.key in first_word:
            time, oculomotor = first_passes(trial, item.text)
            kept = np.flatnonzero(time > 0)
            places = (first_word[item.text.key] + kept, in_maps[item.key] + kept)
            who = np.full(len(kept), readers[trial.reader])
            rows.append(np.column_stack([time[kept], who, *places, oculomotor[kept]]))
    table = np.vstack(rows)
    reader, word, place = table[:, 1:4].astype(int).T
    covariates = zip(COVARIATES, [*by_word[word, :-1].T, *table[:, 4:].T], strict=True)
    described = {str(source): _described(maps, source) for source in sources}
    titles = [title for title, _ in described.values()]
    return ReadingTimes(
        table[:, 0],
        reader,
        word,
        by_word[word, -1] == 1,
        {name: values for name, values in covariates if np.isnan(values).sum() < len(values) / 2},
        maps.get(integration_cost(at)).values[place],
        {
            title if titles.count(title) == 1 else f"{title} ({name})": values[place]
            for name, (title, values) in described.items()
        },
    )
