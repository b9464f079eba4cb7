"""A corpus's page of language experiments."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from gazelens.gaze.features import FEATURES
from gazelens.jobs.kinds import language
from gazelens.store.results import results_on
from gazelens.store.schema import JobRow
from gazelens.views.tokens import offered_features
from gazelens.web.dependencies import CorpusMaps
from gazelens.web.pages_corpus import frame
from gazelens.web.rendering import render

router = APIRouter()
_LISTED = 4  # results of each experiment


@router.get("/corpora/{name}/language")
def language_page(request: Request, maps: CorpusMaps) -> Response:
    def latest(kind: str) -> list[JobRow]:
        results = results_on(maps.session, maps.corpus.id, kind)[:_LISTED]
        return [maps.session.get_one(JobRow, result.id) for result in results]

    offered = offered_features(maps)
    values = {
        "features": [{**own._asdict(), "used": name in offered} for name, own in FEATURES.items()],
        "experiments": [(kind, latest(kind.parameters.kind)) for kind in language.KINDS],
    }
    return render(request, "language.html", frame(maps, "language") | values)
