"""Tag dictionaries and per-word features; and the import that an annotation came with."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "word_tables",
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("corpus_id", sa.String(32), nullable=False),
        sa.Column("import_id", sa.String(32), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("digest", sa.String(64), nullable=False),
        sa.Column("columns", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("words", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("values", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_word_tables")),
        sa.UniqueConstraint("corpus_id", "digest", name=op.f("uq_word_tables_corpus_id_digest")),
        *(
            sa.ForeignKeyConstraint(
                [column], [target], name=op.f(f"fk_word_tables_{column}"), ondelete="CASCADE"
            )
            for column, target in (("corpus_id", "corpora.id"), ("import_id", "imports.id"))
        ),
    )
    op.create_index(op.f("ix_word_tables_import_id"), "word_tables", ["import_id"])
    # SQLite rebuilds the table for this, which is safe because no other refers to it.
    with op.batch_alter_table("annotations") as table:
        table.add_column(sa.Column("import_id", sa.String(32)))
        table.create_foreign_key(
            op.f("fk_annotations_import_id"), "imports", ["import_id"], ["id"], ondelete="CASCADE"
        )
    op.create_index(op.f("ix_annotations_import_id"), "annotations", ["import_id"])
