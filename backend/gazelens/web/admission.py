"""Who is asking, and whether their role lets them. A route is closed unless it is listed here."""

import hmac

from fastapi import Request

from gazelens.errors import Forbidden, NotSignedIn
from gazelens.store.accounts.access import OPERATOR, Access
from gazelens.store.accounts.credentials import user_of_secret
from gazelens.store.accounts.users import access_for, has_accounts
from gazelens.store.database import Store
from gazelens.ui.csrf import COOKIE, csrf_token

SAFE_METHODS = ("GET", "HEAD")
_PUBLIC_ROUTES = {("GET", "/sign-in"), ("POST", "/api/v1/sign-in")}
# These ask for a recording link's secret instead.
_PUBLIC_ROUTES |= {
    ("GET", "/record"),
    ("POST", "/api/v1/record/next"),
    ("POST", "/api/v1/record/recordings"),
}
_FOR_ADMINS = ("/admin", "/api/v1/admin")
_FOR_MEMBERS = ("/upload", "/launch", "/api/v1/uploads")
_ACCOUNT_PREFIX = "/api/v1/account/"


def needs_no_database(path: str) -> bool:
    """Whether this path is answered without looking up who asks."""
    return path == "/healthz" or path.startswith("/static/")


def identify(request: Request) -> Access | None:
    """Who is asking, by token or cookie; None for a stranger.

    The first account turns sign-in on, even on loopback. Until then everyone is the operator.
    """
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
    """Raise `NotSignedIn` or `Forbidden` unless this user may make this request."""
    method, path = request.method, request.scope["path"]
    if (method, path) in _PUBLIC_ROUTES or (access and access.is_operator):
        return
    if access is None:
        raise NotSignedIn("Sign in, or send an API token as `Authorization: Bearer TOKEN`.")
    is_change = method not in SAFE_METHODS
    sent_token = request.headers.get("x-csrf-token", "").encode()
    is_genuine = request.state.by_token or hmac.compare_digest(
        sent_token, csrf_token(request).encode()
    )
    if is_change and not is_genuine:
        raise Forbidden("This page is from an earlier sign-in. Reload it and try again.")
    if path.startswith(_FOR_ADMINS) and not access.is_admin:
        raise Forbidden("This is for admins.")
    needs_member = path.startswith(_FOR_MEMBERS) or (
        is_change and not path.startswith(_ACCOUNT_PREFIX)
    )
    if needs_member and not access.may_run_jobs:
        raise Forbidden("A viewer can only look and export. Ask an admin for the role of member.")
