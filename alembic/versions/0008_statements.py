"""Keep what each import said, and link the versions of an item."""

import sqlalchemy as sa
from alembic import op
from safetensors.numpy import load

from gazelens.importing.versions import with_versions
from gazelens.text.words import Item, Text

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "statements",
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("import_id", sa.String(32), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("file", sa.String(), nullable=False),
        sa.Column("reader", sa.String()),
        sa.Column("recordings", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_statements")),
        sa.ForeignKeyConstraint(
            ["import_id"], ["imports.id"], name=op.f("fk_statements_import_id"), ondelete="CASCADE"
        ),
    )
    op.create_index(op.f("ix_statements_import_id"), "statements", ["import_id"])
    op.add_column("imports", sa.Column("digest", sa.String()))
    op.add_column("imports", sa.Column("mappings", sa.JSON(none_as_null=True)))
    op.add_column("imports", sa.Column("maps", sa.JSON(none_as_null=True)))
    op.add_column("trials", sa.Column("placement", sa.String()))
    op.add_column("items", sa.Column("version_of", sa.String()))
    op.add_column("items", sa.Column("version", sa.String()))
    op.create_index(op.f("ix_items_corpus_id_version_of"), "items", ["corpus_id", "version_of"])
    connection = op.get_bind()
    renamed = "SELECT DISTINCT corpus_id FROM items WHERE CAST(variables AS TEXT) LIKE :source_id"
    for corpus_id in connection.scalars(sa.text(renamed), {"source_id": '%"source_id"%'}).all():
        _link_versions(connection, corpus_id)


def _link_versions(connection: sa.Connection, corpus_id: str) -> None:
    """Items such as "36" and "36 (2)" keep their keys, which links and results name."""
    corpus = {"corpus": corpus_id}
    rows = sa.text(
        "SELECT items.key, texts.key, content, words, question, variables FROM items "
        "JOIN texts ON texts.id = text_id WHERE items.corpus_id = :corpus ORDER BY position"
    ).columns(variables=sa.JSON)
    items = [
        Item(key, Text(text, content, load(bytes(words))["spans"]), question, variables=variables)
        for key, text, content, words, question, variables in connection.execute(rows, corpus)
    ]
    trials = sa.text(
        "SELECT items.key, reader_id, condition FROM trials JOIN items ON items.id = item_id "
        "WHERE items.corpus_id = :corpus"
    )
    set_version = sa.text(
        "UPDATE items SET version_of = :id, version = :version "
        "WHERE corpus_id = :corpus AND key = :key"
    )
    for item in with_versions(items, connection.execute(trials, corpus).all()):
        if item.version:
            connection.execute(
                set_version, {**corpus, "key": item.key, "id": item.id, "version": item.version}
            )
