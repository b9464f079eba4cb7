"""Add staged rows to the installation in one transaction. It only ever inserts."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from graphlib import TopologicalSorter

from sqlalchemy import Connection
from sqlalchemy.orm import Session

from gazelens.store.backup import contents, jobs
from gazelens.store.backup.archive import Refused
from gazelens.store.backup.contents import TABLES, ids_in, of_corpora, of_jobs, stream
from gazelens.store.backup.owners import AccountPlan, Owners, add_accounts, add_mappings, find_owner
from gazelens.store.backup.planning import Arrival, Choices, states
from gazelens.store.backup.rows import insert_all
from gazelens.store.corpora.annotations import mark_retagged
from gazelens.store.corpora.links import new_secret
from gazelens.store.jobs.queue import ACTIVE
from gazelens.store.locks import lock_corpus, lock_queue
from gazelens.store.packing import ColumnValues
from gazelens.store.schema import now
from gazelens.wording import count, first_few


class Merge:
    """Copies the planned corpora and their jobs from the staged database into a writing session."""

    def __init__(
        self,
        source: Connection,
        session: Session,
        arrivals: Sequence[Arrival],
        say: Callable[[str], None],
    ) -> None:
        self.source, self.session, self.target = source, session, session.connection()
        self.arrivals, self.say = {arrival.id: arrival for arrival in arrivals}, say
        self.added: dict[str, Counter[str]] = {arrival.id: Counter() for arrival in arrivals}

    def run(self, choices: Choices, accounts: AccountPlan) -> list[str]:
        """Add everything. Returns sentences that tell the user what was added."""
        for name in sorted(arrival.name for arrival in self.arrivals.values()):
            lock_corpus(self.session, name)
        was_empty = self._check_plan_holds()
        had_accounts = bool(ids_in(self.target, "users"))
        notes = add_accounts(self.source, self.target, accounts, choices.accounts)
        chosen = None if choices.owner is None else find_owner(choices.owner, self.target)
        owners = Owners(ids_in(self.target, "users"), chosen, had_accounts, accounts.same)
        ownerless = self._add_corpora(owners)
        # Not sooner: the queue would stand still for as long as the trials take.
        lock_queue(self.session)
        self._add_tags()
        cancelled = self._add_jobs(owners, was_empty)
        self._add_origins()
        if paused := self._add_links(owners):
            notes.append(
                f"Added {count(paused, 'recording link')}, paused: one may have been revoked since "
                'the backup. Reopen them on their corpus\'s page "Record in the browser".'
            )
        if mappings := add_mappings(self.source, self.target, owners):
            notes.append(f"Added {count(mappings, 'remembered mapping')}.")
        if cancelled:
            notes.append(
                f"Cancelled {count(cancelled, 'unfinished job')}; Retry goes on from there."
            )
        if ownerless and had_accounts:
            notes.append(
                f"Only admins see {first_few(ownerless)}, for lack of an owner here. To "
                f"give a corpus "
                "to someone, use `gazelens corpus access NAME --owner USER`."
            )
        if chosen and (others := self._owned_by_others(chosen)):
            notes.append(f"--owner does not change who owns what was here: {first_few(others)}.")
        return [*map(self._describe, self.arrivals.values()), *notes]

    def _check_plan_holds(self) -> bool:
        """Raise if a corpus has changed since the planning. Returns whether the installation has no
        corpus."""
        here = states(self.target)
        names = {corpus.name for corpus in here.values()}
        for arrival in self.arrivals.values():
            if here.get(arrival.id) != arrival.present or (
                arrival.present is None and arrival.name in names
            ):
                raise Refused(f"{arrival.name} was made or changed meanwhile. Restore it again.")
        return not here

    def _add_corpora(self, owners: Owners) -> list[str]:
        """Returns the names of those without an owner."""
        ownerless, moment = [], now()
        for number, arrival in enumerate(self.arrivals.values()):
            if arrival.present:
                continue
            (row,) = stream(self.source, of_corpora("corpora", [arrival.id]))
            # The time of arrival tells it from a deleted corpus with the same id and revision.
            arrived = moment + timedelta(microseconds=number)
            row = {**owners.corpus(row), "name": arrival.name, "created_at": arrived}
            insert_all(self.target, TABLES["corpora"], [row])
            if row["owner_id"] is None:
                ownerless.append(arrival.name)
            for name in contents.DATA:
                self.say(f"Storing the {name} of {arrival.name}")
                rows = stream(self.source, of_corpora(name, [arrival.id]))
                self.added[arrival.id][name] = insert_all(self.target, TABLES[name], rows)
        return ownerless

    def _owned_by_others(self, owner_id: str) -> list[str]:
        rows = stream(self.target, of_corpora("corpora", self.arrivals))
        return [row["name"] for row in rows if row["owner_id"] != owner_id]

    def _add_tags(self) -> None:
        table = TABLES["annotations"]
        for corpus_id in self.arrivals:
            query = of_corpora("annotations", [corpus_id])
            keys = query.with_only_columns(*table.primary_key, maintain_column_froms=True)
            here = {tuple(key) for key in self.target.execute(keys)}
            texts = {key[0] for key in self.source.execute(keys) if tuple(key) not in here}
            rows = stream(self.source, query)
            new = (row for row in rows if (row["text_id"], row["layer"]) not in here)
            insert_all(self.target, table, new)
            self.added[corpus_id]["annotations"] = len(texts)
            if texts:
                with Session(self.target) as session:  # it joins the restore's transaction
                    mark_retagged(session, corpus_id)

    def _add_origins(self) -> None:
        query = of_corpora("job_origins", self.arrivals)
        here = {(row["job_id"], row["corpus_id"]) for row in stream(self.target, query)}
        rows = stream(self.source, query)
        new = (row for row in rows if (row["job_id"], row["corpus_id"]) not in here)
        insert_all(self.target, TABLES["job_origins"], new)

    def _add_links(self, owners: Owners) -> int:
        """Returns how many wait to be reopened. One that is here stays as it is."""
        ids, secrets = (ids_in(self.target, "links", column) for column in ("id", "secret"))
        new = []
        for row in stream(self.source, of_corpora("links", self.arrivals)):
            if row["id"] not in ids:
                secret = new_secret() if row["secret"] in secrets else row["secret"]  # of a copy
                owner_id = owners.of(row["owner_id"])
                new.append({**row, "secret": secret, "owner_id": owner_id, "paused": True})
        insert_all(self.target, TABLES["links"], new)
        return sum(not row["revoked"] for row in new)

    def _new_jobs(self, was_empty: bool) -> dict[str, set[str]]:
        """The jobs to add, with the ids of their corpora. A job without a corpus, such as a failed
        import, comes only into an empty installation: elsewhere, the name that it gives could be
        another corpus's."""
        elsewhere = contents.corpora_of_jobs(self.target, by_name=False)
        here = set().union(*(ids_in(self.target, name) for name in ("jobs", "results", "runs")))
        parts, new = contents.part_ids(self.source), {}
        for job_id, corpora in contents.corpora_of_jobs(self.source).items():
            arrives = corpora <= self.arrivals.keys() if corpora else was_empty
            if job_id in parts or not arrives:
                continue
            if elsewhere.get(job_id, set()) - corpora:
                raise Refused(
                    f"the id {job_id} of one of its jobs is used here for another corpus. Leave "
                    "its corpus out with --skip NAME."
                )
            if job_id not in here:
                new[job_id] = corpora
        return new

    def _add_jobs(self, owners: Owners, was_empty: bool) -> int:
        """Returns how many jobs were queued or running."""
        self.say("Storing runs and results")
        new_jobs = self._new_jobs(was_empty)
        names = {arrival.archived.name: arrival.name for arrival in self.arrivals.values()}
        archived = {row["id"]: row for row in stream(self.source, of_jobs("jobs", new_jobs))}
        for name in contents.IN_JOB:
            if name == "jobs":
                rows = _jobs(archived, names, owners)
            else:
                rows = stream(self.source, of_jobs(name, new_jobs))
            insert_all(self.target, TABLES[name], (self._adapted(name, row, names) for row in rows))
        for name in ("jobs", "runs", "results"):
            for job_id in ids_in(self.source, name) & new_jobs.keys():
                for corpus_id in new_jobs[job_id]:
                    self.added[corpus_id][name] += 1
        return sum(row["status"] in ACTIVE for row in archived.values())

    def _adapted(self, table: str, row: ColumnValues, names: Mapping[str, str]) -> ColumnValues:
        """A row with this installation's names and revisions. Equal data can have two revision
        numbers: what was current stays so, and nothing else becomes so."""
        if table == "results":
            return jobs.adapted(row, names)
        column = {"runs": "corpus_revision", "result_inputs": "revision"}.get(table)
        if column is None:
            return row
        arrival = self.arrivals[row["corpus_id"]]
        if arrival.present is None:
            return row
        if row[column] == arrival.archived.revision:
            row[column] = arrival.present.revision
        elif table == "result_inputs":  # compared with the corpus's, so it must stay below that
            row[column] = min(row[column], arrival.present.revision - 1)
        else:  # a run's is compared with the items'
            row[column] = min(row[column], arrival.present.revision)
        return row

    def _describe(self, arrival: Arrival) -> str:
        added, old = self.added[arrival.id], arrival.archived.name
        named = old if old == arrival.name else f"{old} as {arrival.name}"
        if arrival.present is None:
            sizes = (count(added[f"{noun}s"], noun) for noun in ("item", "trial", "run", "result"))
            return f"Restored {named}: {', '.join(sizes)}."
        nouns = {"runs": "run", "results": "result", "jobs": "job", "annotations": "tagged text"}
        new = ", ".join(count(added[name], noun) for name, noun in nouns.items() if added[name])
        return f"Found {named} here with the same data; added {new or 'nothing'}."


def _jobs(
    archived: Mapping[str, ColumnValues], names: Mapping[str, str], owners: Owners
) -> Iterator[ColumnValues]:
    """The rows to insert, parents first. A job whose parent does not arrive with it stands
    alone."""
    parents = {job_id: {row["parent_id"]} & archived.keys() for job_id, row in archived.items()}
    for job_id in TopologicalSorter(parents).static_order():
        row = jobs.stopped(jobs.adapted(archived[job_id], names))
        parent_id = row["parent_id"] if parents[job_id] else None
        yield {**row, "parent_id": parent_id, "owner_id": owners.of(row["owner_id"])}
