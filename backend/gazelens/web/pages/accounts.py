"""The pages for signing in, for one's own account and for admins."""

import re

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse, Response

from gazelens.store.accounts.allowed_models import allowed_models, local_models
from gazelens.store.accounts.credentials import tokens_of
from gazelens.store.accounts.users import MIN_PASSWORD, has_accounts, user_rows
from gazelens.store.corpora.links import all_links
from gazelens.store.runs.trained_models import all_notes
from gazelens.ui.dependencies import ReadSession, UserStore
from gazelens.ui.rendering import render
from gazelens.web.api.accounts import UserId
from gazelens.web.api.admin import list_leavers

router = APIRouter()


@router.get("/sign-in")
def sign_in_page(request: Request, then: str = "/") -> Response:
    """The sign-in form. `then` is the path to go on to."""
    # Only a path of this server: browsers read //host and /\host as another site.
    then = then if re.fullmatch(r"/(?![/\\])[!-~]*", then) else "/"
    if request.state.access:
        return RedirectResponse(then, 303)
    with request.app.state.store.read() as session:
        return render(
            request, "web/sign-in.html", {"then": then, "has_accounts": has_accounts(session)}
        )


@router.get("/account")
def account_page(request: Request, session: ReadSession, user_id: UserId) -> Response:
    """The user's tokens and password."""
    values = {"tokens": tokens_of(session, user_id), "min_password_length": MIN_PASSWORD}
    return render(request, "web/account.html", values)


@router.get("/admin")
def admin_page(request: Request, store: UserStore, session: ReadSession) -> Response:
    """Allowed models, recording links and accounts."""
    trained = all_notes(store.settings)
    values = {
        "users": user_rows(session),
        "allowed": allowed_models(session),
        # A trained model needs no line of its own, and its name holds that of its corpus.
        "local_models": [name for name in local_models(store.settings) if name not in trained],
        "leavers": list_leavers(session),
        "links": all_links(session),
    }
    return render(request, "web/admin.html", values)
