"""Which tables an archive holds, and which of their rows belong to a corpus or a job.

A job, its run, its result and its import share one id. Here, "job" stands for all of them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Select, Table, bindparam, select

from gazelens.store.packing import ColumnValues
from gazelens.store.schema import Base

TABLES = Base.metadata.tables
Query = Select[*tuple[Any, ...]]

# Each table with the column that leads to its corpus. A table comes after those it refers to.
DATA = {
    "imports": "corpus_id",
    "statements": "import_id",
    "texts": "corpus_id",
    "items": "corpus_id",
    "readers": "corpus_id",
    "trials": "item_id",
    "recordings": "trial_id",
    "outputs": "item_id",
    "word_tables": "corpus_id",
    "misreadings": "item_id",
}
# These belong to a corpus too, but two corpora that differ in them still hold the same data.
METADATA = {"links": "corpus_id", "job_origins": "corpus_id"}
IN_CORPUS = {
    **DATA,
    **METADATA,
    "annotations": "text_id",
    "runs": "corpus_id",
    "scores": "run_id",
}
# Each table with the column that names its job.
IN_JOB = {
    "jobs": "id",
    "job_inputs": "job_id",
    "job_logs": "job_id",
    "checkpoints": "job_id",
    "prerequisites": "job_id",
    "runs": "id",
    "outputs": "run_id",
    "scores": "run_id",
    "results": "id",
    "result_inputs": "result_id",
}
ACCOUNTS = ("users", "credentials", "allowed_models")
ARCHIVED = tuple(dict.fromkeys([*ACCOUNTS, "mappings", "corpora", *IN_CORPUS, *IN_JOB]))
LEFT_OUT = {
    "workers": "they describe processes, which announce themselves again",
    "summaries": "they are computed again when they are missed",
    "requests": "someone is waiting for each, for seconds",
    "attempts": "they matter for minutes",
    "doomed_files": "their files are not archived",
}


def among(column: ColumnElement[Any], ids: Collection[str]) -> ColumnElement[bool]:
    """An IN condition whose ids are written into the statement, because a database takes only so
    many parameters."""
    return column.in_(bindparam(None, sorted(ids), expanding=True, literal_execute=True))


def parent_table(column: Column[Any]) -> Table:
    """The table that a foreign key refers to."""
    return next(iter(column.foreign_keys)).column.table


def of_corpora(name: str, corpus_ids: Collection[str]) -> Query:
    """A query for the rows of a table that belong to these corpora. The outputs that runs generated
    are left out: they belong to their jobs."""
    table = TABLES[name]
    query, column = select(table), table.c[IN_CORPUS.get(name, "id")]
    if name == "outputs":
        query = query.where(table.c.run_id.is_(None))
    while column.name not in ("corpus_id", "id"):
        parent = parent_table(column)
        query = query.join(parent, column == parent.c.id)
        column = parent.c[IN_CORPUS[parent.name]]
    return query.where(among(column, corpus_ids))


def of_jobs(name: str, job_ids: Collection[str]) -> Query:
    """A query for the rows of a table that belong to these jobs."""
    table = TABLES[name]
    query = select(table).where(among(table.c[IN_JOB[name]], job_ids))
    return query.where(among(table.c.after_id, job_ids)) if name == "prerequisites" else query


def stream(connection: Connection, query: Query) -> Iterator[ColumnValues]:
    """A query's rows, fetched in batches that are small enough for memory."""
    # A result can have a row for each trial in its tables, and a word table one for each word.
    large = (
        TABLES["results"].c.tables,
        TABLES["word_tables"].c.words,
        TABLES["statements"].c.content,
    )
    batch_size = 2 if any(map(query.selected_columns.contains_column, large)) else 200
    with connection.execute(query.execution_options(yield_per=batch_size)) as rows:
        names = [str(name) for name in rows.keys()]  # noqa: SIM118 (it is no dict)
        for row in rows:
            yield dict(zip(names, row, strict=True))


def ids_in(connection: Connection, name: str, column: str = "id") -> set[str]:
    """The distinct values of one column of a table."""
    return set(connection.scalars(select(TABLES[name].c[column])))


def corpora_of_jobs(connection: Connection, by_name: bool = True) -> dict[str, set[str]]:
    """By job id, the ids of the corpora that the job is about; a failed import may have none.

    With `by_name`, a job that records no input is about its owner's corpus of the name it gives.
    """
    by_job: dict[str, set[str]] = defaultdict(set)
    for name in ("job_inputs", "result_inputs", "runs", "imports"):
        table = TABLES[name]
        pairs = select(table.c[IN_JOB.get(name, "id")], table.c.corpus_id)
        for job_id, corpus_id in connection.execute(pairs):
            by_job[job_id].add(corpus_id)
    corpora, jobs = TABLES["corpora"], TABLES["jobs"]
    named = {(row.owner_id, row.name): row.id for row in connection.execute(select(corpora))}
    for job in stream(connection, select(*jobs.c["id", "owner_id", "parameters"])):
        named_id = named.get((job["owner_id"], str(job["parameters"].get("corpus"))))
        if not by_job[job["id"]] and by_name and named_id:
            by_job[job["id"]].add(named_id)
    return {result_id: set() for result_id in ids_in(connection, "results")} | by_job


def part_ids(connection: Connection) -> set[str]:
    """The ids of jobs that are only a part of their parent, which makes them anew when it goes
    on."""
    jobs = TABLES["jobs"]
    return set(connection.scalars(select(jobs.c.id).where(jobs.c.share.is_not(None))))
