"""The first page's heatmap: one text of a corpus that the user sees, by people and by a model.

The text is picked by its place and length, never by how well the two maps agree.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.features.attribute.params import Attribute
from gazelens.saliency.choices import Choices
from gazelens.saliency.layers import layer_of
from gazelens.saliency.maps import Maps, SaliencyMap, open_corpus
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.schema import CorpusRow, ItemRow, JobRow, ReaderRow, TextRow
from gazelens.text.words import Item
from gazelens.ui.heatmap import Heatmap, heatmap

_MIN_WORDS, _MAX_WORDS = 15, 50  # of a text that makes a good picture; a longer one is cut
# However much there is, the search ends after so many.
_OPENED_CORPORA, _TRIED_CORPORA, _LISTED_ITEMS, _TRIED_ITEMS = 8, 3, 30, 4


@dataclass(frozen=True)
class Showcase:
    corpus: Corpus
    item: Item
    people: Heatmap
    model: Heatmap | None  # None until a run has scored this text
    has_run_coming: bool = False


def find_showcase(
    session: Session,
    rows: Sequence[CorpusRow],
    with_runs: Collection[str],
    active_jobs: Sequence[JobRow],
) -> Showcase | None:
    """From one of these corpora; None if none has gaze. `with_runs` holds corpus ids.

    Real readers come before simulated ones, then corpora with a run, then those with short texts.
    """
    readers = select(ReaderRow.corpus_id, ReaderRow.simulated).where(~ReaderRow.excluded)
    # A corpus with both kinds of reader counts as simulated, since True comes last.
    simulated = dict(session.execute(readers.distinct().order_by(ReaderRow.simulated)).all())

    def rank(corpus_id: str) -> tuple[bool, bool]:
        return simulated[corpus_id], corpus_id not in with_runs

    read = sorted((row for row in rows if row.id in simulated), key=lambda row: rank(row.id))
    corpora = [open_corpus(session, row.name) for row in read[:_OPENED_CORPORA]]
    corpora = [corpus for corpus in corpora if corpus.measures]
    corpora.sort(key=lambda corpus: (rank(corpus.id), corpus.words > _MAX_WORDS * corpus.items))
    for corpus in corpora[:_TRIED_CORPORA]:
        if showcase := _showcase_of(Maps(session, corpus)):
            is_coming = any(
                job.kind == Attribute.kind and job.parameters["corpus"] == corpus.name
                for job in active_jobs
            )
            return replace(showcase, has_run_coming=is_coming and showcase.model is None)
    return None


def _showcase_of(maps: Maps) -> Showcase | None:
    """The first text that has both maps, or else the first that has gaze."""
    choices, gaze_only = Choices.parsed({}), None
    for key in _first_keys(maps):
        item_maps = maps.only([key])
        people = _heatmap(item_maps, choices.reference(item_maps))
        if people is None:
            continue
        subject = choices.subject(item_maps)
        model = _heatmap(item_maps, subject) if subject else None
        showcase = Showcase(maps.corpus, item_maps.items[0], people, model)
        if model or subject is None:
            return showcase
        gaze_only = gaze_only or showcase
    return gaze_only


def _first_keys(maps: Maps) -> list[str]:
    """A few of the corpus's first items, those of a good length before the others."""
    query = select(ItemRow.key, TextRow.word_count).join(TextRow)
    query = query.where(ItemRow.corpus_id == maps.corpus.id).order_by(ItemRow.position)
    words = dict(maps.session.execute(query.limit(_LISTED_ITEMS)).all())
    return sorted(words, key=lambda key: not _MIN_WORDS <= words[key] <= _MAX_WORDS)[:_TRIED_ITEMS]


def _heatmap(item_maps: Maps, saliency: SaliencyMap) -> Heatmap | None:
    """The text's first words, on a scale of their own. None if none of them has a value."""
    item, shown = item_maps.items[0], slice(_MAX_WORDS)
    if np.isnan(saliency.values[shown]).all():
        return None
    values = saliency.values.copy()
    values[_MAX_WORDS:] = np.nan
    layer = replace(layer_of(item_maps, item, saliency), values=values, question=None)
    return heatmap(layer, item, shown=shown)
