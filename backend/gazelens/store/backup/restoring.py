"""Restore an archive wholly, or not at all."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from sqlalchemy.exc import IntegrityError, OperationalError

from gazelens.disk import is_disk_full
from gazelens.errors import DatabaseDown, GazelensError
from gazelens.store.backup import archive
from gazelens.store.backup.checks import check
from gazelens.store.backup.contents import of_corpora
from gazelens.store.backup.files import Placement
from gazelens.store.backup.merging import Merge
from gazelens.store.backup.owners import find_owner, match_accounts
from gazelens.store.backup.planning import Choices, plan
from gazelens.store.backup.staging import Staged, stage
from gazelens.store.database import Store
from gazelens.store.runs.legacy_results import correct_legacy_results
from gazelens.wording import count, first_few


class _Uncertain(Exception):
    """The commit may have succeeded, so the files must stay."""


def restore(
    store: Store, path: Path, choices: Choices, say: Callable[[str], None] = lambda message: None
) -> list[str]:
    """Add an archive's contents to an installation. `say` gets progress messages.

    Returns sentences that tell the user what was added. Raises GazelensError if nothing was.
    """
    with ExitStack() as stack:
        try:
            opened = stack.enter_context(archive.reading(path))
            staged = stack.enter_context(stage(opened, store.settings, say))
            say("Checking the backup")
            check(staged)
            return _store(staged, store, choices, say)
        except _Uncertain as error:
            raise GazelensError(
                f"The database stopped answering as {path} was being committed. Restore it again "
                "when it is back; nothing will be added twice."
            ) from error
        except (GazelensError, DatabaseDown, IntegrityError, OperationalError, OSError) as error:
            reason = _explained(error, store)
            raise GazelensError(f"Cannot restore {path}: {reason} Nothing was changed.") from None


def _explained(error: Exception, store: Store) -> str:
    if is_disk_full(error) or "disk is full" in str(error):  # the second is the staged database's
        return f"a disk is full. Make room for {store.settings.home} and the database."
    if isinstance(error, GazelensError):
        return str(error)
    reason = str(getattr(error, "orig", error)).splitlines()[0]
    if isinstance(error, IntegrityError):
        return (
            f"one of its rows clashes with one that is here ({reason}). Try again, or leave its "
            "corpus out with --skip NAME."
        )
    return f"{reason}. Check that the database answers and that {store.settings.home} has room."


def _store(staged: Staged, store: Store, choices: Choices, say: Callable[[str], None]) -> list[str]:
    if choices.owner is not None:  # a slip should not wait until all questions are answered
        with store.read() as session:
            find_owner(choices.owner, session.connection(), staged.connection)
    arrivals, skipped = plan(staged, store, choices, say)
    with store.read() as session:
        accounts = match_accounts(staged.connection, session.connection(), arrivals, choices)
    imports = staged.connection.execute(of_corpora("imports", [arrival.id for arrival in arrivals]))
    import_ids = [row.id for row in imports]
    placement = Placement(staged.folder, store.settings.home)
    committing = False
    try:
        with store.write() as session:
            notes = Merge(staged.connection, session, arrivals, say).run(choices, accounts)
            originals = placement.add_originals(import_ids)
            placement.give_models(accounts.same)
            models, different = placement.add_models()
            correct_legacy_results(session)
            committing = True
    except BaseException as error:
        if committing and isinstance(error, DatabaseDown) and not is_disk_full(error):
            raise _Uncertain from error
        if isinstance(error, Exception) or not committing:  # Ctrl-C does not stop a commit
            placement.undo()
        raise
    if originals:
        notes.append(f"Added {count(originals, 'original file')}.")
    if models:
        notes.append(f"Added {count(len(models), 'model')}: {first_few(models)}.")
    if different:
        notes.append(f"Left out models that are here with other files: {first_few(different)}.")
    if skipped:
        notes.append(f"Skipped {first_few(skipped)}.")
    return notes or ["The backup holds nothing to add."]
