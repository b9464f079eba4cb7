"""What a view took for the choices that were left open, so that an address can say it.

Each function gives the choices as they were shown. Written out, they give the same view.
"""

from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps
from gazelens.saliency.sources import Source
from gazelens.saliency.views import View
from gazelens.tables import Json


def shortest(maps: Maps, choices: Choices, written: str) -> str:
    """Without the qualifiers that the choices add anyway, as a control names the source."""
    source = Source.parse(written)
    bare = Source(source.kind, source.name)
    return str(bare) if choices.applied(maps, bare) == choices.applied(maps, source) else written


def of_gaze(maps: Maps, choices: Choices) -> Json:
    corpus, found = maps.corpus, {}
    if choices.gaze is None and corpus.measures:
        found["gaze"] = f"gaze:{corpus.measures[0]}"
    if choices.condition is None and len(corpus.conditions) > 1:
        implied = corpus.implied_condition
        found["condition"] = corpus.conditions[0] if implied is None else implied
    return found


def of_nothing(maps: Maps, choices: Choices, view: View) -> Json:
    return {}


def of_run(maps: Maps, choices: Choices, view: View) -> Json:
    subject = choices.subject(maps.nothing)
    if subject is None or (choices.run and Source.parse(choices.run).name == subject.source.name):
        return {}
    return {"run": f"run:{subject.source.name}"}
