"""The JSON API for what things are called: the names of runs, and the terms of the pages."""

import unicodedata

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from gazelens.errors import GazelensError
from gazelens.saliency.findings.scores import CEILING_TITLE, READERS_TITLE
from gazelens.saliency.runs import name_runs, named_run
from gazelens.store.deletion.deleting import run_to_delete
from gazelens.store.locks import lock_corpus
from gazelens.store.runs.scores import finished_runs
from gazelens.text.baselines import BASELINES
from gazelens.ui.dependencies import UserStore
from gazelens.ui.terms import TERMS, Term

router = APIRouter(tags=["labels"])
MAX_NAME = 60  # characters
# Tables have these rows beside the runs.
_RESERVED = (CEILING_TITLE, READERS_TITLE, *(baseline.title for baseline in BASELINES.values()))


class RunChanges(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: str | None = Field(
        None, description=f"Up to {MAX_NAME} characters. An empty name brings the default back."
    )


class RunNames(BaseModel):
    id: str
    name: str | None = Field(description="The name that a user gave, if any.")
    title: str = Field(description="What tables and figures call the run.")
    default_title: str


@router.patch("/corpora/{name}/runs/{run_id}")
def rename_run(store: UserStore, name: str, run_id: str, changes: RunChanges) -> RunNames:
    """Whoever may delete a run may rename it. Pins keep the name that it had."""
    with store.write() as session:
        lock_corpus(session, name)  # or two runs could take one name at once
        row = run_to_delete(session, name, run_id)
        if not row.finished:
            raise GazelensError("This run has not finished. Name it when it has.")
        if "name" in changes.model_fields_set:
            runs = name_runs(finished_runs(session, row.corpus_id))
            taken = [run.title for run in runs if run.id != row.id]
            row.name = _checked(changes.name or "", taken) or None
        run = named_run(session, row)
        return RunNames(id=run.id, name=row.name, title=run.title, default_title=run.default_title)


def _checked(typed: str, taken: list[str]) -> str:
    """The name on one line. Raises if it is too long, is not text, or is another source's."""
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if len(name) > MAX_NAME:
        raise GazelensError(f"A name has at most {MAX_NAME} characters. This one has {len(name)}.")
    # XML, and so Excel and SVG, cannot hold these.
    if any(unicodedata.category(sign) in ("Cc", "Cs") or sign in "\ufffe\uffff" for sign in name):
        raise GazelensError("A name cannot hold control characters. Type it anew.")
    if name.casefold() in [title.casefold() for title in (*taken, *_RESERVED)]:
        raise GazelensError(f"Another run or a baseline is called “{name}”. Choose another name.")
    return name


@router.get("/terms")
def list_terms() -> list[Term]:
    """The definitions that pages show for their terms."""
    return list(TERMS)
