"""The JSON API for corpora and their views."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse, Response
from pydantic import BaseModel, ConfigDict, Field

from gazelens.errors import NotFound
from gazelens.registry import view_kinds
from gazelens.saliency.maps import open_corpus
from gazelens.saliency.view_kinds import ViewKind
from gazelens.store.accounts.sharing import Sharing, set_sharing, sharing_of
from gazelens.store.corpora import editing
from gazelens.store.corpora.corpus import corpus_row, corpus_rows
from gazelens.store.corpora.description import keeping_summaries
from gazelens.store.imports.contributions import contribution
from gazelens.store.imports.datasets import import_rows
from gazelens.tables import Json
from gazelens.ui.dependencies import ANALYSIS, CorpusMaps, ReadSession, UserStore, annotated
from gazelens.ui.downloads import csv_response, download_lock, json_of, spooled

router = APIRouter(tags=["corpora"])


@router.get("/corpora")
def list_corpora(session: ReadSession) -> list[Json]:
    """The corpora that you may see, each with its owner and whether it is shared."""
    return [
        asdict(open_corpus(session, row.name)) | asdict(sharing_of(session, row))
        for row in corpus_rows(session)
    ]


@router.get("/corpora/{name}")
def get_corpus(request: Request, maps: CorpusMaps) -> Json:
    """A corpus with its import reports and its finished runs."""
    run_fields = ("id", "model", "method", "options", "label_map", "provenance")
    return {
        **asdict(maps.corpus),
        **asdict(request.state.sharing),
        "imports": [
            {"id": row.id, "files": row.files, **row.report}
            | {"contributes": asdict(contribution(maps.session, row.id))}
            for row in import_rows(maps.session, maps.corpus.id)
        ],
        "runs": [
            {"title": run.title, **{name: getattr(run.row, name) for name in run_fields}}
            for run in maps.runs
        ],
    }


class CorpusChanges(BaseModel):
    model_config = ConfigDict(extra="forbid")
    title: str | None = Field(None, min_length=1, max_length=200)
    summary: str | None = Field(None, max_length=2000)
    language: str | None = Field(None, pattern=r"^[a-z]{2,3}$")


@router.patch("/corpora/{name}")
def change_corpus(store: UserStore, name: str, changes: CorpusChanges) -> Json:
    """Changes the title, summary or language. A new language deletes a tagger's tags."""
    with store.write() as session:
        row = corpus_row(session, name)
        with keeping_summaries(session, row):
            editing.change_about(session, row, changes.model_dump(exclude_none=True))
        return row.about


class SharingChange(BaseModel):
    model_config = ConfigDict(extra="forbid")
    shared: bool = Field(description="Whether everyone who can sign in sees it.")


@router.put("/corpora/{name}/sharing")
def share_corpus(store: UserStore, name: str, change: SharingChange) -> Sharing:
    """Shares a corpus or makes it private. Its files, runs, results and jobs follow it."""
    with store.write() as session:
        row = corpus_row(session, name)
        return set_sharing(session, row, change.shared, row.owner_id)


@router.get("/corpora/{name}/imports/{import_id}/files/{kept_as}")
def get_original(store: UserStore, maps: CorpusMaps, import_id: str, kept_as: str) -> Response:
    """An uploaded file as it came."""
    for row in import_rows(maps.session, maps.corpus.id):
        for file in row.files:
            path = store.settings.originals / row.id / file.get("kept_as", "")
            if (row.id, file.get("kept_as")) == (import_id, kept_as) and path.is_file():
                name = file["name"].rsplit("/", 1)[-1]
                return FileResponse(path, filename=name, media_type="application/octet-stream")
    raise NotFound("This corpus has no such file.")


def _add_view(name: str, kind: ViewKind) -> None:
    """Add the routes of a view's JSON and CSV twins."""
    # Even where a page shows only some rows, its twins hold them all.
    dependencies = [] if kind.detail_of else ANALYSIS
    with_choices = annotated(choices=Annotated[kind.choices, Query()])

    @router.get(f"/corpora/{{name}}/{name}", name=f"get_{name}", dependencies=dependencies)
    @with_choices
    def as_json(maps: CorpusMaps, choices: Any) -> Response:
        """The view's finding, tables, warnings and facts, for the same query as its page."""
        view = kind.view(maps, choices)
        with download_lock(maps, view.tables.values()):
            return spooled(json_of(vars(view)), "application/json")

    @router.get(
        f"/corpora/{{name}}/{name}/{{table}}.csv", name=f"get_{name}_csv", dependencies=dependencies
    )
    @with_choices
    def as_csv(maps: CorpusMaps, table: str, choices: Any) -> Response:
        """One of the view's tables with all its rows, for the same query as its page."""
        tables = kind.view(maps, choices).tables
        with download_lock(maps, [tables.get(table)]):
            return csv_response(tables, table, f"{maps.corpus.name}-{name}")


for _name, _kind in view_kinds().items():
    _add_view(_name, _kind)
