"""Open the database, migrate it, and hand out transactions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from gazelens.disk import is_disk_full, remove_files
from gazelens.errors import DatabaseDown, DiskFull, GazelensError
from gazelens.resources import MIGRATIONS
from gazelens.settings import Settings
from gazelens.store.accounts.access import OPERATOR, Access
from gazelens.store.engines import describe, open_engine
from gazelens.store.locks import lock
from gazelens.store.runs.legacy_results import correct_legacy_results

_AFTER_COMMIT, _NEW_FILES = "after commit", "new files"


def after_commit(session: Session, step: Callable[["Store"], None]) -> None:
    """Call `step` after this transaction commits: once, however often it is registered."""
    session.info.setdefault(_AFTER_COMMIT, set()).add(step)


def remove_if_disk_full(session: Session, path: Path) -> None:
    """Register a file that this transaction writes, to be removed if the disk turns out full."""
    session.info.setdefault(_NEW_FILES, []).append(path)


def migration_config() -> Config:
    """Alembic's configuration for our migrations. The caller adds a connection."""
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


class Store:
    """The database of one data folder, as one user may access it.

    Opening it applies pending migrations. With `upgrade=False`, an older database is refused.
    """

    def __init__(self, settings: Settings, upgrade: bool = True) -> None:
        self.settings, self.access = settings, OPERATOR
        try:
            settings.home.mkdir(0o700, parents=True, exist_ok=True)  # gaze is personal data
        except OSError as error:
            raise GazelensError(
                f"Cannot use {settings.home} as the data folder ({error.strerror}). Set "
                "GAZELENS_HOME to a folder that you can write to."
            ) from error
        self.engine = self._read_engine = open_engine(settings)
        self._write_engine = self.engine.execution_options(writing=True)
        if is_postgresql := self.engine.dialect.name == "postgresql":
            self._read_engine = self.engine.execution_options(isolation_level="REPEATABLE READ")
            self._write_engine = self.engine.execution_options(isolation_level="READ COMMITTED")
        try:
            self._migrate(upgrade)
        except DiskFull:
            raise
        except (DatabaseError, DatabaseDown) as error:
            reason = str(getattr(error, "orig", error)).splitlines()[0]
            advice = (
                "Check that PostgreSQL runs, and that GAZELENS_DATABASE_URL names a database that "
                "its user owns."
                if is_postgresql
                else "Restore it from a backup, or set GAZELENS_HOME to another local folder."
            )
            raise GazelensError(
                f"Cannot open the database {describe(self.engine)} ({reason}). {advice}"
            ) from error

    def acting_as(self, access: Access) -> "Store":
        """The same database, as far as this user may see and change it."""
        store = copy(self)
        store.access = access
        return store

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A session with one consistent snapshot of the database."""
        info = {"access": self.access, "settings": self.settings}
        with Session(self._read_engine, expire_on_commit=False, info=info) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. It blocks other writes, so never run a model inside it."""
        info = {"access": self.access, "settings": self.settings, "writing": True}
        session = Session(self._write_engine, expire_on_commit=False, info=info)
        try:
            with session, session.begin():
                yield session
        except Exception as error:
            if is_disk_full(error):  # after another error, the commit may yet have succeeded
                remove_files(session.info.get(_NEW_FILES, ()))
            raise
        for step in session.info.get(_AFTER_COMMIT, ()):
            step(self)

    def _migrate(self, upgrade: bool) -> None:
        config = migration_config()
        scripts = ScriptDirectory.from_config(config)
        with self.engine.connect() as connection:
            current = MigrationContext.configure(connection).get_current_revision()
        if current == scripts.get_current_head():
            return
        if current and current not in {script.revision for script in scripts.walk_revisions()}:
            raise GazelensError(
                f"The database {describe(self.engine)} was written by a newer Gazelens. "
                "Upgrade Gazelens to open it; nothing was changed."
            )
        if current and not upgrade:
            raise GazelensError(
                f"The database {describe(self.engine)} is from an older Gazelens. Stop whatever "
                "uses it, then run `gazelens migrate`."
            )
        with self.write() as session:
            lock(session, "migration")  # the web server and the workers may start together
            config.attributes["connection"] = session.connection()
            command.upgrade(config, "head")
            correct_legacy_results(session)
