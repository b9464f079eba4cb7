"""The page of the user's report."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from gazelens.web.dependencies import Reading
from gazelens.web.rendering import render
from gazelens.web.report.pins import report

router = APIRouter()


@router.get("/report")
def report_page(request: Request, session: Reading) -> Response:
    return render(request, "report.html", report(session))
