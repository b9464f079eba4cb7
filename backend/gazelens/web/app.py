"""Put the web application together."""

import mimetypes
from importlib.resources import files
from typing import Any, Literal

from anyio import Semaphore
from fastapi import APIRouter, FastAPI, HTTPException
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Lifespan, Scope

from gazelens import __version__
from gazelens.registry import feature_parts
from gazelens.resources import FRONTEND
from gazelens.store.accounts.users import has_accounts
from gazelens.store.database import Store
from gazelens.ui.problems import HANDLED, error_response
from gazelens.web import api, health, pages
from gazelens.web.guard import Guard

_PLOTLY = str(files("plotly") / "package_data" / "plotly.min.js")
# More requests than this wait their turn, which bounds memory and database connections.
_MAX_READ_SESSIONS = 8
_MAX_ANALYSES = 3


class _ScriptsAndStyles(StaticFiles):
    """A feature's templates lie beside its scripts, and are not served."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        if not path.endswith((".js", ".css", ".svg")):
            raise HTTPException(404)
        return await super().get_response(path, scope)


def _feature_routers(name: Literal["api", "pages"]) -> list[APIRouter]:
    return [getattr(routes, name) for routes in feature_parts("routes") if hasattr(routes, name)]


def create_app(
    store: Store, lifespan: Lifespan[Any] | None = None, sign_in: bool = False
) -> FastAPI:
    """The application on a store. It requires sign-in if asked to, and once there is an account."""
    app = FastAPI(
        title="Gazelens",
        version=__version__,
        lifespan=lifespan,
        openapi_url="/api/v1/openapi.json",
        docs_url=None,  # FastAPI's own pages load their scripts from another host
        redoc_url=None,
        max_body_size=2**20,
    )
    with store.read() as session:
        app.state.sign_in = sign_in or has_accounts(session)
    app.state.store = store
    app.state.read_slots = Semaphore(_MAX_READ_SESSIONS)
    app.state.analysis_slots = Semaphore(_MAX_ANALYSES)
    app.state.rate_limits = {}
    app.add_middleware(Guard)
    app.include_router(health.router)
    for router in (*api.ROUTERS, *_feature_routers("api")):
        app.include_router(router, prefix="/api/v1")
    for router in (*pages.ROUTERS, *_feature_routers("pages")):
        app.include_router(router, include_in_schema=False)

    @app.get("/static/plotly.min.js", include_in_schema=False)
    def plotly() -> Response:
        return FileResponse(
            _PLOTLY, media_type="text/javascript", headers={"cache-control": "max-age=86400"}
        )

    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say text/plain
    app.mount("/static", _ScriptsAndStyles(directory=FRONTEND))
    for error_type in HANDLED:
        app.add_exception_handler(error_type, error_response)
    return app
