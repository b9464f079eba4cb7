"""Accounts that arrive, and whose the arriving corpora, jobs and mappings become."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from gazelens.store.accounts.users import is_account_name, normal_name
from gazelens.store.backup.archive import Refused
from gazelens.store.backup.contents import TABLES, among, ids_in, of_corpora, stream
from gazelens.store.backup.planning import Arrival, Choices
from gazelens.store.backup.rows import insert_all
from gazelens.store.packing import ColumnValues
from gazelens.wording import count, first_few

_USERS, _TOKENS, _ALLOWED = (TABLES[name] for name in ("users", "credentials", "allowed_models"))


@dataclass(frozen=True)
class AccountPlan:
    """What becomes of the archive's accounts, by their ids there."""

    arrive: bool  # whether those that are not here are added
    same: Mapping[str, str]  # the id of the account here that gets what they own
    renamed: Mapping[str, str]  # the name under which they are added


@dataclass(frozen=True)
class Owners:
    """Decides who owns each arriving row."""

    known: set[str]  # the ids of all accounts, with those that arrived
    chosen: str | None  # the id of the account that --owner gives everything to
    had_accounts: bool
    same: Mapping[str, str]

    def of(self, owner_id: str | None) -> str | None:
        """The owner's id here for an owner's id in the archive; None if there is no such
        account."""
        owner_id = self.same.get(owner_id or "", owner_id)
        return self.chosen or (owner_id if owner_id in self.known else None)

    def corpus(self, row: ColumnValues) -> ColumnValues:
        """A corpus's row with its owner here. What was shared with one lab is not thereby shared
        with another."""
        owner_id = self.of(row["owner_id"])
        if row["owner_id"] and owner_id is None and self.had_accounts:
            raise Refused(
                f"the owner of {row['name']} has no account here, so the admins would see it. "
                "--accounts brings the backup's accounts, each with what it owns; --user OLD=NEW "
                "gives what one of them owns to an account here; --skip NAME leaves a corpus out."
            )
        private = self.chosen or (self.had_accounts and owner_id is None)
        return {**row, "owner_id": owner_id, "shared": row["shared"] and not private}


def match_accounts(
    source: Connection, target: Connection, arrivals: Sequence[Arrival], choices: Choices
) -> AccountPlan:
    """Decide which of the archive's accounts are accounts here, and which are added.

    Equal names need not be one person, and who gets private gaze is never guessed.
    """
    here = {row["name"]: row["id"] for row in stream(target, select(_USERS))}
    archived = {row["name"]: row["id"] for row in stream(source, select(_USERS))}
    new = {name: user_id for name, user_id in archived.items() if user_id not in here.values()}
    answers = {old.lower(): name for old, name in choices.users.items()}
    if unknown := sorted(answers.keys() - archived.keys()):
        archived_names = first_few(sorted(archived), 20) or "none"
        raise Refused(f"it holds no account {unknown[0]!r}. Those that it holds: {archived_names}.")
    new_corpora = [arrival.id for arrival in arrivals if not arrival.present]
    owners = {row["owner_id"] for row in stream(source, of_corpora("corpora", new_corpora))}
    if choices.owner is not None:
        _require_one_owner(sorted(name for name in archived if archived[name] in owners))
    arrive = choices.accounts or not here or (choices.owner is None and _is_unused(target))
    present = ids_in(target, "jobs")
    jobs = stream(source, select(*TABLES["jobs"].c["id", "owner_id"]))
    owners |= {row["owner_id"] for row in jobs if row["id"] not in present}
    namesakes = [name for name in sorted(new) if name in here and new[name] in owners]
    if arrive and choices.owner is None:
        answers |= _ask_about([name for name in namesakes if name not in answers], choices)
    same: dict[str, str] = {}
    renamed: dict[str, str] = {}
    for old, answer in answers.items():
        name = normal_name(answer)
        if name in here:
            same[archived[old]] = here[name]
        elif not is_account_name(name) or name in archived or name in renamed.values():
            raise Refused(f"{answer!r} is neither an account here nor a free name for one.")
        else:
            renamed[archived[old]] = name
    return AccountPlan(arrive, same, renamed)


def _is_unused(target: Connection) -> bool:
    """It has no corpus but the demo's, so the backup's accounts get to see nothing new."""
    corpora = TABLES["corpora"]
    used = select(corpora.c.id).where(corpora.c.owner_id.is_not(None) | ~corpora.c.shared)
    return target.scalar(used.limit(1)) is None


def _require_one_owner(names: Sequence[str]) -> None:
    if len(names) > 1:
        raise Refused(
            f"--owner would give one account the corpora of {first_few(names)}. Leave it out: "
            "--accounts brings each owner's account, and --user OLD=NEW gives what one of them "
            "owns to an account here."
        )


def _ask_about(namesakes: Sequence[str], choices: Choices) -> dict[str, str]:
    if choices.ask_who:
        return {name: choices.ask_who(name) for name in namesakes}
    if namesakes:
        options = " ".join(f"--user {name}={name}" for name in namesakes)
        raise Refused(
            f"both it and this installation have an account named {first_few(namesakes)}. "
            f"For the same "
            f"person, give {options}. For someone else, give a free name after the =."
        )
    return {}


def find_owner(name: str, *databases: Connection) -> str:
    """The id of the account of this name, from the first database that has one."""
    for connection in databases:
        user_id: str | None = connection.scalar(select(_USERS.c.id).filter_by(name=name.lower()))
        if user_id:
            return user_id
    names = sorted(ids_in(databases[0], "users", "name"))
    advice = (
        f"Choose from: {first_few(names, 20)}." if names else "Create it, or leave out --owner."
    )
    raise Refused(f"there is no account {name!r} here. {advice}")


def add_accounts(
    source: Connection, target: Connection, plan: AccountPlan, asked: bool
) -> list[str]:
    """Add accounts with their API tokens, and the allowed models. `asked` is --accounts.

    Returns sentences for the user. An account that is here gains nothing, not even a token.
    """
    ids, names = ids_in(target, "users"), ids_in(target, "users", "name")
    users = [
        {**row, "name": plan.renamed.get(row["id"], row["name"])}
        for row in stream(source, select(_USERS))
        if row["id"] not in ids and row["id"] not in plan.same
    ]
    allowed = ids_in(target, "allowed_models", "pattern")
    patterns = sorted(ids_in(source, "allowed_models", "pattern") - allowed)
    notes, held_back = [], []
    if not plan.arrive:
        if left_out := [row for row in users if row["id"] not in plan.renamed]:
            held_back.append(count(len(left_out), "account"))
        users = [row for row in users if row["id"] in plan.renamed]
    if patterns and (not plan.arrive or (allowed and not asked)):
        held_back.append(count(len(patterns), "allowed model"))
        patterns = []
    if held_back:
        notes.append(f"Left out {' and '.join(held_back)}; --accounts adds them.")
    if namesakes := [row["name"] for row in users if row["name"] in names]:
        notes.append(f"Left out accounts whose names are taken here: {first_few(namesakes)}.")
    if users := [row for row in users if row["name"] not in names]:
        insert_all(target, _USERS, users)
        token_query = select(_TOKENS).where(among(_TOKENS.c.user_id, [row["id"] for row in users]))
        tokens = insert_all(target, _TOKENS, stream(source, token_query))
        notes.append(
            f"Added {count(len(users), 'account')} "
            f"({first_few([row['name'] for row in users])}) with "
            f"{count(tokens, 'API token')}."
        )
    if patterns:
        insert_all(target, _ALLOWED, [{"pattern": pattern} for pattern in patterns])
        notes.append(f"Added to the allowed models: {first_few(patterns)}.")
    return notes


def add_mappings(source: Connection, target: Connection, owners: Owners) -> int:
    """Add the remembered column mappings that their owners lack here. Returns how many."""
    mappings = TABLES["mappings"]
    here = {tuple(key) for key in target.execute(select(*mappings.c["owner_id", "signature"]))}
    new: dict[tuple[str, str], ColumnValues] = {}
    for row in stream(source, select(mappings).order_by(mappings.c.owner_id)):
        owner_id = owners.of(row["owner_id"]) or ""
        if (key := (owner_id, row["signature"])) not in here:
            new.setdefault(key, {**row, "owner_id": owner_id})
    return insert_all(target, mappings, new.values())
