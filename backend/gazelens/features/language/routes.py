"""A corpus's page that lists its gaze features and offers the language experiments."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from gazelens.gaze.features import FEATURES
from gazelens.saliency.tokens import offered_features
from gazelens.ui.dependencies import CorpusMaps
from gazelens.ui.frame import frame, offered_jobs
from gazelens.ui.rendering import render

pages = APIRouter()


@pages.get("/corpora/{name}/language")
def language_page(request: Request, maps: CorpusMaps) -> Response:
    """The experiments with their latest results, and the gaze features that the corpus gives."""
    offered = offered_features(maps)
    features = [
        {"title": feature.title, "group": feature.group, "used": name in offered}
        for name, feature in FEATURES.items()
    ]
    values = {"features": features, "experiments": offered_jobs(maps, "language")}
    return render(request, "features/language/language.html", frame(maps, "language") | values)
