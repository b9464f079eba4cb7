"""The maps of baselines, which come from the text alone. `Maps.get` leads here."""

from typing import TYPE_CHECKING

from gazelens.arrays import Floats
from gazelens.errors import NotFound
from gazelens.saliency.saliency_map import SaliencyMap, join_values
from gazelens.saliency.sources import Source, integration_cost
from gazelens.store.corpora.annotations import load_parses, tagging_id
from gazelens.text import syntax
from gazelens.text.baselines import BASELINES

if TYPE_CHECKING:
    from gazelens.saliency.maps import Maps


def baseline_map(maps: "Maps", source: Source) -> SaliencyMap:
    """The map of one of `BASELINES`, or of integration cost."""
    if source.name == integration_cost().name:
        return _integration_cost_map(maps, source)
    if source.name not in BASELINES:
        known = ", ".join([*BASELINES, integration_cost().name])
        raise NotFound(f"There is no {source}. Baselines: {known}.")
    baseline, seed = BASELINES[source.name], abs(source.whole_number("seed", 0))
    language = maps.corpus.about.language

    def compute(part: "Maps") -> Floats:
        return join_values([baseline.values(item.text, language, seed) for item in part.items])

    return SaliencyMap(source, baseline.title, baseline.unit, maps.by_parts(source, compute))


def _integration_cost_map(maps: "Maps", source: Source) -> SaliencyMap:
    at_dependent = source.one_of("at", ("dependent", "later"), "dependent") == "dependent"

    def compute(part: "Maps") -> Floats:
        parses = load_parses(maps.session, maps.corpus.id, part.keys) if part.items else {}
        costs = []
        for item in part.items:
            _, sentences = parses.get(item.text.key, ("", []))
            costs.append(syntax.integration_cost(sentences, item.text, at_dependent))
        return join_values(costs)

    # Tagging a corpus anew does not raise its revision.
    key = (source, tagging_id(maps.session, maps.corpus))
    title = "Integration cost" if at_dependent else "Integration cost (at the later word)"
    return SaliencyMap(source, title, "referents", maps.by_parts(key, compute))
