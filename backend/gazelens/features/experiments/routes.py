"""The JSON API for an experiment's regions."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from gazelens.features.experiments.view.region_lines import parse_regions
from gazelens.store.corpora import editing
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.description import keeping_summaries
from gazelens.store.corpora.items import load_items
from gazelens.tables import Json
from gazelens.ui.dependencies import UserStore

api = APIRouter(tags=["readers"])


class RegionLines(BaseModel):
    model_config = ConfigDict(extra="forbid")
    lines: str = Field(
        max_length=2**20, description="One region a line: item; name; words or word numbers."
    )


@api.put("/corpora/{name}/regions")
def put_regions(store: UserStore, name: str, body: RegionLines) -> Json:
    """Replaces all regions. The answer has each one's first and last word, counted from 0."""
    with store.read() as session:
        items = load_items(session, corpus_row(session, name).id)
    regions = parse_regions(body.lines, items)
    with store.write() as session:
        corpus = corpus_row(session, name)
        with keeping_summaries(session, corpus):
            editing.save_regions(session, corpus.id, regions)
    return {"regions": regions}
