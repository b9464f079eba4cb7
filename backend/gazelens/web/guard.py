"""Stands before every route: keeps other sites and strangers out, and sets protective headers.

A page on the internet can make a browser talk to a server: by posting a form, which shows in
Origin, or by pointing its own name at 127.0.0.1, which shows in Host. The second gains nothing
where there is sign-in.
"""

import logging
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gazelens.errors import DatabaseDown, GazelensError
from gazelens.ui.problems import error_response
from gazelens.web.admission import SAFE_METHODS, admit, identify, needs_no_database

log = logging.getLogger(__name__)
_HEADERS = {
    # Plotly sets styles inline and draws its downloads through blob and data addresses.
    "content-security-policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


def is_loopback(host: str) -> bool:
    """Whether a host name or an address, without a port, means this machine only."""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _is_local(headers: Headers) -> bool:
    host = headers.get("host", "")
    try:
        return "@" not in host and is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _is_foreign(headers: Headers) -> bool:
    """The browser's own verdict comes first, since a proxy may have rewritten Host."""
    site, host = headers.get("sec-fetch-site", "none"), headers.get("host", "")
    if site != "none":
        return site != "same-origin"
    return headers.get("origin") not in (None, f"http://{host}", f"https://{host}")


async def _refusal(request: Request) -> Response | None:
    """The answer to a request that may not pass, or None. It sets `request.state.access`."""
    request.state.access = None
    needs_user = not needs_no_database(request.scope["path"])
    try:
        access = await run_in_threadpool(identify, request) if needs_user else None
        if not request.app.state.sign_in and not _is_local(request.headers):
            return PlainTextResponse(
                "Gazelens answers only at localhost or 127.0.0.1. Use one of these addresses.", 400
            )
        if request.method not in SAFE_METHODS and _is_foreign(request.headers):
            return PlainTextResponse(
                "Gazelens takes changes only from its own pages and from scripts.", 403
            )
        request.state.access = access
        if needs_user:
            admit(request, access)
    except (GazelensError, DatabaseDown) as error:
        return error_response(request, error)
    return None


class Guard:
    """ASGI middleware that refuses a request or passes it on, and adds headers to either answer."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if request.app.state.sign_in and not needs_no_database(scope["path"]):
                    headers["cache-control"] = "no-store"  # a lab's computers are shared
                    _log_change(request, message["status"])
            await send(message)

        handler = await _refusal(request) or self.app
        await handler(scope, receive, send_with_headers)


def _log_change(request: Request, status: int) -> None:
    if request.method not in SAFE_METHODS:
        access, client = request.state.access, request.client
        who = {"user": access and access.name, "address": client and client.host}
        log.info("%s %s", request.method, request.scope["path"], extra={"status": status, **who})
