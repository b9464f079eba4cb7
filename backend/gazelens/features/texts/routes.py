"""The JSON API that asks a language model what it expected at a word."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from gazelens.features.texts.params import SLOT_PATTERN, Expect, WordPlace
from gazelens.features.texts.view.expectation import Expectation, request_for
from gazelens.store.jobs.requests import request_in_slot
from gazelens.tables import Json
from gazelens.ui.asking import ask_worker
from gazelens.ui.dependencies import ReadSession, UserStore

api = APIRouter(tags=["texts"])


class ExpectationStatus(BaseModel):
    """What an open request is waiting for; null if there is none."""

    message: str | None


@api.post("/expectations", response_model=Expectation)
async def expect(request: Request, store: UserStore, place: WordPlace) -> Json:
    """The five tokens that a run's language model found likeliest at a word, and the word's own
    probability. A worker computes it ahead of its job."""

    def prepare() -> Expect:
        with store.read() as session:
            return request_for(session, place)

    return await ask_worker(request, store, await run_in_threadpool(prepare), place.slot)


@api.get("/expectations")
def get_expectation_status(
    session: ReadSession, slot: Annotated[str, Query(pattern=SLOT_PATTERN)] = "inspector"
) -> ExpectationStatus:
    """How far your request in that slot has come."""
    row = request_in_slot(session, slot)
    return ExpectationStatus(message=(row.message or "Waiting for a worker") if row else None)
