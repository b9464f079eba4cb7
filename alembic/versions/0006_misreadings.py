"""Labels of misread words."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"
_PARENTS = ("import", "item", "reader")


def upgrade() -> None:
    op.create_table(
        "misreadings",
        sa.Column("id", sa.String(32), nullable=False),
        *(sa.Column(f"{parent}_id", sa.String(32), nullable=False) for parent in _PARENTS),
        sa.Column("condition", sa.String(), nullable=False),
        sa.Column("repetition", sa.Integer(), nullable=False),
        sa.Column("labels", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_misreadings")),
        *(
            sa.ForeignKeyConstraint(
                [f"{parent}_id"],
                [f"{parent}s.id"],
                name=op.f(f"fk_misreadings_{parent}_id"),
                ondelete="CASCADE",
            )
            for parent in _PARENTS
        ),
    )
    for parent in _PARENTS:
        op.create_index(op.f(f"ix_misreadings_{parent}_id"), "misreadings", [f"{parent}_id"])
