"""The JSON API for signing in and for one's own account."""

import logging
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from gazelens.errors import Forbidden, GazelensError, NotFound, NotSignedIn
from gazelens.store.accounts import credentials, users
from gazelens.store.database import Store
from gazelens.tables import Json
from gazelens.ui.csrf import COOKIE
from gazelens.ui.dependencies import ReadSession, UserStore
from gazelens.ui.launching import Moment

log = logging.getLogger(__name__)
router = APIRouter(tags=["accounts"])
Password = Annotated[str, Field(max_length=users.MAX_PASSWORD)]


def _user_id(store: UserStore) -> str:
    if store.access.user_id is None:
        raise NotFound("This Gazelens has no accounts. `gazelens user add` makes the first.")
    return store.access.user_id


UserId = Annotated[str, Depends(_user_id)]


def _refuse_tokens(request: Request, user_id: UserId) -> None:
    """A token that leaks must not be able to outlive its revocation."""
    if request.state.by_token:
        raise Forbidden("A token cannot do this. Use the account page.")


class SignIn(BaseModel):
    name: str = Field(max_length=100)
    password: Password


class PasswordChange(BaseModel):
    current: Password
    new: Password


class NewToken(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    label: str = Field(min_length=1, max_length=100, description="What it is for.")
    days: int | None = Field(None, ge=1, le=3650, description="By default it does not expire.")


class Token(BaseModel):
    model_config = ConfigDict(from_attributes=True)
    id: str
    label: str
    created_at: Moment
    expires_at: Moment | None


def _client_address(request: Request) -> str:
    return request.client.host if request.client else ""


def _start_session(request: Request, response: Response, store: Store, user_id: str) -> None:
    lifetime = credentials.BROWSER_LIFE
    with store.write() as session:
        credentials.sign_out(session, request.cookies.get(COOKIE, ""))
        _, secret = credentials.issue(session, user_id, "browser", life=lifetime)
    # Behind a proxy that ends TLS, only the browser's Origin may show it.
    secure = request.scope["scheme"] == "https" or "https://" in request.headers.get("origin", "")
    response.set_cookie(COOKIE, secret, int(lifetime.total_seconds()), secure=secure, httponly=True)


@router.post("/sign-in")
def sign_in(request: Request, response: Response, form: SignIn) -> Json:
    """Signs a browser in, and sets its cookie. Scripts use a token."""
    store: Store = request.app.state.store
    user = credentials.check_password(store, form.name, form.password, _client_address(request))
    _start_session(request, response, store, user.id)
    log.info("Signed in", extra={"user": user.name, "address": _client_address(request)})
    return {"name": user.name, "role": user.role}


@router.get("/account")
def get_account(store: UserStore, session: ReadSession, user_id: UserId) -> Json:
    """Your name, role and tokens, without the tokens' secrets."""
    tokens = [Token.model_validate(row) for row in credentials.tokens_of(session, user_id)]
    return {"name": store.access.name, "role": store.access.role, "tokens": tokens}


@router.post("/account/sign-out")
def sign_out(request: Request, response: Response, store: UserStore, user_id: UserId) -> Json:
    """Ends this browser's session. Tokens still work."""
    with store.write() as session:
        credentials.sign_out(session, request.cookies.get(COOKIE, ""))
    response.delete_cookie(COOKIE)
    return {}


@router.put("/account/password", dependencies=[Depends(_refuse_tokens)])
def change_password(
    request: Request, response: Response, store: UserStore, change: PasswordChange
) -> Json:
    """Changes your password, and signs your other browsers out. A token cannot do this."""
    try:
        credentials.check_password(
            store, store.access.name, change.current, _client_address(request)
        )
    except NotSignedIn:
        raise GazelensError("The current password is wrong.") from None
    hashed = users.hash_password(change.new)
    with store.write() as session:
        user = users.user_row(session, store.access.name)
        users.set_password(session, user, hashed)
    _start_session(request, response, store, user.id)
    return {"notice": "It is changed. Your other browsers are signed out; your tokens still work."}


@router.post("/account/tokens", status_code=201, dependencies=[Depends(_refuse_tokens)])
def create_token(store: UserStore, user_id: UserId, new_token: NewToken) -> Json:
    """Makes a token, which only this answer shows. A token cannot make another."""
    lifetime = timedelta(days=new_token.days) if new_token.days else None
    with store.write() as session:
        row, secret = credentials.issue(session, user_id, "token", new_token.label, lifetime)
    return {**dict(Token.model_validate(row)), "token": secret}


@router.delete("/account/tokens/{token_id}")
def revoke_token(store: UserStore, user_id: UserId, token_id: str) -> Json:
    """Revokes one of your tokens."""
    with store.write() as session:
        credentials.revoke_token(session, user_id, token_id)
    return {"deleted": token_id}
