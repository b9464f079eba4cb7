"""The defaults that a view used for choices that were left open.

A default depends on the corpus, as the newest run does. A page writes them into its address, so
that the address still gives the same view later. Each function gives values by the choice's name,
and a `ViewKind` names one as its `defaults`.
"""

from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps
from gazelens.saliency.sources import Source
from gazelens.saliency.views import View


def shortest_name(maps: Maps, choices: Choices, written: str) -> str:
    """A source's name without its qualifiers, if the choices would add just those. That is how a
    page's menus name it."""
    source = Source.parse(written)
    bare = Source(source.kind, source.name)
    return str(bare) if choices.applied(maps, bare) == choices.applied(maps, source) else written


def gaze_defaults(maps: Maps, choices: Choices) -> dict[str, str]:
    """The measure and the condition that were used, where none was chosen."""
    corpus, defaults = maps.corpus, {}
    if choices.gaze is None and corpus.measures:
        defaults["gaze"] = f"gaze:{corpus.measures[0]}"
    if choices.condition is None and len(corpus.conditions) > 1:
        implied = corpus.implied_condition
        defaults["condition"] = corpus.conditions[0] if implied is None else implied
    return defaults


def no_defaults(maps: Maps, choices: Choices, view: View) -> dict[str, str]:
    """For a view that has no default run, nor any other default but those of gaze."""
    return {}


def run_defaults(maps: Maps, choices: Choices, view: View) -> dict[str, str]:
    """The run that was shown, unless it is the one that was chosen."""
    subject = choices.subject(maps.without_items)
    if subject is None:
        return {}
    if choices.run and Source.parse(choices.run).name == subject.source.name:
        return {}
    return {"run": f"run:{subject.source.name}"}
