"""Accounts, sharing, workers and job logs.

SQLite's tables only gain columns here: rebuilding one would delete the rows that refer to it.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

JSON = sa.JSON(none_as_null=True)


def _required(**columns: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in columns.items()]


def _table(name: str, key: list[str], *parts: Any) -> None:
    op.create_table(name, *parts, sa.PrimaryKeyConstraint(*key, name=op.f(f"pk_{name}")))


def _part_of(table: str, column: str, whole: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_{column}")
    return sa.ForeignKeyConstraint([column], [f"{whole}.id"], name=name, ondelete="CASCADE")


def upgrade() -> None:
    _accounts()
    _jobs()
    _own_mappings()
    op.add_column(
        "corpora", sa.Column("shared", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    if op.get_bind().dialect.name == "postgresql":
        for table in ("texts", "items", "readers"):
            op.alter_column(table, "key", type_=sa.String(collation="C"))
        op.alter_column("trials", "condition", type_=sa.String(collation="C"))


def _accounts() -> None:
    key, words, moment = sa.String(32), sa.String(), sa.DateTime()
    _table(
        "users",
        ["id"],
        *_required(id=key, name=words, role=words, password_hash=words),
        *_required(disabled=sa.Boolean(), created_at=moment),
        sa.UniqueConstraint("name", name=op.f("uq_users_name")),
    )
    _table(
        "credentials",
        ["id"],
        *_required(id=key, user_id=key, kind=words, digest=sa.String(64), label=words),
        *_required(created_at=moment),
        sa.Column("expires_at", moment),
        _part_of("credentials", "user_id", "users"),
        sa.UniqueConstraint("digest", name=op.f("uq_credentials_digest")),
    )
    op.create_index(op.f("ix_credentials_user_id"), "credentials", ["user_id"])
    _table("attempts", ["id"], *_required(id=key, name=words, address=words, created_at=moment))
    _table("allowed_models", ["pattern"], *_required(pattern=words))


def _jobs() -> None:
    key, words, moment = sa.String(32), sa.String(), sa.DateTime()
    op.add_column("jobs", sa.Column("owner_id", key))
    op.add_column("jobs", sa.Column("share", sa.Double()))
    op.add_column("jobs", sa.Column("turn_at", moment))
    _table(
        "job_inputs",
        ["job_id", "corpus_id"],
        *_required(job_id=key, corpus_id=key),
        _part_of("job_inputs", "job_id", "jobs"),
        _part_of("job_inputs", "corpus_id", "corpora"),
    )
    op.create_index(op.f("ix_job_inputs_corpus_id"), "job_inputs", ["corpus_id"])
    jobs = sa.table("jobs", sa.column("id"), sa.column("parameters", JSON))
    corpora = sa.table("corpora", sa.column("id"), sa.column("name"))
    named = sa.select(jobs.c.id, corpora.c.id).where(
        jobs.c.parameters["corpus"].as_string() == corpora.c.name
    )
    inputs = sa.table("job_inputs", sa.column("job_id"), sa.column("corpus_id"))
    op.execute(inputs.insert().from_select(["job_id", "corpus_id"], named))
    _table(
        "job_logs",
        ["id"],
        *_required(id=key, job_id=key, created_at=moment, level=words, message=words),
        _part_of("job_logs", "job_id", "jobs"),
    )
    op.create_index(op.f("ix_job_logs_job_id"), "job_logs", ["job_id"])
    _table(
        "workers",
        ["id"],
        *_required(id=key, name=words, version=words, queues=JSON, models=JSON, seen_at=moment),
        sa.Column("device", words),
        sa.Column("problem", words),
    )


def _own_mappings() -> None:
    columns: list[Any] = [sa.column("signature"), sa.column("hints", JSON)]
    rows = op.get_bind().execute(sa.select(sa.table("mappings", *columns))).mappings().all()
    op.drop_table("mappings")
    mappings = op.create_table(
        "mappings",
        *_required(owner_id=sa.String(32), signature=sa.String(64), hints=JSON),
        sa.PrimaryKeyConstraint("owner_id", "signature", name=op.f("pk_mappings")),
    )
    op.bulk_insert(mappings, [{"owner_id": "", **row} for row in rows])
