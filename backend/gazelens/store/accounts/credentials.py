"""Signing in: browser sessions, API tokens, and the limit on failed attempts."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import Literal

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from gazelens.errors import NotFound, NotSignedIn, TooManyAttempts
from gazelens.store.accounts.users import find_user, normal_name, verify_password
from gazelens.store.database import Store
from gazelens.store.locks import lock
from gazelens.store.schema import AttemptRow, CredentialRow, UserRow, now

Kind = Literal["browser", "token"]
BROWSER_LIFE = timedelta(days=14)
_WINDOW = timedelta(minutes=15)
# The second is higher than the first, so that one machine cannot lock somebody out.
_PER_NAME_AND_ADDRESS, _PER_NAME, _PER_ADDRESS = 5, 25, 50


def check_password(store: Store, name: str, password: str, address: str) -> UserRow:
    """The user with this name and password; raises NotSignedIn or TooManyAttempts otherwise.

    An attempt is counted before it is checked, so that many at once do not pass the limit.
    """
    name = normal_name(name)
    with store.write() as session:
        lock(session, "attempts")
        session.execute(delete(AttemptRow).where(AttemptRow.created_at < now() - _WINDOW))
        related = (AttemptRow.name == name) | (AttemptRow.address == address)
        recent = session.scalars(select(AttemptRow).where(related)).all()
        if _limit_is_reached(recent, name, address):
            raise TooManyAttempts(
                f"Too many wrong passwords. Wait {_WINDOW.seconds // 60} minutes and try again."
            )
        session.add(AttemptRow(name=name, address=address))
        user = find_user(session, name)
    if not verify_password(user, password) or user is None:
        raise NotSignedIn("The name or the password is wrong.")
    with store.write() as session:
        session.execute(delete(AttemptRow).filter_by(name=name, address=address))
    return user


def _limit_is_reached(attempts: Sequence[AttemptRow], name: str, address: str) -> bool:
    for_name = [attempt for attempt in attempts if attempt.name == name]
    return (
        sum(attempt.address == address for attempt in for_name) >= _PER_NAME_AND_ADDRESS
        or len(for_name) >= _PER_NAME
        or sum(attempt.address == address for attempt in attempts) >= _PER_ADDRESS
    )


def _digest(secret: str) -> str:
    """A secret is 256 random bits, so it needs no slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(
    session: Session, user_id: str, kind: Kind, label: str = "", life: timedelta | None = None
) -> tuple[CredentialRow, str]:
    """A new credential and its secret, which is not stored. Without `life`, it never expires."""
    session.execute(delete(CredentialRow).where(CredentialRow.expires_at < now()))
    secret = f"gzl_{secrets.token_urlsafe(32)}"
    row = CredentialRow(user_id=user_id, kind=kind, digest=_digest(secret), label=label)
    row.expires_at = now() + life if life else None
    session.add(row)
    session.flush()
    return row, secret


def user_of_secret(session: Session, kind: Kind, secret: str) -> UserRow | None:
    """Whose credential this is; None if it is unknown or expired, or its user is disabled."""
    unexpired = CredentialRow.expires_at.is_(None) | (CredentialRow.expires_at > now())
    query = select(UserRow).join(CredentialRow).filter_by(kind=kind, digest=_digest(secret))
    return session.scalar(query.where(unexpired, ~UserRow.disabled))


def sign_out(session: Session, secret: str) -> None:
    """End the browser session that has this secret."""
    session.execute(delete(CredentialRow).filter_by(kind="browser", digest=_digest(secret)))


def tokens_of(session: Session, user_id: str) -> Sequence[CredentialRow]:
    """A user's API tokens, oldest first."""
    query = select(CredentialRow).filter_by(user_id=user_id, kind="token")
    return session.scalars(query.order_by(CredentialRow.created_at)).all()


def revoke_token(session: Session, user_id: str, token_id: str) -> None:
    """Delete one of the user's API tokens; raises NotFound for any other id."""
    if token_id not in [token.id for token in tokens_of(session, user_id)]:
        raise NotFound(f"You have no token {token_id!r}.")
    session.execute(delete(CredentialRow).filter_by(id=token_id))
