"""Labels of misread words."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"
_WHOLES = ("import", "item", "reader")


def upgrade() -> None:
    op.create_table(
        "misreadings",
        sa.Column("id", sa.String(32), nullable=False),
        *(sa.Column(f"{whole}_id", sa.String(32), nullable=False) for whole in _WHOLES),
        sa.Column("condition", sa.String(), nullable=False),
        sa.Column("repetition", sa.Integer(), nullable=False),
        sa.Column("labels", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_misreadings")),
        *(
            sa.ForeignKeyConstraint(
                [f"{whole}_id"],
                [f"{whole}s.id"],
                name=op.f(f"fk_misreadings_{whole}_id"),
                ondelete="CASCADE",
            )
            for whole in _WHOLES
        ),
    )
    for whole in _WHOLES:
        op.create_index(op.f(f"ix_misreadings_{whole}_id"), "misreadings", [f"{whole}_id"])
