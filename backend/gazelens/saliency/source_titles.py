"""The sources that a corpus offers, by name."""

from sqlalchemy import select

from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps
from gazelens.saliency.sources import Source, baseline, integration_cost
from gazelens.store.schema import AnnotationRow, TextRow
from gazelens.text.baselines import BASELINES
from gazelens.text.syntax import Token, has_heads


def _has_heads(maps: Maps) -> bool:
    """Judged by one parse, since every page asks."""
    query = select(AnnotationRow.values).filter_by(layer="syntax").join(TextRow)
    parse = maps.session.scalar(query.where(TextRow.corpus_id == maps.corpus.id).limit(1))
    return any(has_heads([Token(*token) for token in sentence]) for sentence in parse or ())


def source_titles(maps: Maps, choices: Choices | None = None) -> dict[str, dict[str, str]]:
    """Every source that a form offers, by group. A run is named with the page's layer and head."""
    nothing = maps.nothing

    def title(source: Source) -> str:
        if choices and source.kind == "run":
            return choices.map(nothing, source).title
        return nothing.get(source).title

    groups = {
        "People": nothing.gaze_sources(),
        "Models": nothing.run_sources(),
        "Baselines": [*map(baseline, BASELINES), *[integration_cost()] * _has_heads(maps)],
    }
    return {group: {str(s): title(s) for s in sources} for group, sources in groups.items()}
