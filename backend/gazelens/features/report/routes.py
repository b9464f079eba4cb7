"""The routes of pins and the report, and those that give any table as LaTeX."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request
from fastapi.responses import Response

from gazelens.errors import NotFound
from gazelens.features.report.page import report_file, report_values, table_as_latex
from gazelens.features.report.params import MAX_PICTURE, Pin
from gazelens.features.report.view.origin import Origin, origin_of, result_origin, view_origin
from gazelens.features.report.view.snapshot import snapshot
from gazelens.registry import view_kinds
from gazelens.store.jobs import pins
from gazelens.tables import Json
from gazelens.ui.dependencies import ANALYSIS, ReadSession, UserStore
from gazelens.ui.rendering import render

api = APIRouter(tags=["report"])
pages = APIRouter()


def _download(content: str, name: str, media_type: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name)}"
    return Response(content, media_type=media_type, headers={"content-disposition": disposition})


def _latex_download(origin: Origin, table: str) -> Response:
    return _download(table_as_latex(origin, table), f"{table}.tex", "application/x-tex")


@api.post("/pins", status_code=201, dependencies=ANALYSIS, max_body_size=3 * MAX_PICTURE)
def add_pin(store: UserStore, pin: Pin) -> Json:
    """Adds a figure or a table to your report, as it is now."""
    with store.read() as session:
        origin = origin_of(session, pin.address, pin.table)
        tables = snapshot(session, origin, pin)
    with store.write() as session:
        return {"id": pins.save_pin(session, origin.title, tables, origin.inputs).id}


@api.get("/pins")
def list_pins(session: ReadSession) -> list[Json]:
    """The id and title of each figure and table in your report."""
    return [{"id": pin.id, "title": pin.title} for pin in pins.user_pins(session)]


@api.delete("/pins/{pin_id}")
def delete_pin(store: UserStore, pin_id: str) -> Json:
    """Takes a figure or a table out of your report."""
    with store.write() as session:
        pins.delete_pin(session, pin_id)
    return {"deleted": pin_id}


@api.get("/report")
def export_report(
    session: ReadSession, title: Annotated[str, Query(max_length=200)] = ""
) -> Response:
    """Your report as one HTML file, with no script and nothing to fetch."""
    return _download(report_file(session, title), "report.html", "text/html")


@api.get("/corpora/{name}/{view}/{table}.tex", dependencies=ANALYSIS)
def get_view_latex(
    request: Request, session: ReadSession, name: str, view: str, table: str
) -> Response:
    """One of a view's tables as LaTeX, for the same query as the view's page."""
    if view not in view_kinds():
        raise NotFound(f"There is no view {view!r}. Choose from: {', '.join(view_kinds())}.")
    return _latex_download(view_origin(session, name, view, request.url.query, table), table)


@api.get("/results/{result_id}/{table}.tex")
def get_result_latex(session: ReadSession, result_id: str, table: str) -> Response:
    """One of a finished job's tables as LaTeX."""
    return _latex_download(result_origin(session, result_id, table), table)


@pages.get("/report")
def report_page(request: Request, session: ReadSession) -> Response:
    """Your report, with the figures and tables that you have pinned."""
    return render(request, "features/report/report.html", report_values(session))
