"""The tables. Every change here needs a migration in alembic/versions.

Ids are random, so that rows keep them when they move to another server. A `key` is the name
that the data's own source gave, unique within a corpus; pages and exports show keys.
"""

import re
import secrets
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    Double,
    ForeignKey,
    Index,
    MetaData,
    String,
    UniqueConstraint,
    false,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedColumn, mapped_column

from gazelens.tables import Json

ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{16}(?![0-9a-f])")  # finds ids in a text


def new_id() -> str:
    return secrets.token_hex(8)


def now() -> datetime:
    """UTC without a zone, which SQLite would drop."""
    return datetime.now(UTC).replace(tzinfo=None)


def _id() -> MappedColumn[Any]:
    return mapped_column(String(32), primary_key=True, default=new_id, sort_order=-1)


def _key() -> MappedColumn[Any]:
    """Sorted by code point, as in SQLite, whatever the locale of a PostgreSQL server."""
    return mapped_column(String().with_variant(String(collation="C"), "postgresql"))


def _part_of(table: str, **options: Any) -> MappedColumn[Any]:
    options.setdefault("index", not options.get("primary_key"))
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        Json: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
        float: Double,
    }


class UserRow(Base):
    """Never deleted, only disabled, so that what they own keeps its owner."""

    __tablename__ = "users"
    id: Mapped[str] = _id()
    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    password_hash: Mapped[str]
    disabled: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)


class CredentialRow(Base):
    """A browser's sign-in or an API token. Only a digest of its secret is kept."""

    __tablename__ = "credentials"
    id: Mapped[str] = _id()
    user_id: Mapped[str] = _part_of("users")
    kind: Mapped[str]  # "browser" or "token"
    digest: Mapped[str] = mapped_column(String(64), unique=True)
    label: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime | None]


class AttemptRow(Base):
    """A recent try at a password that has not turned out right."""

    __tablename__ = "attempts"
    id: Mapped[str] = _id()
    name: Mapped[str]
    address: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class AllowedModelRow(Base):
    """While this table is empty, any model may load."""

    __tablename__ = "allowed_models"
    pattern: Mapped[str] = mapped_column(primary_key=True)


class CorpusRow(Base):
    __tablename__ = "corpora"
    id: Mapped[str] = _id()
    name: Mapped[str] = mapped_column(unique=True)
    owner_id: Mapped[str | None] = mapped_column(String(32))  # none on a laptop
    shared: Mapped[bool] = mapped_column(default=False, server_default=false())  # with the lab
    revision: Mapped[int] = mapped_column(default=1)  # raised by every change to its data
    about: Mapped[Json]
    recipe: Mapped[Json] = mapped_column(default=dict)  # cleaning, drift correction, period
    created_at: Mapped[datetime] = mapped_column(default=now)


class ImportRow(Base):
    __tablename__ = "imports"
    id: Mapped[str] = _id()
    corpus_id: Mapped[str] = _part_of("corpora")
    files: Mapped[list[Any]]  # name and sha256; for an upload also its readers and where it is kept
    settings: Mapped[Json] = mapped_column(default=dict)
    report: Mapped[Json]  # of what it changed when it came
    created_at: Mapped[datetime] = mapped_column(default=now)
    digest: Mapped[str | None]  # of its statements
    mappings: Mapped[Json | None]  # the corrected columns that it had remembered, by signature
    maps: Mapped[list[Any] | None]  # those that have become runs, which the user may delete


class StatementRow(Base):
    """What one file of an import said of one reader, or of nobody. The tables of texts, items,
    readers, trials and annotations are derived from these."""

    __tablename__ = "statements"
    id: Mapped[str] = _id()
    import_id: Mapped[str] = _part_of("imports")
    number: Mapped[int]  # of the file within its import
    file: Mapped[str]
    reader: Mapped[str | None]
    recordings: Mapped[int]  # how many it holds
    content: Mapped[bytes]


class TextRow(Base):
    __tablename__ = "texts"
    __table_args__ = (UniqueConstraint("corpus_id", "key"), Index(None, "corpus_id", "fingerprint"))
    id: Mapped[str] = _id()
    corpus_id: Mapped[str] = _part_of("corpora", index=False)
    key: Mapped[str] = _key()
    fingerprint: Mapped[str] = mapped_column(String(64))
    word_count: Mapped[int]
    content: Mapped[str]
    words: Mapped[bytes]


class AnnotationRow(Base):
    __tablename__ = "annotations"
    text_id: Mapped[str] = _part_of("texts", primary_key=True)
    layer: Mapped[str] = mapped_column(primary_key=True)  # "pos", "edu", "sentence" or "syntax"
    annotator: Mapped[str]
    values: Mapped[list[Any]]  # one per word; for syntax, a list of tokens per sentence
    import_id: Mapped[str | None] = _part_of("imports")  # none if a job made it


class WordTableRow(Base):
    """A tag dictionary, or features of words that belong to no text."""

    __tablename__ = "word_tables"
    __table_args__ = (UniqueConstraint("corpus_id", "digest"),)
    id: Mapped[str] = _id()
    corpus_id: Mapped[str] = _part_of("corpora", index=False)
    import_id: Mapped[str] = _part_of("imports")
    kind: Mapped[str]
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(String(64))
    columns: Mapped[list[Any]]
    words: Mapped[list[Any]]
    values: Mapped[bytes]


class ItemRow(Base):
    __tablename__ = "items"
    __table_args__ = (
        UniqueConstraint("corpus_id", "key"),
        Index(None, "corpus_id", "position"),
        Index(None, "corpus_id", "version_of"),
    )
    id: Mapped[str] = _id()
    corpus_id: Mapped[str] = _part_of("corpora", index=False)
    text_id: Mapped[str] = _part_of("texts")
    import_id: Mapped[str | None] = mapped_column(ForeignKey("imports.id", ondelete="SET NULL"))
    key: Mapped[str] = _key()
    position: Mapped[int]
    revision: Mapped[int]  # the corpus's, when the item came or its task last changed
    question: Mapped[str | None]
    choices: Mapped[list[Any]]
    labels: Mapped[list[Any]]
    answer_spans: Mapped[list[Any]]
    references: Mapped[list[Any]]
    variables: Mapped[Json]
    regions: Mapped[Json] = mapped_column(default=dict)  # name -> first and last word, from 0
    version_of: Mapped[str | None]  # the id that an item's wordings share
    version: Mapped[str | None]


class ReaderRow(Base):
    __tablename__ = "readers"
    __table_args__ = (UniqueConstraint("corpus_id", "key"),)
    id: Mapped[str] = _id()
    corpus_id: Mapped[str] = _part_of("corpora", index=False)
    key: Mapped[str] = _key()
    simulated: Mapped[bool] = mapped_column(default=False)
    excluded: Mapped[bool] = mapped_column(default=False)
    group: Mapped[str | None]


class TrialRow(Base):
    __tablename__ = "trials"
    __table_args__ = (UniqueConstraint("item_id", "reader_id", "condition", "repetition"),)
    id: Mapped[str] = _id()
    import_id: Mapped[str] = _part_of("imports")
    item_id: Mapped[str] = _part_of("items", index=False)
    reader_id: Mapped[str] = _part_of("readers")
    condition: Mapped[str] = _key()  # empty where there is only one
    repetition: Mapped[int]
    response: Mapped[str | None]
    correct: Mapped[bool | None]
    variables: Mapped[Json]
    name: Mapped[str]
    origin: Mapped[str]  # those of all its accounts, separated by spaces
    digest: Mapped[str]
    placement: Mapped[str | None]  # a digest of what was derived; none before it has a statement
    excluded: Mapped[bool] = mapped_column(default=False)
    group: Mapped[str | None]  # overrides its reader's
    problem: Mapped[str | None]
    measure_names: Mapped[str]  # separated by spaces; lets a page list them without unpacking
    measures: Mapped[bytes]


class RecordingRow(Base):
    """A trial's raw data, apart from its measures so that analyses need not read it."""

    __tablename__ = "recordings"
    trial_id: Mapped[str] = _part_of("trials", primary_key=True)
    layout: Mapped[bytes | None]
    fixations: Mapped[bytes | None]
    keystrokes: Mapped[bytes | None]
    messages: Mapped[list[Any]]
    moved: Mapped[Json] = mapped_column(default=dict)
    processed: Mapped[bytes | None]
    kept: Mapped[bytes | None]


class MisreadingRow(Base):
    """Which words of a reading were misread. The latest import's labels count.

    It names the reading and not the trial, which a fuller recording may replace.
    """

    __tablename__ = "misreadings"
    id: Mapped[str] = _id()
    import_id: Mapped[str] = _part_of("imports")
    item_id: Mapped[str] = _part_of("items")
    reader_id: Mapped[str] = _part_of("readers")
    condition: Mapped[str]
    repetition: Mapped[int]
    labels: Mapped[bytes]


class LinkRow(Base):
    """Lets whoever has its secret add pointer recordings. They go into the import of its id."""

    __tablename__ = "links"
    id: Mapped[str] = _id()
    corpus_id: Mapped[str] = _part_of("corpora")
    secret: Mapped[str] = mapped_column(String(64), unique=True)
    design: Mapped[Json]
    revoked: Mapped[bool] = mapped_column(default=False)
    owner_id: Mapped[str | None] = mapped_column(String(32))  # who made it, or last reopened it
    paused: Mapped[bool] = mapped_column(default=False, server_default=false())
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def is_open(self) -> bool:
        return not self.revoked and not self.paused


class MappingRow(Base):
    """The user's corrections to a table's columns, remembered for the next with that header."""

    __tablename__ = "mappings"
    owner_id: Mapped[str] = mapped_column(String(32), primary_key=True)  # empty on a laptop
    signature: Mapped[str] = mapped_column(String(64), primary_key=True)
    hints: Mapped[Json]


class RunRow(Base):
    __tablename__ = "runs"
    id: Mapped[str] = _id()  # that of the job that made it
    corpus_id: Mapped[str] = _part_of("corpora")
    corpus_revision: Mapped[int]
    model: Mapped[str]
    method: Mapped[str]
    options: Mapped[Json]
    label_map: Mapped[Json]
    provenance: Mapped[Json]
    finished: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)


class OutputRow(Base):
    """A text written in a trial or generated in a run."""

    __tablename__ = "outputs"
    id: Mapped[str] = _id()
    item_id: Mapped[str] = _part_of("items")
    trial_id: Mapped[str | None] = _part_of("trials")
    run_id: Mapped[str | None] = _part_of("runs")
    content: Mapped[str]
    words: Mapped[bytes]


class ScoreRow(Base):
    __tablename__ = "scores"
    __table_args__ = (
        UniqueConstraint("run_id", "item_id", "output_id"),
        # NULLs never clash in a unique constraint.
        Index(
            "uq_scores_without_output",
            "run_id",
            "item_id",
            unique=True,
            sqlite_where=text("output_id IS NULL"),
            postgresql_where=text("output_id IS NULL"),
        ),
    )
    id: Mapped[str] = _id()
    run_id: Mapped[str] = _part_of("runs", index=False)
    item_id: Mapped[str] = _part_of("items")
    output_id: Mapped[str | None] = _part_of("outputs")
    prediction: Mapped[Json | None]
    windows: Mapped[int]
    reason: Mapped[str | None]
    diagnostics: Mapped[Json]
    tokens: Mapped[bytes | None]


class JobRow(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "status", "priority", "created_at"),)
    id: Mapped[str] = _id()
    kind: Mapped[str]
    title: Mapped[str]
    parameters: Mapped[Json]
    queue: Mapped[str]
    priority: Mapped[int] = mapped_column(default=0)  # higher runs first
    owner_id: Mapped[str | None] = mapped_column(String(32))  # none from the command line
    parent_id: Mapped[str | None] = _part_of("jobs")
    share: Mapped[float | None]  # of its parent's work, if it is only a part of that
    turn_at: Mapped[datetime | None]  # when it last went to the back of the queue
    status: Mapped[str] = mapped_column(default="queued")
    progress: Mapped[float] = mapped_column(default=0.0)
    message: Mapped[str] = mapped_column(default="")
    seconds_left: Mapped[float | None]
    error: Mapped[str | None]
    crashes: Mapped[int] = mapped_column(default=0)
    runner: Mapped[str | None]
    lease_until: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class JobInputRow(Base):
    """A corpus that a job works on. A job and its result are as private as all of these."""

    __tablename__ = "job_inputs"
    job_id: Mapped[str] = _part_of("jobs", primary_key=True)
    corpus_id: Mapped[str] = _part_of("corpora", primary_key=True, index=True)


class JobOriginRow(Base):
    """A corpus that a job's models learned from. The job is as private as this too, but is not
    deleted with it. A training's rows outlive its job, for the sake of its models."""

    __tablename__ = "job_origins"
    job_id: Mapped[str] = mapped_column(String(32), primary_key=True)
    corpus_id: Mapped[str] = _part_of("corpora", primary_key=True, index=True)


class DoomedFileRow(Base):
    """A file or folder whose deletion is committed, and which is still to be removed."""

    __tablename__ = "doomed_files"
    path: Mapped[str] = mapped_column(primary_key=True)  # within the data folder


class JobLogRow(Base):
    __tablename__ = "job_logs"
    id: Mapped[str] = _id()
    job_id: Mapped[str] = _part_of("jobs")
    created_at: Mapped[datetime] = mapped_column(default=now)
    level: Mapped[str]
    message: Mapped[str]


class WorkerRow(Base):
    """What a worker last said of itself."""

    __tablename__ = "workers"
    id: Mapped[str] = _id()
    name: Mapped[str]
    version: Mapped[str]
    queues: Mapped[list[Any]]
    device: Mapped[str | None]
    models: Mapped[list[Any]]
    problem: Mapped[str | None]
    seen_at: Mapped[datetime]


class PrerequisiteRow(Base):
    __tablename__ = "prerequisites"
    job_id: Mapped[str] = _part_of("jobs", primary_key=True)
    after_id: Mapped[str] = _part_of("jobs", primary_key=True, index=True)


class CheckpointRow(Base):
    """A finished piece of an unfinished job."""

    __tablename__ = "checkpoints"
    job_id: Mapped[str] = _part_of("jobs", primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[Json]


class ResultRow(Base):
    __tablename__ = "results"
    id: Mapped[str] = _id()  # that of the job that left it
    kind: Mapped[str] = mapped_column(index=True)
    parameters: Mapped[Json]
    created_at: Mapped[datetime] = mapped_column(default=now)
    tables: Mapped[Json]
    files: Mapped[list[Any]] = mapped_column(default=list)
    arrays: Mapped[bytes | None]
    version: Mapped[str] = mapped_column(server_default="0.1.0")  # of the Gazelens that made it


class ResultInputRow(Base):
    __tablename__ = "result_inputs"
    result_id: Mapped[str] = _part_of("results", primary_key=True)
    corpus_id: Mapped[str] = _part_of("corpora", primary_key=True, index=True)
    revision: Mapped[int]


class SummaryRow(Base):
    """Only derived, and rebuilt when absent: a backup can leave it out."""

    __tablename__ = "summaries"
    corpus_id: Mapped[str] = _part_of("corpora", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    revision: Mapped[int]
    value: Mapped[Json]
