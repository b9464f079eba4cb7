"""The route that says whether the server is ready. It needs no sign-in, so it says little."""

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse, Response
from sqlalchemy import select

from gazelens import __version__
from gazelens.errors import DatabaseDown
from gazelens.jobs.broker import broker_problem
from gazelens.store.database import Store

router = APIRouter()


@router.get("/healthz")
def healthz(request: Request) -> Response:
    """503 without the database. Without the broker, pages still work, so that is only named."""
    store: Store = request.app.state.store
    answer = {"status": "ok", "version": __version__}
    if store.settings.broker_url:
        answer["broker"] = "down" if broker_problem(store.settings) else "ok"
    try:
        with store.read() as session:
            session.execute(select(1))
    except DatabaseDown:
        return JSONResponse({**answer, "status": "the database is down"}, 503)
    return JSONResponse(answer)
