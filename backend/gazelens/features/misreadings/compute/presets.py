"""The feature groups, the systems that are compared, and each preset's ensemble."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from gazelens.training.recipes import Preset

GROUPS = {
    "basic": "basic",
    "word": "gaze on the word",
    "context": "gaze in context",
    "linguistic": "linguistic",
}
# By name, the groups of each system. The basic features are in all, and the first has only those.
ABLATIONS = {
    "+".join(("basic", *added)): ("basic", *added)
    for size in range(len(GROUPS))
    for added in combinations(list(GROUPS)[1:], size)
}
BASIC = "basic"
POOLED = "+".join(GROUPS)  # all features, learned from all readers
TEXT_ONLY = "basic+linguistic"  # all that needs no gaze
# These have all groups too, and differ from the pooled system in whose readings they learn from.
PERSONAL = {
    "others": "Other readers only",
    "own": "The reader alone",
    "multi-task": "Multi-task, a head for each reader",
}
# Baselines that need no ensemble.
RULES = {"always": "Every word is misread", "total-time": "Total reading time alone"}
TITLES = {
    **{
        name: " + ".join(GROUPS[group] for group in groups).capitalize()
        for name, groups in ABLATIONS.items()
    },
    POOLED: "All features",
    **PERSONAL,
    **RULES,
}


class System(NamedTuple):
    """A way to predict misreadings, as it is trained for all readers or for one."""

    name: str  # a key of `TITLES`
    reader: str | None = None


@dataclass(frozen=True)
class Sizes:
    """A preset's cross-validation and ensemble."""

    folds: int
    members: int  # forests, and as many perceptrons
    trees: int  # in each forest
    layers: tuple[tuple[int, ...], ...]  # the perceptrons' shapes, chosen among on development data
    learning_rate: float
    steps: int  # at most
    patience: int  # checks without a lower development loss
    max_words: int | None  # readings are drawn up to so many words


SIZES: dict[Preset, Sizes] = {
    "quick": Sizes(5, 3, 20, ((20,),), 3e-3, 1500, 8, 20_000),
    "paper": Sizes(10, 10, 100, ((20,), (20, 20), (40,)), 3e-4, 50_000, 30, None),
}
