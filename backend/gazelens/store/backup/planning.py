"""Decide what becomes of each staged corpus. Questions are asked before anything is locked."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from gazelens.store.backup import contents
from gazelens.store.backup.archive import Refused
from gazelens.store.backup.contents import TABLES
from gazelens.store.backup.identity import data_digest, derived_id, give_new_ids, make_copy
from gazelens.store.backup.staging import Staged
from gazelens.store.database import Store
from gazelens.wording import first_few

_FINISHED_ELSEWHERE = "finished elsewhere"


@dataclass(frozen=True)
class Choices:
    """What the user has decided about a restore, and how to ask them for more."""

    check_name: Callable[[str], str]  # raises ValueError
    renames: Mapping[str, str] = field(default_factory=dict)
    skips: Collection[str] = ()
    owner: str | None = None
    accounts: bool = False  # even if the installation has some
    # Given a corpus's name and its problem, returns another name, or None to skip it.
    ask: Callable[[str, str], str | None] | None = None
    users: Mapping[str, str] = field(default_factory=dict)  # a name here by its name in the backup
    # Given a name that an account has both here and in the backup, returns that person's name here.
    ask_who: Callable[[str], str] | None = None


@dataclass(frozen=True)
class State:
    """A corpus as one database has it. While this stays equal, so does its data."""

    id: str
    name: str
    revision: int
    created_at: datetime


@dataclass(frozen=True)
class Arrival:
    """A corpus that is restored, under this id and name."""

    id: str
    archived: State
    name: str
    present: State | None = None  # set if the same data is here, so that only its work arrives


class _Lookup(NamedTuple):
    """Whether the installation has a staged corpus already."""

    corpus_id: str
    digest: str | None  # of its data, if that id is taken
    is_same_data: bool


def states(connection: Connection) -> dict[str, State]:
    """Every corpus of a database, by id and oldest first."""
    corpora = TABLES["corpora"]
    query = select(*corpora.c["id", "name", "revision", "created_at"])
    return {row.id: State(*row) for row in connection.execute(query.order_by("created_at"))}


def plan(
    staged: Staged, store: Store, choices: Choices, say: Callable[[str], None]
) -> tuple[list[Arrival], list[str]]:
    """The corpora that arrive, and the names of those that are skipped."""
    archived = list(states(staged.connection).values())
    _check_answers([corpus.name for corpus in archived], choices)
    wanted = [corpus for corpus in archived if corpus.name not in choices.skips]
    with store.read() as session:
        here = states(session.connection())
        say("Comparing with what is here")
        lookups = [_look_for(staged, session.connection(), here, corpus) for corpus in wanted]
    taken = {corpus.name for corpus in here.values()}
    arrivals = []
    for corpus, (corpus_id, digest, is_same_data) in zip(wanted, lookups, strict=True):
        if is_same_data:
            arrivals.append(Arrival(corpus_id, corpus, here[corpus_id].name, here[corpus_id]))
            continue
        later_names = {
            choices.renames.get(other.name, other.name)
            for other in wanted[wanted.index(corpus) + 1 :]
        }
        if name := _choose_name(corpus.name, here.get(corpus_id), taken, later_names, choices):
            if digest:
                say(f"Making a copy of {corpus.name}")
                make_copy(staged, corpus_id, digest)
                corpus_id = derived_id(corpus_id, digest)
            taken.add(name)
            arrivals.append(Arrival(corpus_id, corpus, name))
    with store.read() as session:
        _keep_finished_work(staged, session.connection())
    arriving = {arrival.archived for arrival in arrivals}
    return arrivals, [corpus.name for corpus in archived if corpus not in arriving]


def _check_answers(names: list[str], choices: Choices) -> None:
    for name in (*choices.renames, *choices.skips):
        if name not in names:
            archived_names = first_few(names, 20) or "none"
            raise Refused(
                f"it holds no corpus {name!r}. Choose from those it holds: {archived_names}."
            )
        if name in choices.renames and name in choices.skips:
            raise Refused(f"{name} cannot be both renamed and skipped. Choose one.")


def _look_for(
    staged: Staged, target: Connection, here: Mapping[str, State], corpus: State
) -> _Lookup:
    """If an earlier restore made a copy of this very data, the staged corpus becomes that copy."""
    corpus_id = corpus.id
    while corpus_id in here:
        digest = data_digest(staged.connection, corpus_id)
        if derived_id(corpus_id, digest) not in here:
            return _Lookup(corpus_id, digest, digest == data_digest(target, corpus_id))
        make_copy(staged, corpus_id, digest)
        corpus_id = derived_id(corpus_id, digest)
    return _Lookup(corpus_id, None, False)


def _choose_name(
    old: str, diverged: State | None, taken: Collection[str], later: set[str], choices: Choices
) -> str | None:
    """A free name for an arriving corpus, or None if the user skips it. `later` holds the names of
    those that arrive after it."""

    def problem_with(name: str) -> str | None:
        try:
            if choices.check_name(name) != name:
                return f"the name {name!r} has a space at one end"
        except ValueError as error:
            return f"{name!r} is no name for a corpus. {error}"
        if name in taken or (name != old and name in later):
            return f"another corpus is named {name}"
        return None

    name: str | None = choices.renames.get(old, old)
    problem = problem_with(choices.renames.get(old, old))
    if diverged and old not in choices.renames:
        known = "" if diverged.name == old else f" as {diverged.name}"
        problem = (
            f"{old} is here already{known}, but the two have diverged: their data differs, so the "
            "backup's can only be added as a copy"
        )
    while problem:
        if choices.ask is None:
            shown = f'"{old}"' if not old.replace("-", "").isalnum() else old
            raise Refused(
                f"{problem}. Give --rename {shown}=NEW with a free name, or --skip {shown}."
            )
        name = choices.ask(old, problem)
        problem = problem_with(name) if name else None
    return name


def _keep_finished_work(staged: Staged, target: Connection) -> None:
    """Give new ids to finished jobs whose unfinished copy came with an earlier backup, so that they
    arrive too."""
    jobs = TABLES["jobs"]
    done = select(jobs.c.id).where(jobs.c.status == "done")
    here = contents.ids_in(target, "jobs")
    unfinished = here - set(target.scalars(done))
    clashing = {
        job_id
        for job_id in staged.connection.scalars(done)
        if job_id in unfinished or derived_id(job_id, _FINISHED_ELSEWHERE) in here
    } - contents.ids_in(staged.connection, "imports")  # whose id is part of the data
    if clashing:
        give_new_ids(staged, clashing, _FINISHED_ELSEWHERE)
