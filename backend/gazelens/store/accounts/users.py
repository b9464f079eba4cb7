"""Accounts and their passwords."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from threading import Semaphore

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from gazelens.errors import Forbidden, GazelensError, NotFound
from gazelens.store.accounts.access import OPERATOR, Access, Role
from gazelens.store.locks import lock
from gazelens.store.schema import AttemptRow, CredentialRow, UserRow, new_id

MIN_PASSWORD, MAX_PASSWORD = 10, 1000
_hasher = PasswordHasher()
_hashing = Semaphore(2)  # each takes 64 MB


def normal_name(name: str) -> str:
    """An account's name as it is stored and compared."""
    return name.strip().lower()


def _encoded(password: str) -> bytes:
    """The same password may arrive composed from one keyboard and decomposed from another."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


def hash_password(password: str) -> str:
    """An Argon2 hash. Raises if the password is too short or too long."""
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise GazelensError(f"A password has {MIN_PASSWORD} to {MAX_PASSWORD:,} characters.")
    with _hashing:
        return _hasher.hash(_encoded(password))


@cache
def _dummy_hash() -> str:
    return hash_password(new_id())


def verify_password(user: UserRow | None, password: str) -> bool:
    """Whether this is an active user's password. It takes as long for a user who does not exist."""
    stored = user.password_hash if user else _dummy_hash()
    try:
        with _hashing:
            _hasher.verify(stored, _encoded(password))
    except (VerificationError, InvalidHashError):
        return False
    return user is not None and not user.disabled


def has_accounts(session: Session) -> bool:
    """Whether any account exists, which makes this a lab's server."""
    return session.scalar(select(UserRow.id).limit(1)) is not None


def user_rows(session: Session) -> Sequence[UserRow]:
    """All accounts, disabled ones too, in the order of their names."""
    return session.scalars(select(UserRow).order_by(UserRow.name)).all()


def user_names(session: Session) -> dict[str, str]:
    """Every account's name, by its id."""
    return dict(session.execute(select(UserRow.id, UserRow.name)).all())


def find_user(session: Session, name: str) -> UserRow | None:
    """The account of this name in any case of letters, or None."""
    return session.scalar(select(UserRow).filter_by(name=normal_name(name)))


def user_row(session: Session, name: str) -> UserRow:
    """The account of this name; raises NotFound if there is none."""
    if (user := find_user(session, name)) is None:
        raise NotFound(f"There is no account {name!r}. `gazelens user list` lists them.")
    return user


def is_account_name(name: str) -> bool:
    """Whether a normalised name is valid for an account."""
    return bool(re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,39}", name))


def check_new_name(session: Session, name: str) -> str:
    """The normalised name. Raises if it is invalid or taken."""
    if not is_account_name(name := normal_name(name)):
        raise GazelensError(
            "An account's name has up to 40 letters from a to z, digits, dots or dashes."
        )
    if find_user(session, name):
        raise GazelensError(f"The account {name} exists. `gazelens user change` changes it.")
    return name


def add_user(session: Session, name: str, role: Role, password_hash: str) -> UserRow:
    """Create an account, with a hash from `hash_password`."""
    lock(session, "accounts")
    user = UserRow(name=check_new_name(session, name), role=role, password_hash=password_hash)
    session.add(user)
    session.flush()
    return user


def set_password(session: Session, user: UserRow, password_hash: str) -> None:
    """Change a password. This signs every browser out, and lifts a block after failed attempts."""
    user.password_hash = password_hash
    session.execute(delete(CredentialRow).filter_by(user_id=user.id, kind="browser"))
    session.execute(delete(AttemptRow).filter_by(name=user.name))


def revoke_all(session: Session, user: UserRow) -> None:
    """Delete a user's API tokens and browser sessions."""
    session.execute(delete(CredentialRow).filter_by(user_id=user.id))


def access_for(user: UserRow) -> Access:
    """The rights of this account's role. It does not check whether the account is disabled."""
    return Access(user.id, user.name, user.role)


def owner_access(session: Session, owner_id: str | None) -> Access:
    """The rights of a job, which are its owner's as of now. Raises Forbidden if the owner may no
    longer run jobs."""
    if owner_id is None:
        return OPERATOR
    user = session.get(UserRow, owner_id)
    if user is None or user.disabled or not access_for(user).may_run_jobs:
        raise Forbidden(
            "The account that launched this job may no longer run jobs. Launch a new one."
        )
    return access_for(user)
