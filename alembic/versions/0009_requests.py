"""Interactive requests, which workers answer between the batches of their jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "requests",
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("parameters", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("owner_id", sa.String(32)),
        sa.Column("slot", sa.String()),
        sa.Column("worker_id", sa.String(32)),
        sa.Column("message", sa.String(), nullable=False),
        sa.Column("progress", sa.Double()),
        sa.Column("answer", sa.JSON(none_as_null=True)),
        sa.Column("error", sa.String()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_requests")),
    )
