"""Who is asking, and whether their role lets them. A route is closed unless it is listed here."""

import hmac

from fastapi import Request

from gazelens.errors import Forbidden, NotSignedIn
from gazelens.store.accounts.access import OPERATOR, Access
from gazelens.store.accounts.credentials import user_of_secret
from gazelens.store.accounts.users import access_for, has_accounts
from gazelens.store.database import Store
from gazelens.ui.csrf import COOKIE, csrf_token

READING = ("GET", "HEAD")
_OPEN = {("GET", "/sign-in"), ("POST", "/api/v1/sign-in")}
# These ask for a recording link's secret instead.
_OPEN |= {("GET", "/record"), *(("POST", f"/api/v1/record/{n}") for n in ("next", "recordings"))}
_FOR_ADMINS = ("/admin", "/api/v1/admin")
_FOR_MEMBERS = ("/upload", "/launch", "/api/v1/uploads")
_OWN_ACCOUNT = "/api/v1/account/"


def needs_no_database(path: str) -> bool:
    return path == "/healthz" or path.startswith("/static/")


def identify(request: Request) -> Access | None:
    """None for a stranger. The first account turns sign-in on, even on loopback."""
    state = request.app.state
    store: Store = state.store
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    with store.read() as session:
        state.sign_in = state.sign_in or has_accounts(session)
        if not state.sign_in:
            return OPERATOR
        request.state.by_token = scheme.lower() == "bearer"
        if request.state.by_token:
            user = user_of_secret(session, "token", token.strip())
        else:
            user = user_of_secret(session, "browser", request.cookies.get(COOKIE, ""))
    return access_for(user) if user else None


def admit(request: Request, access: Access | None) -> None:
    method, path = request.method, request.scope["path"]
    if (method, path) in _OPEN or (access and access.is_operator):
        return
    if access is None:
        raise NotSignedIn("Sign in, or send an API token as `Authorization: Bearer TOKEN`.")
    changing = method not in READING
    sent = request.headers.get("x-csrf-token", "").encode()
    proven = request.state.by_token or hmac.compare_digest(sent, csrf_token(request).encode())
    if changing and not proven:
        raise Forbidden("This page is from an earlier sign-in. Reload it and try again.")
    if path.startswith(_FOR_ADMINS) and not access.is_admin:
        raise Forbidden("This is for admins.")
    working = path.startswith(_FOR_MEMBERS) or (changing and not path.startswith(_OWN_ACCOUNT))
    if working and not access.works:
        raise Forbidden("A viewer can only look and export. Ask an admin for the role of member.")
