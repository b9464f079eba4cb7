"""A corpus's tabs: the user's questions, each with the pages that answer it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from gazelens.registry import Offer, Question, Tab, features, job_kinds, view_kinds
from gazelens.saliency.maps import Maps
from gazelens.saliency.needs import Need

QUESTIONS: dict[Question, str] = {
    "Look": "Where did people and models look?",
    "Compare": "How alike are they?",
    "Explain": "What does the difference mean for the model?",
    "Reading": "What explains how people read?",
    "Train": "What can a model learn here?",
    "Data and export": "What does the corpus hold?",
    "What else": "What else could be done here, and what does it need?",
}
# Questions under which several features offer their jobs.
OTHER_MODELS = "Would another kind of model look more like people?"
GAZE_AS_TEACHER = "Does gaze make a model better?"
MODELS_OF_READERS = "Can a model predict how people read?"


@cache
def tabs() -> dict[str, Tab]:
    """Every tab by the end of its address. A question opens the first of its tabs."""
    every_tab = [
        Tab(kind.name, kind.question, kind.title, kind.asks, kind.needs, kind.after)
        for kind in view_kinds().values()
        if not kind.detail_of
    ]
    every_tab.append(Tab("about", "Data and export", "Files, runs and export"))
    every_tab += [tab for feature in features().values() for tab in feature.tabs]
    every_tab.append(Tab("more", "What else", "What else"))
    by_name = {tab.name: tab for tab in every_tab}
    order = list(by_name)
    for tab in every_tab:
        if tab.after in by_name:  # that feature may have been deleted
            order.remove(tab.name)
            order.insert(order.index(tab.after) + 1, tab.name)
    return {name: by_name[name] for name in order}


def offers() -> list[Offer]:
    """Every feature's offers of jobs."""
    return [offer for feature in features().values() for offer in feature.offers]


def unmet(maps: Maps, needs: Iterable[Need]) -> list[Need]:
    """Those of the needs that the corpus does not meet, in their order."""
    return [need for need in needs if not need.is_met(maps)]


def shown_tabs(maps: Maps, current: str) -> dict[str, Tab]:
    """The tabs that the corpus can fill now, and the one that is open."""
    return {
        name: tab
        for name, tab in tabs().items()
        if name == current or all(need.is_met(maps) for need in tab.needs)
    }


@dataclass(frozen=True)
class Possibility:
    """A page, or a job that a page offers, for which the corpus lacks something."""

    title: str
    asks: str
    tab: str
    needs: list[Need]  # those that are not met


def possibilities(maps: Maps) -> list[list[Possibility]]:
    """What the corpus cannot do yet, in groups that lack the same thing first."""
    every = [
        Possibility(tab.title, tab.asks, tab.name, unmet(maps, tab.needs))
        for tab in tabs().values()
    ]
    for offer in offers():
        needs = unmet(maps, offer.needs)
        for parameters in offer.jobs:
            title = job_kinds()[parameters.kind].title
            every.append(Possibility(title, offer.asks, offer.tab, needs))
    by_first_need: dict[str, list[Possibility]] = {}
    for possibility in every:
        if possibility.needs:
            by_first_need.setdefault(possibility.needs[0].what, []).append(possibility)
    return list(by_first_need.values())
