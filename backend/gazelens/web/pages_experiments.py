"""A corpus's pages that offer jobs: language experiments, and training."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from gazelens.gaze.features import FEATURES
from gazelens.jobs.kind import JobKind
from gazelens.jobs.kinds import KINDS
from gazelens.store.results import results_on
from gazelens.store.schema import JobRow
from gazelens.views.maps import Maps
from gazelens.views.tokens import offered_features
from gazelens.web.dependencies import CorpusMaps
from gazelens.web.pages_corpus import frame
from gazelens.web.rendering import render

router = APIRouter()
_LISTED = 4  # results of each kind


def _experiments(maps: Maps, page: str) -> list[tuple[JobKind, list[JobRow]]]:
    def latest(kind: str) -> list[JobRow]:
        results = results_on(maps.session, maps.corpus.id, kind)[:_LISTED]
        return [maps.session.get_one(JobRow, result.id) for result in results]

    kinds = {name: kind for name, kind in KINDS.items() if "corpus" in kind.parameters.model_fields}
    return [(kind, latest(name)) for name, kind in kinds.items() if kind.listed == page]


@router.get("/corpora/{name}/language")
def language_page(request: Request, maps: CorpusMaps) -> Response:
    offered = offered_features(maps)
    values = {
        "features": [{**own._asdict(), "used": name in offered} for name, own in FEATURES.items()],
        "experiments": _experiments(maps, "language"),
    }
    return render(request, "language.html", frame(maps, "language") | values)


@router.get("/corpora/{name}/train")
def train_page(request: Request, maps: CorpusMaps) -> Response:
    values = {"experiments": _experiments(maps, "train")}
    return render(request, "train.html", frame(maps, "train") | values)
