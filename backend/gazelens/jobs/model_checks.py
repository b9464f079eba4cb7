"""What can be known against a model before its job is launched, from config.json alone."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Text, cast, exists, select
from sqlalchemy.orm import Session

from gazelens.attribution.models.hub import (
    KIND_TITLES,
    ModelCard,
    TaskName,
    describe_model,
    locate_model,
)
from gazelens.errors import GazelensError, Unreachable
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.locks import is_writing
from gazelens.store.schema import ItemRow

Found = TypeVar("Found")


def if_readable(session: Session, read_model: Callable[[], Found]) -> Found | None:
    """What `read_model` finds. None if the model cannot be read just now; its job then checks.

    A model that is gone or unsuitable raises.
    """
    if is_writing(session):  # a download must not hold up other transactions
        return None
    try:
        return read_model()
    except Unreachable as error:
        if _is_refused_by_hub(error):
            raise
        return None


def _is_refused_by_hub(error: BaseException) -> bool:
    """Whether the hub answered as it does for a wrong id. Its client may wrap that answer."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404):
        return True
    return error.__cause__ is not None and _is_refused_by_hub(error.__cause__)


def require_model(session: Session, name: str, task: TaskName | None = None) -> None:
    """Raise if there is surely no model of this permitted name, or it is not for that task."""
    folder = session.info["settings"].models
    if task is None:
        if_readable(session, lambda: locate_model(name, None, folder))
        return
    card = if_readable(session, lambda: describe_model(name, None, folder))
    if card and card.task != task:
        wanted = KIND_TITLES[task].removesuffix(" with no prompt")
        raise GazelensError(f"{name} is not {wanted}. Choose one that is.")


def require_inputs(session: Session, corpus: Corpus, card: ModelCard) -> None:
    """Raise if no item of the corpus has what the model, or its prompt, must be given."""
    prompt = card.prompt or ""
    if "{question}" in prompt and not corpus.has_questions:
        raise GazelensError(f"{corpus.name} has no questions. Take {{question}} out of the prompt.")
    if "{choices}" in prompt and not _has_options(session, corpus):
        raise GazelensError(f"{corpus.name} has no options. Take {{choices}} out of the prompt.")
    if card.task == "choice" and not _has_options(session, corpus):
        raise GazelensError(
            f"{card.name} chooses between options, but {corpus.name} has none. Choose another "
            "model, or a corpus with multiple-choice questions."
        )


def _has_options(session: Session, corpus: Corpus) -> bool:
    conditions = ItemRow.corpus_id == corpus.id, cast(ItemRow.choices, Text) != "[]"
    return bool(session.scalar(select(exists().where(*conditions))))


def require_words(corpus: Corpus) -> None:
    """Raise if the corpus has no text, as a tag dictionary has none."""
    if not corpus.words:
        raise GazelensError(f"{corpus.name} has no texts. Upload some, or choose another corpus.")
