"""The JSON API for the report, and tables as LaTeX."""

from datetime import UTC, datetime
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request
from fastapi.responses import Response

from gazelens.errors import GazelensError, NotFound
from gazelens.features.report.params import MAX_PICTURE, Pin
from gazelens.features.report.view.origin import Origin, of_result, of_view, origin_of
from gazelens.features.report.view.pins import PRINTED_ROWS, report, snapshot
from gazelens.registry import view_kinds
from gazelens.resources import FRONTEND
from gazelens.store.jobs import pins
from gazelens.tables import Json
from gazelens.ui.dependencies import ANALYSIS, ReadSession, UserStore
from gazelens.ui.latex import latex_table
from gazelens.ui.printing import for_print
from gazelens.ui.rendering import render, rendered

api = APIRouter(tags=["report"])
pages = APIRouter()


def _file(content: str, name: str, media_type: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name)}"
    return Response(content, media_type=media_type, headers={"content-disposition": disposition})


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
    return [{"id": pin.id, "title": pin.title} for pin in pins.user_pins(session)]


@api.delete("/pins/{pin_id}")
def delete_pin(store: UserStore, pin_id: str) -> Json:
    with store.write() as session:
        pins.delete_pin(session, pin_id)
    return {"deleted": pin_id}


@api.get("/report")
def export_report(
    session: ReadSession, title: Annotated[str, Query(max_length=200)] = ""
) -> Response:
    """One HTML file, with no script and nothing to fetch."""
    values = {
        "title": title.strip() or "Gazelens report",
        "day": datetime.now(UTC).date(),
        "style": (FRONTEND / "ui" / "base.css").read_text("utf-8"),
    }
    return _file(
        rendered("features/report/report-file.html", report(session) | values),
        "report.html",
        "text/html",
    )


def _latex(origin: Origin, table: str) -> Response:
    if len(rows := origin.rows(PRINTED_ROWS + 1)) > PRINTED_ROWS:
        raise GazelensError(f"This table has more than {PRINTED_ROWS} rows. Take it as CSV.")
    caption = f"{origin.marked_title}: {table.replace('_', ' ')}."
    return _file(latex_table(for_print(rows), caption), f"{table}.tex", "application/x-tex")


@api.get("/corpora/{name}/{view}/{table}.tex", dependencies=ANALYSIS)
def get_view_latex(
    request: Request, session: ReadSession, name: str, view: str, table: str
) -> Response:
    """It takes the query of the view's page."""
    if view not in view_kinds():
        raise NotFound(f"There is no view {view!r}. Choose from: {', '.join(view_kinds())}.")
    return _latex(of_view(session, name, view, request.url.query, table), table)


@api.get("/results/{result_id}/{table}.tex")
def get_result_latex(session: ReadSession, result_id: str, table: str) -> Response:
    return _latex(of_result(session, result_id, table), table)


@pages.get("/report")
def report_page(request: Request, session: ReadSession) -> Response:
    return render(request, "features/report/report.html", report(session))
