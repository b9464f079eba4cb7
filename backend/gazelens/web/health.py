"""The route that says whether the server is ready. It needs no sign-in, so it says little."""

import tempfile
from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse, Response
from sqlalchemy import select

from gazelens import __version__
from gazelens.disk import has_free_space
from gazelens.errors import DatabaseDown
from gazelens.jobs.workers.broker import broker_problem
from gazelens.store.database import Store
from gazelens.store.engines import describe

router = APIRouter()


def disk_problem(store: Store) -> str | None:
    """Which disk is full, as a message; None if all have space."""
    if not has_free_space(store.settings.home):
        return "The disk of the data folder is full. Make room on it."
    is_sqlite = store.engine.dialect.name == "sqlite"
    if is_sqlite and not has_free_space(Path(describe(store.engine)).parent):
        return "The disk of the database is full. Make room on it."
    if not has_free_space(Path(tempfile.gettempdir())):
        return "The disk of the temporary folder is full. Make room on it."
    return None


@router.get("/healthz")
def healthz(request: Request) -> Response:
    """503 without the database or without room. Pages work without the broker, so it is named."""
    store: Store = request.app.state.store
    answer = {"status": "ok", "version": __version__}
    if store.settings.broker_url:
        answer["broker"] = "down" if broker_problem(store.settings) else "ok"
    if problem := disk_problem(store):
        return JSONResponse({**answer, "status": "a disk is full", "detail": problem}, 503)
    try:
        with store.read() as session:
            session.execute(select(1))
    except DatabaseDown:
        return JSONResponse({**answer, "status": "the database is down"}, 503)
    return JSONResponse(answer)
