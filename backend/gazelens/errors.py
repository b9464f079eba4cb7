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


# By the type of a Pydantic error. They are filled in from its context, and `value` is the input.
_PLAIN_MESSAGES = {
    "missing": "this is needed",
    "extra_forbidden": "there is no such option",
    "int_parsing": "“{value}” is not a whole number",
    "int_from_float": "{value} is not a whole number",
    "int_parsing_size": "that number is too large",
    "float_parsing": "“{value}” is not a number",
    "finite_number": "“{value}” is not a finite number",
    "greater_than": "{value} is too small; it must be above {gt}",
    "greater_than_equal": "{value} is too small; it must be at least {ge}",
    "less_than": "{value} is too large; it must be below {lt}",
    "less_than_equal": "{value} is too large; it must be at most {le}",
    "too_short": "give at least {min_length}",
    "too_long": "give at most {max_length}",
    "string_too_long": "it may have at most {max_length} characters",
    "literal_error": "choose {expected}",
}
_MAX_QUOTED = 40  # characters of a value


def explain_invalid(problems: Sequence[Any]) -> str:
    """Pydantic's list of errors as one message. A sentence on a field begins with "name: "."""
    sentences = []
    for problem in problems:
        parts = [part for part in problem["loc"] if part not in ("body", "query")]
        plain = _PLAIN_MESSAGES.get(problem["type"], "") if parts else ""
        if "{value}" in plain and len(parts) > 1 and isinstance(parts[-1], int):
            parts.pop()  # the value says better than its index which of a list is meant
        if plain:
            limits = {name: _whole(limit) for name, limit in problem.get("ctx", {}).items()}
            message = plain.format_map({**limits, "value": str(problem["input"])[:_MAX_QUOTED]})
        else:
            message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        place = ".".join(map(str, parts))
        sentences.append(f"{place}: {message}." if place else f"{message}.")
    return " ".join(sentences)


def _whole(limit: object) -> object:
    return int(limit) if isinstance(limit, float) and limit.is_integer() else limit
