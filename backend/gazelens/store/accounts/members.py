"""Change an account's role or disable it, and hand over what someone leaves behind."""

from dataclasses import dataclass

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from gazelens.errors import Forbidden, GazelensError
from gazelens.store.accounts.access import Role, access_of
from gazelens.store.accounts.sharing import set_sharing
from gazelens.store.accounts.users import access_for, revoke_all
from gazelens.store.corpora import links
from gazelens.store.jobs.queue import ACTIVE, IS_PART, cancel_all
from gazelens.store.locks import lock, lock_corpus
from gazelens.store.runs import trained_models
from gazelens.store.schema import CorpusRow, CredentialRow, JobRow, LinkRow, UserRow
from gazelens.wording import count, first_few


@dataclass(frozen=True)
class Holdings:
    """What an account owns. It is false if that is nothing, and prints as a phrase."""

    corpora: list[CorpusRow]
    models: list[str]
    links: list[LinkRow]  # that are not revoked

    def __bool__(self) -> bool:
        return bool(self.corpora or self.models or self.links)

    def __str__(self) -> str:
        corpora = count(len(self.corpora), "corpus", "corpora")
        if self.corpora:
            corpora += f" ({first_few([row.name for row in self.corpora], 20)})"
        models = count(len(self.models), "trained model")
        return f"{corpora}, {models} and {count(len(self.links), 'recording link')}"


def holdings_of(session: Session, user: UserRow) -> Holdings:
    """What a user owns. An admin learns the names of private corpora only once their owner is
    disabled."""
    if not user.disabled and not access_of(session).is_operator:
        raise Forbidden(f"The account {user.name} is active, so what it owns is its own affair.")
    corpora = select(CorpusRow).filter_by(owner_id=user.id).order_by(CorpusRow.name)
    notes = trained_models.all_notes(session.info["settings"])
    unrevoked = select(LinkRow).where(~LinkRow.revoked, links.depends_on(user.id))
    return Holdings(
        list(session.scalars(corpora)),
        [name for name, note in notes.items() if trained_models.owner_of(session, note) == user.id],
        list(session.scalars(unrevoked)),
    )


def require_an_admin_left(
    session: Session, user: UserRow, role: Role | None, disabled: bool | None
) -> None:
    """Raise if this change, as in `change_standing`, would leave no active admin."""
    if user.role != "admin" or user.disabled or (role in (None, "admin") and not disabled):
        return
    others = select(UserRow.id).filter_by(role="admin", disabled=False).where(UserRow.id != user.id)
    if session.scalar(others.limit(1)) is None:
        raise GazelensError(
            f"{user.name} is the last admin. Make another first, with `gazelens user change NAME "
            "--role admin` or `gazelens user add NAME --role admin`."
        )


def change_standing(
    session: Session, user: UserRow, role: Role | None, disabled: bool | None
) -> None:
    """Set a user's role, and whether they are disabled; None leaves either as it is.

    Disabling revokes their credentials and cancels their jobs. Links that they could no longer make
    are paused.
    """
    lock(session, "accounts")  # or the last two admins could be disabled at the same time
    session.refresh(user)
    require_an_admin_left(session, user, role, disabled)
    user.role = role or user.role
    if disabled is not None:
        user.disabled = disabled
    if user.disabled:
        revoke_all(session, user)
        cancel_all(session, JobRow.owner_id == user.id)
    if user.disabled or not access_for(user).may_run_jobs:
        links.pause(session, links.depends_on(user.id))
    links.pause_unmanaged(session)


def consequences_of_disabling(session: Session, user: UserRow) -> list[str]:
    """Sentences that tell an admin what disabling this user does."""
    tokens = select(func.count(CredentialRow.id)).filter_by(user_id=user.id, kind="token")
    jobs = select(func.count(JobRow.id)).filter_by(owner_id=user.id)
    active = session.scalar(jobs.where(~IS_PART, JobRow.status.in_(ACTIVE))) or 0
    holdings = holdings_of(session, user)
    collecting = sum(link.is_open for link in holdings.links)
    lines = [
        f"Disabling {user.name} signs them out, revokes "
        f"{count(session.scalar(tokens) or 0, 'token')}, cancels {count(active, 'job')} and pauses "
        f"{count(collecting, 'recording link')}."
    ]
    if holdings:
        lines.append(
            f"They keep {holdings}. `gazelens user hand-over {user.name} --to NAME` or the Admin "
            "page gives those to someone else."
        )
    return lines


def hand_over(session: Session, user: UserRow, heir: UserRow) -> Holdings:
    """Give all that `user` owns to `heir`, and return it. Private corpora stay private, and links
    stay paused until the heir reopens them."""
    if heir.id == user.id or heir.disabled or not access_for(heir).may_run_jobs:
        raise GazelensError(f"{heir.name} cannot take it. Choose another active member or admin.")
    holdings = holdings_of(session, user)
    for corpus in holdings.corpora:
        lock_corpus(session, corpus.name)
    for corpus in holdings.corpora:
        set_sharing(session, corpus, corpus.shared, heir.id)
    for name in holdings.models:
        trained_models.set_owner(session, name, heir.id)
    unrevoked = update(LinkRow).filter_by(owner_id=user.id, revoked=False)
    session.execute(unrevoked.values(owner_id=heir.id, paused=True))
    return holdings
