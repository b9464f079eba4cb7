"""Errors whose message is written for the user: it names the cause and the cure."""

from collections.abc import Sequence
from typing import Any


class GazelensError(Exception):
    """Shown as it is, without a traceback."""


class NotFound(GazelensError):
    """A corpus, item, run, job or result that does not exist."""


class Forbidden(GazelensError):
    """Something that this user may see but not do."""


class NotSignedIn(GazelensError):
    """No credentials, or wrong ones."""


class TooManyAttempts(GazelensError):
    """Passwords are not checked, or requests not answered, for now."""


class Replaced(GazelensError):
    """An interactive request that a newer one has taken the place of."""


class NoWorker(GazelensError):
    """An interactive request that no worker can answer for now."""


class NoTagger(GazelensError):
    """There is no part-of-speech tagger for a language."""


class Unreachable(GazelensError):
    """A download that failed for reasons outside Gazelens; trying again may help."""


class DatabaseDown(Exception):
    """The database does not answer for now. Jobs wait for it, and pages say so.

    It is no GazelensError, so that nothing takes it for a fault of the user's input.
    """


class DiskFull(DatabaseDown):
    """The database has no space to write. Whatever waits out an outage waits for this too."""


def explain_invalid(problems: Sequence[Any]) -> str:
    """Pydantic's list of errors as one message."""
    sentences = []
    for problem in problems:
        place = ".".join(str(part) for part in problem["loc"] if part not in ("body", "query"))
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        sentences.append(f"{place}: {message}." if place else f"{message}.")
    return " ".join(sentences)
