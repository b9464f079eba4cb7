"""The JSON API that explains one text."""

from typing import Annotated

from fastapi import APIRouter, Path, Request
from pydantic import BaseModel

from gazelens.features.playground.params import Explain
from gazelens.features.playground.view import TextExplanation
from gazelens.store.jobs.requests import request_in_slot
from gazelens.tables import Json
from gazelens.ui.asking import ask_worker
from gazelens.ui.dependencies import ReadSession, UserStore

api = APIRouter(tags=["playground"])


class RequestStatus(BaseModel):
    """What an open request is waiting for. `progress` is from 0 to 1, or null if unknown."""

    open: bool
    message: str = ""
    progress: float | None = None


@api.post("/explain", response_model=TextExplanation)
async def explain(request: Request, store: UserStore, asked: Explain) -> Json:
    """One text's map, as a run would give it. A worker computes it ahead of its job."""
    return await ask_worker(request, store, asked, asked.slot)


@api.get("/explain/{slot}")
def get_request_status(
    session: ReadSession, slot: Annotated[str, Path(pattern=r"^[\w-]{1,64}$")]
) -> RequestStatus:
    """How far your request in that slot has come."""
    row = request_in_slot(session, slot)
    if row is None:
        return RequestStatus(open=False)
    message = row.message or "Waiting for a worker"
    return RequestStatus(open=True, message=message, progress=row.progress)
