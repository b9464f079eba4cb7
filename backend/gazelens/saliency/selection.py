"""The trials behind a view that works on single readers, which only a gaze measure has."""

from gazelens.saliency.choices import Choices, NothingToShow
from gazelens.saliency.maps import Maps
from gazelens.saliency.sources import Source
from gazelens.store.corpora.editing import reader_rows


def gaze_source(maps: Maps, choices: Choices) -> Source:
    """The chosen measure, before the shared choices are applied to it."""
    if not maps.corpus.measures:
        if reader_rows(maps.session, maps.corpus.id):
            raise NothingToShow("trials", "Every trial is excluded, or has no gaze on its words.")
        raise NothingToShow("gaze", "This corpus has texts, but nobody's gaze on them.")
    source = Source.parse(choices.gaze) if choices.gaze else Source("gaze", maps.corpus.measures[0])
    if source.kind != "gaze":
        raise NothingToShow("trials", f"{source} has no readers or trials. Choose a gaze measure.")
    return source


def no_trials() -> NothingToShow:
    """The empty state to raise when a source's filters leave no trial."""
    return NothingToShow("trials", "No trial has this measure and passes these filters.")
