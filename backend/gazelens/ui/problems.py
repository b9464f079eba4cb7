"""Turn an error into a page or into JSON."""

import logging
from urllib.parse import quote

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse, Response
from starlette.exceptions import HTTPException

from gazelens.disk import disk_full_message, is_disk_full
from gazelens.errors import (
    DatabaseDown,
    Forbidden,
    GazelensError,
    NotFound,
    NotSignedIn,
    NoWorker,
    Replaced,
    TooManyAttempts,
    explain_invalid,
)
from gazelens.logs import where_the_log_is
from gazelens.ui.rendering import render

log = logging.getLogger(__name__)
HANDLED = (
    GazelensError,
    DatabaseDown,
    RequestValidationError,
    HTTPException,
    UnicodeEncodeError,
    OSError,
    Exception,
)
_STATUS = {
    NotSignedIn: 401,
    Forbidden: 403,
    NotFound: 404,
    Replaced: 409,
    TooManyAttempts: 429,
    NoWorker: 503,
}
_HEADERS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "5"}}


def status_of(error: GazelensError) -> int:
    """The HTTP status for an error that is meant for the user."""
    return _STATUS.get(type(error), 400)


def _explain(request: Request, error: Exception) -> tuple[int, str]:
    if is_disk_full(error):
        return 507, disk_full_message(error)
    if isinstance(error, GazelensError):
        return status_of(error), str(error)
    if isinstance(error, RequestValidationError):
        return 422, explain_invalid(error.errors())
    if isinstance(error, HTTPException):
        return error.status_code, f"{error.detail}."
    if isinstance(error, UnicodeEncodeError):  # JSON can spell half of a character
        return 400, "The request holds text that is not valid Unicode. Send it as UTF-8."
    if isinstance(error, DatabaseDown):
        log.warning("The database does not answer: %s", error)
        return 503, (
            "The database does not answer. What is stored is safe, and jobs go on when it is back. "
            "Try again shortly; if this lasts, an admin can run `gazelens doctor`."
        )
    log.error("A request failed", exc_info=error, extra={"path": request.url.path})
    place = where_the_log_is(request.app.state.store.settings)
    return 500, f"Something went wrong. The details are in {place}."


def error_response(request: Request, error: Exception) -> Response:
    """JSON under /api/, and elsewhere an error page or a redirect to the sign-in form."""
    status, message = _explain(request, error)
    message = message.encode(errors="replace").decode()
    path = request.scope["path"]
    if path.startswith("/api/"):
        headers = getattr(error, "headers", None) or _HEADERS.get(status)
        return JSONResponse({"detail": message}, status, headers)
    if status == 401:
        query = request.scope["query_string"].decode(errors="replace")
        address = quote(path) + (f"?{query}" if query else "")
        return RedirectResponse(f"/sign-in?then={quote(address, safe='/')}", 303)
    return render(request, "ui/error.html", {"message": message, "status": status}, status)
