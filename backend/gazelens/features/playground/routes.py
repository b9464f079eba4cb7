"""The playground's page, and the JSON API that explains one text and predicts its reading."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import Response
from pydantic import BaseModel

from gazelens.errors import GazelensError, Replaced, TooManyAttempts
from gazelens.features.playground.page import playground_page
from gazelens.features.playground.params import SLOT_PATTERN, Explain, NamedModel, PredictReading
from gazelens.features.playground.view import reading
from gazelens.features.playground.view.explanation import TextExplanation
from gazelens.features.playground.view.settings import ModelInputs, model_inputs
from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.store.jobs.requests import request_in_slot
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.ui.asking import ask_worker
from gazelens.ui.dependencies import ReadSession, UserStore
from gazelens.ui.rendering import render

api = APIRouter(tags=["playground"])
pages = APIRouter()
Value = TypeVar("Value")


class RequestStatus(BaseModel):
    """What an open request is waiting for. `progress` is from 0 to 1, or null if unknown."""

    open: bool
    message: str = ""
    progress: float | None = None


@api.post("/explain", response_model=TextExplanation)
async def explain(request: Request, store: UserStore, asked: Explain) -> Json:
    """One text's map, as a run would give it. A worker computes it ahead of its job."""
    return await ask_worker(request, store, asked, asked.slot)


@api.get("/explain/status")
def get_request_status(
    session: ReadSession, slot: Annotated[str | None, Query(pattern=SLOT_PATTERN)] = None
) -> RequestStatus:
    """How far your request in that slot has come; without one, your request that has no slot."""
    row = request_in_slot(session, slot)
    if row is None:
        return RequestStatus(open=False)
    message = row.message or ("Starting" if row.worker_id else "Waiting for a worker")
    return RequestStatus(open=True, message=message, progress=row.progress)


@api.post("/explain/model")
def describe_model(session: ReadSession, named: NamedModel) -> ModelInputs:
    """A model's task, and the methods that suit it. No weights are fetched."""
    return model_inputs(session, named)


@api.post("/predict-reading", response_model=reading.PredictedReading)
async def predict_reading(request: Request, store: UserStore, asked: PredictReading) -> Json:
    """A gaze measure for each word of a text, predicted from length, frequency and surprisal."""

    # No session is held while the worker computes the text's surprisal.
    async def on_corpus(compute: Callable[[Maps], Value]) -> Value:
        def read() -> Value:
            with store.read() as session:
                return compute(Maps(session, open_corpus(session, asked.corpus)))

        async with request.app.state.analysis_slots, request.app.state.read_slots:
            return await run_in_threadpool(read)

    await on_corpus(lambda maps: reading.chosen_gaze(maps.without_items, asked))
    bits, warnings = None, []
    try:
        if surprisal := await on_corpus(lambda maps: reading.newest_surprisal(maps, asked)):
            answer = await ask_worker(request, store, surprisal.request, asked.slot)
            if answer["revision"] != surprisal.revision:
                raise GazelensError(f"{answer['model']} has changed since its run. Run it again.")
            bits = surprisal.run_id, [word["value"] for word in answer["words"]]
    except (Replaced, TooManyAttempts):
        raise
    except GazelensError as error:
        warnings.append(f"Surprisal is left out. {error}")
    predicted: Json = plain(
        await on_corpus(lambda maps: reading.predicted_reading(maps, asked, bits, warnings))
    )
    return predicted


@pages.get("/playground")
def playground(
    request: Request, session: ReadSession, corpus: str = "", item: str = "", question: str = ""
) -> Response:
    """The scripts read the rest of the address, since a long text is in its fragment."""
    query = request.query_params
    choices = Choices.parsed({name: query[name] for name in Choices.model_fields if name in query})
    values = playground_page(session, corpus, item, question, choices)
    return render(request, "features/playground/playground.html", values)
