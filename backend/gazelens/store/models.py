"""Which models a user may have loaded."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from gazelens.attribution.hub import absolute_name, is_plain_name
from gazelens.errors import Forbidden
from gazelens.settings import Settings
from gazelens.store.access import access_of
from gazelens.store.locks import lock
from gazelens.store.schema import AllowedModelRow


def allowed_models(session: Session) -> Sequence[str]:
    """Patterns such as distilbert/*. With none, any model may load."""
    return sorted(session.scalars(select(AllowedModelRow.pattern)))


def allow_models(session: Session, patterns: Iterable[str]) -> None:
    lock(session, "allowed models")
    session.execute(delete(AllowedModelRow))
    kept = {pattern.strip() for pattern in patterns} - {""}
    session.add_all(AllowedModelRow(pattern=pattern) for pattern in kept)


def permitted_model(session: Session, name: str, revision: str | None = None) -> str:
    """The name as a job stores it. A user's name for a model never touches the file system."""
    name = name.strip()
    if access_of(session).is_operator:
        if name not in shelved_models(session.info["settings"]):
            name = absolute_name(name)
    elif not is_plain_name(name):
        raise Forbidden(
            "This server does not load a model from a path. Give a Hugging Face id, or ask an "
            "admin to put the model's folder into the data folder as models/NAME."
        )
    patterns = allowed_models(session)
    # Anyone on the hub can add a revision to any model, by opening a pull request.
    asked = f"{name}@{revision}" if revision else name
    fitting = [each for each in patterns if ("@" in each) == bool(revision)]
    if patterns and not any(fnmatchcase(asked.lower(), each.lower()) for each in fitting):
        raise Forbidden(
            f"This server loads only these models: {', '.join(patterns)}. Choose one of them, or "
            f"ask an admin to allow {asked}."
        )
    return name


def shelved_models(settings: Settings) -> list[str]:
    found = settings.models.glob("*/config.json")
    return sorted(f"models/{path.parent.name}" for path in found)


def offered_models(session: Session, first: Iterable[str]) -> list[str]:
    """For a form: these, then the server's own, as far as the user may load them."""
    named = [pattern for pattern in allowed_models(session) if is_plain_name(pattern)]
    offered = []
    for name in [*first, *shelved_models(session.info["settings"]), *named]:
        with suppress(Forbidden):
            offered.append(permitted_model(session, name))
    return list(dict.fromkeys(offered))
