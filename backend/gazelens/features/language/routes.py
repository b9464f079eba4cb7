"""A corpus's pages that offer jobs: language experiments, and training."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from gazelens.gaze.features import FEATURES
from gazelens.saliency.tokens import offered_features
from gazelens.ui.dependencies import CorpusMaps
from gazelens.ui.frame import frame, listed_jobs
from gazelens.ui.rendering import render

pages = APIRouter()


@pages.get("/corpora/{name}/language")
def language_page(request: Request, maps: CorpusMaps) -> Response:
    offered = offered_features(maps)
    values = {
        "features": [{**own._asdict(), "used": name in offered} for name, own in FEATURES.items()],
        "experiments": listed_jobs(maps, "language"),
    }
    return render(request, "features/language/language.html", frame(maps, "language") | values)
