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
    return [sa.Column(name, column_type, nullable=False) for name, column_type in columns.items()]


def _table(name: str, key: list[str], *parts: Any) -> None:
    op.create_table(name, *parts, sa.PrimaryKeyConstraint(*key, name=op.f(f"pk_{name}")))


def _parent_key(table: str, column: str, parent: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_{column}")
    return sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=name, ondelete="CASCADE")


def upgrade() -> None:
    _accounts()
    _jobs()
    _add_owner_to_mappings()
    op.add_column(
        "corpora", sa.Column("shared", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    if op.get_bind().dialect.name == "postgresql":
        for table in ("texts", "items", "readers"):
            op.alter_column(table, "key", type_=sa.String(collation="C"))
        op.alter_column("trials", "condition", type_=sa.String(collation="C"))


def _accounts() -> None:
    id_type, string, timestamp = sa.String(32), sa.String(), sa.DateTime()
    _table(
        "users",
        ["id"],
        *_required(id=id_type, name=string, role=string, password_hash=string),
        *_required(disabled=sa.Boolean(), created_at=timestamp),
        sa.UniqueConstraint("name", name=op.f("uq_users_name")),
    )
    _table(
        "credentials",
        ["id"],
        *_required(id=id_type, user_id=id_type, kind=string, digest=sa.String(64), label=string),
        *_required(created_at=timestamp),
        sa.Column("expires_at", timestamp),
        _parent_key("credentials", "user_id", "users"),
        sa.UniqueConstraint("digest", name=op.f("uq_credentials_digest")),
    )
    op.create_index(op.f("ix_credentials_user_id"), "credentials", ["user_id"])
    _table(
        "attempts",
        ["id"],
        *_required(id=id_type, name=string, address=string, created_at=timestamp),
    )
    _table("allowed_models", ["pattern"], *_required(pattern=string))


def _jobs() -> None:
    id_type, string, timestamp = sa.String(32), sa.String(), sa.DateTime()
    op.add_column("jobs", sa.Column("owner_id", id_type))
    op.add_column("jobs", sa.Column("share", sa.Double()))
    op.add_column("jobs", sa.Column("turn_at", timestamp))
    _table(
        "job_inputs",
        ["job_id", "corpus_id"],
        *_required(job_id=id_type, corpus_id=id_type),
        _parent_key("job_inputs", "job_id", "jobs"),
        _parent_key("job_inputs", "corpus_id", "corpora"),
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
        *_required(id=id_type, job_id=id_type, created_at=timestamp, level=string, message=string),
        _parent_key("job_logs", "job_id", "jobs"),
    )
    op.create_index(op.f("ix_job_logs_job_id"), "job_logs", ["job_id"])
    _table(
        "workers",
        ["id"],
        *_required(
            id=id_type, name=string, version=string, queues=JSON, models=JSON, seen_at=timestamp
        ),
        sa.Column("device", string),
        sa.Column("problem", string),
    )


def _add_owner_to_mappings() -> None:
    columns: list[Any] = [sa.column("signature"), sa.column("hints", JSON)]
    rows = op.get_bind().execute(sa.select(sa.table("mappings", *columns))).mappings().all()
    op.drop_table("mappings")
    mappings = op.create_table(
        "mappings",
        *_required(owner_id=sa.String(32), signature=sa.String(64), hints=JSON),
        sa.PrimaryKeyConstraint("owner_id", "signature", name=op.f("pk_mappings")),
    )
    op.bulk_insert(mappings, [{"owner_id": "", **row} for row in rows])
