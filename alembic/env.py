"""Alembic's entry point. Gazelens passes its own connection; the `alembic` command gets one."""

from alembic import context
from sqlalchemy import Connection

from gazelens.settings import Settings
from gazelens.store.engines import open_engine
from gazelens.store.schema import Base


def migrate(connection: Connection) -> None:
    """Run the requested migrations on this connection, in one transaction."""
    context.configure(connection, target_metadata=Base.metadata, transactional_ddl=True)
    with context.begin_transaction():
        context.run_migrations()


if passed_connection := context.config.attributes.get("connection"):
    migrate(passed_connection)
else:
    with open_engine(Settings()).begin() as new_connection:
        migrate(new_connection)
