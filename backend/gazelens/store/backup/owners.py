"""Accounts that arrive, and whose the arriving corpora, jobs and mappings become."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from gazelens.store.backup.archive import Refused
from gazelens.store.backup.contents import TABLES, among, ids_in, stream
from gazelens.store.backup.rows import insert_all
from gazelens.store.schema import Json
from gazelens.wording import count, some

_USERS, _TOKENS, _ALLOWED = (TABLES[name] for name in ("users", "credentials", "allowed_models"))


@dataclass(frozen=True)
class Owners:
    known: set[str]  # the ids of all accounts, with those that arrived
    chosen: str | None
    had_accounts: bool

    def of(self, owner_id: str | None) -> str | None:
        return self.chosen or (owner_id if owner_id in self.known else None)

    def corpus(self, row: Json) -> Json:
        """What was shared with one lab is not thereby shared with another."""
        owner_id = self.of(row["owner_id"])
        if row["owner_id"] and owner_id is None and self.had_accounts:
            raise Refused(
                f"the owner of {row['name']} has no account here, so the admins would see it. "
                "--accounts brings the backup's accounts whose names are free; --owner USER gives "
                "what arrives to one that is here; --skip NAME leaves a corpus for later."
            )
        private = self.chosen or (self.had_accounts and owner_id is None)
        return {**row, "owner_id": owner_id, "shared": row["shared"] and not private}


def find_owner(name: str, *databases: Connection) -> str:
    for connection in databases:
        found: str | None = connection.scalar(select(_USERS.c.id).filter_by(name=name.lower()))
        if found:
            return found
    names = sorted(ids_in(databases[0], "users", "name"))
    cure = f"Choose from: {some(names, 20)}." if names else "Create it, or leave out --owner."
    raise Refused(f"there is no account {name!r} here. {cure}")


def add_accounts(source: Connection, target: Connection, asked: bool) -> list[str]:
    """Returns what to tell the user. An account that is here gains nothing, not even a token."""
    ids, names = ids_in(target, "users"), ids_in(target, "users", "name")
    users = [row for row in stream(source, select(_USERS)) if row["id"] not in ids]
    allowed = ids_in(target, "allowed_models", "pattern")
    patterns = sorted(ids_in(source, "allowed_models", "pattern") - allowed)
    notes, held_back = [], []
    if ids and not asked:
        held_back = [count(len(users), "account")] * bool(users)
        users = []
    if (ids or allowed) and not asked:
        held_back += [count(len(patterns), "allowed model")] * bool(patterns)
        patterns = []
    if held_back:
        notes.append(f"Left out {' and '.join(held_back)}; --accounts adds them.")
    if namesakes := [row["name"] for row in users if row["name"] in names]:
        notes.append(f"Left out accounts whose names are taken here: {some(namesakes)}.")
    if users := [row for row in users if row["name"] not in names]:
        insert_all(target, _USERS, users)
        theirs = select(_TOKENS).where(among(_TOKENS.c.user_id, [row["id"] for row in users]))
        tokens = insert_all(target, _TOKENS, stream(source, theirs))
        notes.append(
            f"Added {count(len(users), 'account')} ({some([row['name'] for row in users])}) with "
            f"{count(tokens, 'API token')}."
        )
    if patterns:
        insert_all(target, _ALLOWED, [{"pattern": pattern} for pattern in patterns])
        notes.append(f"Added to the allowed models: {some(patterns)}.")
    return notes


def add_mappings(source: Connection, target: Connection, owners: Owners) -> int:
    mappings = TABLES["mappings"]
    here = {tuple(key) for key in target.execute(select(*mappings.c["owner_id", "signature"]))}
    new: dict[tuple[str, str], Json] = {}
    for row in stream(source, select(mappings).order_by(mappings.c.owner_id)):
        owner_id = owners.of(row["owner_id"]) or ""
        if (key := (owner_id, row["signature"])) not in here:
            new.setdefault(key, {**row, "owner_id": owner_id})
    return insert_all(target, mappings, new.values())
