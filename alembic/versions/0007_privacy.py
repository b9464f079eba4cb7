"""Links' owners, what a job's models learned from, files to remove, and results' versions."""

import json
import re

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"
# A trained model's name ends with the start of its job's id, and perhaps a seed.
_TRAINED = re.compile(r"models/[\w.-]+-([0-9a-f]{8})(?:-seed\d+)?(?![\w.-])")
_ID = re.compile(r"\b[0-9a-f]{16}\b")


def upgrade() -> None:
    op.add_column("links", sa.Column("owner_id", sa.String(32)))
    op.add_column(
        "links", sa.Column("paused", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.execute("UPDATE links SET owner_id = (SELECT owner_id FROM corpora WHERE id = corpus_id)")
    op.execute(
        "UPDATE links SET paused = true "
        "WHERE owner_id IN (SELECT id FROM users WHERE disabled OR role = 'viewer')"
    )
    op.add_column(
        "results", sa.Column("version", sa.String(), server_default="0.1.0", nullable=False)
    )
    op.create_table(
        "doomed_files",
        sa.Column("path", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("path", name=op.f("pk_doomed_files")),
    )
    origins = op.create_table(
        "job_origins",
        sa.Column("job_id", sa.String(32), nullable=False),
        sa.Column("corpus_id", sa.String(32), nullable=False),
        sa.PrimaryKeyConstraint("job_id", "corpus_id", name=op.f("pk_job_origins")),
        sa.ForeignKeyConstraint(
            ["corpus_id"], ["corpora.id"], name=op.f("fk_job_origins_corpus_id"), ondelete="CASCADE"
        ),
    )
    op.create_index(op.f("ix_job_origins_corpus_id"), "job_origins", ["corpus_id"])
    op.bulk_insert(origins, _origins(op.get_bind()))


def _origins(connection: sa.Connection) -> list[dict[str, str]]:
    """Oldest first, so that each job finds those of the models and runs that it names."""
    inputs: dict[str, set[str]] = {}
    for job_id, corpus_id in connection.execute(
        sa.text("SELECT job_id, corpus_id FROM job_inputs")
    ):
        inputs.setdefault(job_id, set()).add(corpus_id)
    jobs = sa.table("jobs", sa.column("id"), sa.column("parameters", sa.JSON))
    origins: dict[str, set[str]] = {}
    learned_from: dict[str, set[str]] = {}
    for job_id, parameters in connection.execute(sa.select(jobs).order_by(sa.text("created_at"))):
        text, corpus_ids = json.dumps(parameters), set[str]()
        for id_prefix in _TRAINED.findall(text):
            corpus_ids |= learned_from.get(id_prefix, set())
        for named_id in _ID.findall(text):
            corpus_ids |= origins.get(named_id, set())
        origins[job_id] = corpus_ids
        learned_from[job_id[:8]] = corpus_ids | inputs.get(job_id, set())
    return [
        {"job_id": job_id, "corpus_id": corpus_id}
        for job_id, corpus_ids in origins.items()
        for corpus_id in sorted(corpus_ids)
    ]
