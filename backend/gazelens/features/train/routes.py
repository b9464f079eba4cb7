"""The page of a corpus that offers its trainings."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from gazelens.ui.dependencies import CorpusMaps
from gazelens.ui.frame import frame, listed_jobs
from gazelens.ui.rendering import render

pages = APIRouter()


# Lists the job kinds of all features that train, with their latest results on this corpus.
@pages.get("/corpora/{name}/train")
def train_page(request: Request, maps: CorpusMaps) -> Response:
    values = {"experiments": listed_jobs(maps, "train")}
    return render(request, "features/train/train.html", frame(maps, "train") | values)
