"""The JSON API for the catalogue."""

from fastapi import APIRouter

from gazelens.catalogue.entries import CATALOGUE
from gazelens.features.catalogue.params import AddCorpus, name_of_copy
from gazelens.tables import Json
from gazelens.ui.dependencies import UserStore
from gazelens.ui.launching import Job, submit

api = APIRouter(tags=["jobs"])


@api.get("/catalogue")
def list_catalogue() -> list[Json]:
    return [{"name": name, **vars(entry.about)} for name, entry in CATALOGUE.items()]


@api.post("/catalogue/{name}", status_code=202)
def add_corpus(store: UserStore, name: str) -> Job:
    with store.read() as session:
        corpus_name = name_of_copy(session, name)
    return submit(store, AddCorpus(corpus=corpus_name, entry=None if corpus_name == name else name))
