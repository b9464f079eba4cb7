"""What the user chooses: which trials to list, and how to clean them."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.gaze.recipe import Recipe, begins_with
from gazelens.jobs.kind import CorpusName, Parameters
from gazelens.saliency.maps import cache_id, shared_cache
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.recordings import fixation_counts, message_lists
from gazelens.store.schema import CorpusRow

_MESSAGES_OFFERED = 200  # in the form
_MESSAGES_LISTED = 8  # in an error


class TrialsChoices(BaseModel):
    q: str = Field("", description="Text in the item, the trial's name or its problem.")
    reader: str = Field("", description="Only this reader's trials.")
    item: str = Field("", description="Only trials on this item.")
    condition: str = Field("*", description="Only this condition; * is any.")
    group: str = Field("", description="Only trials in this group, their own or their reader's.")
    status: Literal["", "included", "excluded", "suspect"] = ""
    page: int = Field(1, ge=1)


# The list's choices stay in a trial's address, so that previous and next follow its filters.
class ScanpathChoices(TrialsChoices):
    screen: int | None = Field(None, ge=1)
    show: Literal["recorded", "corrected", "both"] | None = None


# A base class of its own, so that `corpus` comes before the recipe's fields.
class _OnCorpus(Parameters):
    corpus: CorpusName


class Process(Recipe, _OnCorpus):
    kind = "process"
    changes_corpus = True

    def title(self) -> str:
        return f"Clean and correct {self.corpus}"

    def recipe(self) -> Recipe:
        """The parameters without the corpus."""
        return Recipe(**self.model_dump(exclude={"corpus"}))

    def check(self, session: Session) -> None:
        corpus = corpus_row(session, self.corpus)
        if not fixation_counts(session, corpus.id):
            raise GazelensError(
                f"{self.corpus} has no fixations to clean: it holds word measures or texts only. "
                "Import the tracker's own export or a fixation report."
            )
        for message in (self.period_start, self.period_end):
            if message:
                _require_message(session, corpus, message)


def _require_message(session: Session, corpus: CorpusRow, wanted: str) -> None:
    for messages in message_lists(session, corpus.id):
        if any(begins_with(message, wanted) for message in messages):
            return
    common = list(common_messages(session, corpus.id))[:_MESSAGES_LISTED]
    listed = ", ".join(f"“{message}”" for message in common)
    hint = f"The most common are {listed}." if common else "Its trials have no messages at all."
    raise GazelensError(f"No trial of {corpus.name} has the message “{wanted}”. {hint}")


def common_messages(session: Session, corpus_id: str) -> dict[str, int]:
    """How many trials have each message, the most common first.

    A first word is listed too where it finds more trials than any whole message does, as with
    `TRIALID 7`.
    """
    revision = session.get_one(CorpusRow, corpus_id).revision
    key = (cache_id(session, corpus_id), revision, "messages")
    return shared_cache.get(key, lambda: _count_messages(session, corpus_id))


def _count_messages(session: Session, corpus_id: str) -> dict[str, int]:
    by_message: Counter[str] = Counter()
    by_first_word: Counter[str] = Counter()
    for messages in message_lists(session, corpus_id):
        split = [message.split() for message in messages if message.strip()]
        # Each counts once in a trial. Unlike a set, a dict keeps the order that breaks ties.
        by_message.update(dict.fromkeys((" ".join(words) for words in split), 1))
        by_first_word.update(dict.fromkeys((words[0] for words in split), 1))
    most_for_one_message: dict[str, int] = {}  # by first word
    for message, trials in by_message.most_common():
        most_for_one_message.setdefault(message.split()[0], trials)
    first_words = {
        word: trials
        for word, trials in by_first_word.items()
        if trials > most_for_one_message[word]
    }
    return dict(Counter({**by_message, **first_words}).most_common(_MESSAGES_OFFERED))
