"""Alembic's entry point. Gazelens passes its own connection; the `alembic` command gets one."""

from alembic import context
from sqlalchemy import Connection

from gazelens.settings import Settings
from gazelens.store.engines import open_engine
from gazelens.store.schema import Base


def migrate(connection: Connection) -> None:
    context.configure(connection, target_metadata=Base.metadata, transactional_ddl=True)
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    migrate(given)
else:
    with open_engine(Settings()).begin() as own:
        migrate(own)
