"""The JSON API for excluding a reader, or putting them in a group.

A reader's key is arbitrary text, so it goes in the query and not in the path.
"""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field, field_validator

from gazelens.saliency.sources import EVERY
from gazelens.store.corpora import editing
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.description import keeping_summaries
from gazelens.tables import Json
from gazelens.ui.dependencies import UserStore

api = APIRouter(tags=["readers"])


class ReaderChange(BaseModel):
    """What is not named stays as it is."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    excluded: bool = False
    group: str | None = Field(None, max_length=100, description="Empty or null for no group.")

    @field_validator("group")
    @classmethod
    def _check_group(cls, group: str | None) -> str | None:
        if group == EVERY:
            raise ValueError(f"{EVERY} stands for all groups. Choose another name.")
        return group or None


# A more exact return type would change the API's schema.
@api.patch("/corpora/{name}/readers")
def change_reader(store: UserStore, name: str, reader: str, change: ReaderChange) -> Json:
    """Excludes or includes a reader, or puts them in a group. The answer has what was set."""
    changes = change.model_dump(exclude_unset=True)
    with store.write() as session:
        corpus = corpus_row(session, name)
        with keeping_summaries(session, corpus):
            editing.mark_reader(session, corpus.id, reader, changes)
    return {"reader": reader, **changes}
