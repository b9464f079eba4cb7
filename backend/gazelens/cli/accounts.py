"""Commands that say who may use a lab's server, and with which models."""

import sys
from datetime import timedelta
from typing import Annotated

import typer

from gazelens.errors import GazelensError
from gazelens.store.accounts import allowed_models, credentials, members, users
from gazelens.store.accounts.access import Role
from gazelens.store.corpora import links
from gazelens.store.corpora.corpus import corpus_rows
from gazelens.store.deletion import consequences
from gazelens.store.schema import CorpusRow
from gazelens.ui.terminal import open_store, print_table
from gazelens.wording import count

user = typer.Typer(help="Make and change the accounts of a lab's server.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="The account's name.")]


def _read_and_hash_password() -> str:
    """Never an option, which would show in the list of processes."""
    if sys.stdin.isatty():
        password: str = typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    elif not (password := sys.stdin.readline().rstrip("\r\n")):
        raise GazelensError("Run this in a terminal, or give the password on standard input.")
    return users.hash_password(password)


@user.command()
def add(
    name: Name, role: Annotated[Role, typer.Option(help="What they may do.")] = "member"
) -> None:
    """Make an account. Its password is asked for, or read from standard input."""
    store = open_store()
    with store.read() as session:
        users.check_new_name(session, name)
        is_first = not users.has_accounts(session)
        ownerless = [row for row in corpus_rows(session) if not row.owner_id and not row.shared]
    hashed = _read_and_hash_password()
    with store.write() as session:
        print(f"Made the {role} {users.add_user(session, name, role, hashed).name}.")
    if is_first:
        print("From now on, this Gazelens requires sign-in at every address.")
    if is_first and ownerless:
        print(
            f"Only admins see what has no owner: {count(len(ownerless), 'corpus', 'corpora')}. "
            "`gazelens corpus access` gives a corpus away or shares it."
        )


@user.command("list")
def list_users() -> None:
    """List the accounts."""
    with open_store().read() as session:
        rows = [
            {"name": row.name, "role": row.role, "state": "disabled" if row.disabled else "active"}
            for row in users.user_rows(session)
        ]
    if rows:
        print_table(rows)
    else:
        print("No accounts yet.")


@user.command()
def change(
    name: Name,
    role: Annotated[Role | None, typer.Option(help="What they may do.")] = None,
    password: Annotated[
        bool, typer.Option("--password", help="Ask for a new one, and revoke its tokens.")
    ] = False,
    disabled: Annotated[
        bool | None,
        typer.Option(
            "--disable/--enable",
            help="Disabling revokes its tokens, cancels its jobs and pauses its links.",
        ),
    ] = None,
) -> None:
    """Change an account's role or password, or disable it."""
    if role is None and disabled is None and not password:
        raise GazelensError("Give --role, --password, --disable or --enable.")
    store = open_store()
    with store.read() as session:
        row = users.user_row(session, name)
        members.require_an_admin_left(session, row, role, disabled)
        warnings = members.consequences_of_disabling(session, row) if disabled else []
    if warnings:
        print("\n".join(warnings))
        if sys.stdin.isatty():
            typer.confirm(f"Disable {row.name}?", abort=True)
    hashed = _read_and_hash_password() if password else None
    with store.write() as session:
        row = users.user_row(session, name)
        members.change_standing(session, row, role, disabled)
        if hashed:
            users.set_password(session, row, hashed)
            users.revoke_all(session, row)  # whoever knew the old one could have made a token
    standing = f"disabled {row.role}" if row.disabled else row.role
    print(f"Changed the {standing} {row.name}.")


@user.command()
def owns(name: Name) -> None:
    """List an account's corpora, trained models and recording links."""
    with open_store().read() as session:
        row = users.user_row(session, name)
        holdings = members.holdings_of(session, row)
    print(f"{row.name} has {holdings}.")
    rows = [{"what": "corpus", "name": corpus.name} for corpus in holdings.corpora]
    rows += [{"what": "model", "name": model} for model in holdings.models]
    rows += [{"what": "link", "name": link.id} for link in holdings.links]
    if rows:
        print_table(rows)


@user.command()
def hand_over(
    name: Name, to: Annotated[str, typer.Option(help="The account that takes it.")]
) -> None:
    """Give an account's corpora, trained models and recording links to another."""
    with open_store().write() as session:
        heir = users.user_row(session, to)
        holdings = members.hand_over(session, users.user_row(session, name), heir)
    print(f"{heir.name} now has {holdings}.")


@user.command()
def token(
    name: Name,
    label: Annotated[str, typer.Option(help="What it is for.")] = "Made by command",
    days: Annotated[int | None, typer.Option(min=1, max=3650, help="When it expires.")] = None,
) -> None:
    """Print a new API token that acts as this account."""
    with open_store().write() as session:
        row = users.user_row(session, name)
        if row.disabled:
            raise GazelensError(f"{row.name} is disabled. Enable the account first.")
        lifetime = timedelta(days=days) if days else None
        _, secret = credentials.issue(session, row.id, "token", label, lifetime)
    print(secret)


def list_links(
    revoke: Annotated[
        str | None, typer.Option(metavar="ID", help="Close this link for good.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """List everybody's recording links, or revoke one."""
    store = open_store()
    if revoke is not None:
        with store.read() as session:
            corpus = session.get_one(CorpusRow, links.link_row(session, revoke).corpus_id)
            preview = consequences.of_link(session, corpus.name, revoke)
        print("\n".join(preview.consequences))
        if not yes:
            typer.confirm(preview.question, abort=True)
        with store.write() as session:
            links.link_row(session, revoke).revoked = True
    with store.read() as session:
        rows = links.all_links(session)
    if rows:
        print_table(rows)
    else:
        print("No recording links yet.")


def allow_models(
    patterns: Annotated[
        list[str] | None, typer.Argument(help="Model names; * stands for anything.")
    ] = None,
    anything: Annotated[bool, typer.Option("--any", help="Lift the restriction.")] = False,
) -> None:
    """Replace the list of models that may load. With no argument, show it."""
    if patterns and anything:
        raise GazelensError("Give patterns or --any, not both.")
    with open_store().write() as session:
        if patterns or anything:
            allowed_models.allow_models(session, patterns or [])
        allowed = allowed_models.allowed_models(session)
    print(f"Only these models load: {', '.join(allowed)}" if allowed else "Any model may load.")
