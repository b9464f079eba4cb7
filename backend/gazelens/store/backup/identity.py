"""Tell whether two databases hold the same corpus, and give staged rows new ids where they do not.

New ids follow from the old ones, so that a second restore recognises what the first one added.
"""

import hashlib
import re
import sqlite3
from collections.abc import Collection, Iterable
from typing import cast

from sqlalchemy import JSON, Connection, column, func, insert, select, table, update

from gazelens.store.backup import contents
from gazelens.store.backup.contents import TABLES, Query, of_corpora, of_jobs, stream
from gazelens.store.backup.rows import to_line
from gazelens.store.backup.staging import Staged
from gazelens.store.schema import ID

_CHANGING = table("changing_ids", column("id"))


def data_digest(connection: Connection, corpus_id: str) -> str:
    """A digest of all of a corpus that analyses read. Name, description, owner and tags are not
    part of it."""
    corpus = connection.execute(of_corpora("corpora", [corpus_id])).one()
    digest = hashlib.sha256(
        to_line({"language": corpus.about["language"], "recipe": corpus.recipe})
    )
    for name in contents.DATA:
        total = 0  # a sum, so that the rows need no sorting
        for row in stream(connection, of_corpora(name, [corpus_id])):
            total += int.from_bytes(hashlib.blake2b(to_line(row)).digest())
        digest.update(f"{name} {total}\n".encode())
    return digest.hexdigest()


def derived_id(old: str, reason: str) -> str:
    """A new id that depends only on the old one and on the reason for changing it."""
    return hashlib.sha256(f"{reason} {old}".encode()).hexdigest()[:16]


def make_copy(staged: Staged, corpus_id: str, reason: str) -> None:
    """Give a staged corpus, its jobs and all their rows the ids that `derived_id` gives."""
    corpora_by_job = contents.corpora_of_jobs(staged.connection)
    job_ids = [job_id for job_id, corpora in corpora_by_job.items() if corpus_id in corpora]
    for import_id in staged.connection.scalars(_ids(of_corpora("imports", [corpus_id]))):
        if (folder := staged.folder / "originals" / import_id).is_dir():
            folder.rename(folder.with_name(derived_id(import_id, reason)))
    data = [of_corpora(name, [corpus_id]) for name in ("corpora", "links", *contents.DATA)]
    _change_ids(
        staged.connection, [*data, *(of_jobs(name, job_ids) for name in contents.IN_JOB)], reason
    )


def give_new_ids(staged: Staged, job_ids: Collection[str], reason: str) -> None:
    """Give some staged jobs and their rows the ids that `derived_id` gives."""
    _change_ids(staged.connection, [of_jobs(name, job_ids) for name in contents.IN_JOB], reason)


def _ids(query: Query) -> Query:
    return query.with_only_columns(query.selected_columns.id, maintain_column_froms=True)


def _change_ids(connection: Connection, queries: Iterable[Query], reason: str) -> None:
    driver = cast(sqlite3.Connection, connection.connection.driver_connection)
    driver.create_function("derived_id", 2, derived_id)
    connection.exec_driver_sql("CREATE TABLE IF NOT EXISTS changing_ids (id TEXT PRIMARY KEY)")
    connection.execute(_CHANGING.delete())
    for query in queries:
        if "id" in query.selected_columns:
            connection.execute(
                insert(_CHANGING).prefix_with("OR IGNORE").from_select(["id"], _ids(query))
            )

    # The rows under the old id stay, for the models whose notes name it.
    connection.exec_driver_sql(
        "INSERT OR IGNORE INTO job_origins (job_id, corpus_id) SELECT derived_id(job_id, ?), "
        "corpus_id FROM job_origins WHERE job_id IN (SELECT id FROM changing_ids)",
        (reason,),
    )

    def replace(match: re.Match[str]) -> str:
        changes = driver.execute("SELECT 1 FROM changing_ids WHERE id = ?", [match[0]]).fetchone()
        return derived_id(match[0], reason) if changes else match[0]

    # Parameters, checkpoints and results name runs and trials too, and a map's run its import.
    driver.create_function("with_derived_ids", 1, lambda text: text and ID.sub(replace, text))
    for name in ("corpora", *contents.IN_CORPUS | contents.IN_JOB):
        staged_table = TABLES[name]
        for field in staged_table.c:
            if field.name == "id" or field.foreign_keys:
                holding = update(staged_table).where(field.in_(select(_CHANGING.c.id)))
                connection.execute(holding.values({field: func.derived_id(field, reason)}))
            elif isinstance(field.type, JSON) and name in (
                "jobs",
                "checkpoints",
                "results",
                "runs",
            ):
                connection.execute(
                    update(staged_table).values({field: func.with_derived_ids(field)})
                )
