"""Two maps of a corpus on one scale: all that the page's tables are made from."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats
from gazelens.features.words.compute.scale import Points, points_of
from gazelens.features.words.params import WordsChoices
from gazelens.features.words.view.corpus_words import CorpusWords, corpus_words
from gazelens.features.words.view.facets import Facet, facets_of
from gazelens.saliency.choices import NothingToShow
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.metrics.likeness import MIN_WORDS
from gazelens.saliency.sources import Source, baseline
from gazelens.store.corpora.annotations import tagging_id
from gazelens.wording import listed

_USUAL_CONTROLS = ("length", "frequency")


class ComparedColumns(TypedDict):
    """The columns that let a downloaded row be understood alone."""

    source: str
    reference: str
    taken_out: str  # as the choice
    control: str | None  # a source that is taken out beside length and frequency


@dataclass(frozen=True, eq=False)
class Scatter:
    """It lives as long as its `maps`. What is costly in it is cached by the corpus's revision."""

    maps: Maps
    choices: WordsChoices
    reference: SaliencyMap
    subject: SaliencyMap
    controls: dict[str, Source]  # what is taken out, by its name in a sentence
    points: Points
    words: CorpusWords
    facets: dict[str, Facet]
    key: Hashable  # all that `points` depends on, beside the corpus's revision

    @property
    def names(self) -> tuple[str, str]:
        """Short names of the reference and of the subject."""
        if (self.reference.source.kind, self.subject.source.kind) == ("gaze", "run"):
            return "people", "model"
        return "reference", "compared"

    @property
    def scale(self) -> str:
        """The unit of both axes, in words."""
        if not self.controls:
            return "percentile within its text"
        return f"percentile within its text, with {listed(list(self.controls))} taken out"

    def columns(self) -> ComparedColumns:
        extra = [source for name, source in self.controls.items() if name not in _USUAL_CONTROLS]
        return {
            "source": str(self.subject.source),
            "reference": str(self.reference.source),
            "taken_out": self.choices.taken_out,
            "control": str(extra[0]) if extra else None,
        }

    def points_for(self, reference: Source, subject: Source) -> Points:
        """Of two other maps, on the same scale."""
        return _points(self.maps, self.choices, reference, subject, self.controls)


def scatter_of(maps: Maps, choices: WordsChoices) -> Scatter:
    """Raises `NothingToShow` without a map to compare, or if no word has a place in the plot."""
    named_reference = choices.reference(maps.without_items)
    named_subject = choices.subject(maps.without_items)
    if named_subject is None:
        raise NothingToShow("run", "No model has run on this corpus yet, so nothing can differ.")
    sources = named_reference.source, named_subject.source
    maps.load_together(sources)
    reference, subject = map(maps.get, sources)
    controls = _controls(maps, choices)
    # Integration cost follows the parses, which change without raising the revision.
    key = (*sources, *controls.values(), choices.sign, tagging_id(maps.session, maps.corpus))
    points = maps.cached(("points", key), lambda: _points(maps, choices, *sources, controls))
    if not points.known.any():
        needed = MIN_WORDS["partial" if controls else "spearman"]
        raise NothingToShow(
            "run",
            f"No text has {needed} words with a value in both maps, on which both maps vary.",
        )
    facets = facets_of(maps, choices, sources)
    return Scatter(
        maps, choices, reference, subject, controls, points, corpus_words(maps), facets, key
    )


def _controls(maps: Maps, choices: WordsChoices) -> dict[str, Source]:
    if choices.taken_out == "nothing":
        return {}
    controls = {"length": baseline("length")}
    if not np.isnan(maps.get(baseline("frequency")).values).all():  # a language may have no list
        controls["frequency"] = baseline("frequency")
    if extra := choices.extra_control(maps.without_items):
        controls[f"“{extra.title}”"] = extra.source
    return controls


def _points(
    maps: Maps,
    choices: WordsChoices,
    reference: Source,
    subject: Source,
    controls: dict[str, Source],
) -> Points:
    def attention(source: Source) -> Floats:
        """What a correlation takes, but turned so that a higher value is more attention."""
        saliency = maps.get(source)
        return saliency.direction * choices.compared(saliency, "spearman")

    taken_out = [attention(source) for source in controls.values()]
    return points_of(maps.rows, attention(reference), attention(subject), taken_out)
