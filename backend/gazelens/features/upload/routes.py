"""The JSON API for uploads: add files, correct how they are read, preview, and import."""

from typing import Annotated

import anyio
from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import RedirectResponse, Response
from pydantic import BaseModel

from gazelens.errors import GazelensError
from gazelens.features.upload.page import asked, asked_roles, first_trial, free_name, offered
from gazelens.features.upload.params import Import
from gazelens.features.upload.view.excerpts import counted, summarise
from gazelens.features.upload.view.preview import preview
from gazelens.formats.corrections import signature
from gazelens.formats.files import MAX_UPLOAD_BYTES
from gazelens.formats.reading import ImportSettings, ReadFile, Role
from gazelens.formats.tables import JOINABLE, ROLES
from gazelens.gaze.detection import Detection
from gazelens.importing.summary import describe_annotations
from gazelens.jobs.fields import describe_fields
from gazelens.jobs.kind import enqueue, parse_parameters
from gazelens.registry import find_kind
from gazelens.store.corpora.corpus import corpus_rows
from gazelens.store.deletion.leftovers import discard_old_uploads
from gazelens.store.imports.reports import report_on
from gazelens.store.imports.uploads import Upload, import_of
from gazelens.store.locks import lock_corpus
from gazelens.tables import Json
from gazelens.ui.dependencies import ReadSession, UserStore
from gazelens.ui.import_controls import BUTTONS, CONTROLS
from gazelens.ui.launching import Job
from gazelens.ui.rendering import render

api = APIRouter(tags=["uploads"])
pages = APIRouter()


def _upload(store: UserStore, upload_id: str) -> Upload:
    return Upload(store.settings, upload_id, store.access.user_id)


TheUpload = Annotated[Upload, Depends(_upload)]


class Destination(BaseModel):
    corpus: str


@api.post("/uploads", status_code=201)
def create_upload(store: UserStore, session: ReadSession) -> Json:
    discard_old_uploads(session, store.settings)
    return {"id": Upload.create(store.settings, store.access.user_id).id}


@api.put("/uploads/{upload_id}/files", status_code=201, max_body_size=MAX_UPLOAD_BYTES)
async def add_file(
    request: Request,
    upload: TheUpload,
    name: Annotated[str, Query(min_length=1, max_length=500, pattern=r"^[^\x00-\x1f]+$")],
    role: Role = "auto",
) -> Json:
    """The body is the file itself, and is streamed to disk."""
    path, room = upload.new_path(), upload.bytes_left()
    with upload.receiving(path, name, role) as draft:
        async with await anyio.open_file(draft, "wb") as file:
            async for part in request.stream():
                if (room := room - len(part)) < 0:
                    raise GazelensError(
                        f"With {name}, the upload is larger than {MAX_UPLOAD_BYTES // 2**30} GiB. "
                        "Import the files in several parts."
                    )
                await file.write(part)
    return {"id": path.name}


@api.delete("/uploads/{upload_id}/files/{file_id}")
def remove_file(upload: TheUpload, file_id: str) -> Json:
    upload.remove(file_id)
    return {"deleted": file_id}


@api.put("/uploads/{upload_id}/settings")
def set_settings(upload: TheUpload, settings: ImportSettings) -> ImportSettings:
    upload.save_settings(settings)
    return settings


@api.get("/uploads/{upload_id}")
def get_preview(session: ReadSession, upload: TheUpload, corpus: str = "") -> Json:
    """What each file holds, and the report that importing them into this corpus would give."""
    found = preview(session, upload, corpus)
    files = [
        {
            "name": file.name,
            "error": file.error and str(file.error),
            "table": file.guess and {"signature": signature(file.guess.header), **vars(file.guess)},
            **(summarise([file.contents]) if file.contents else {}),
        }
        for file in found.files
    ]
    report = found.assembly and report_on(found.assembly.dataset)
    return {
        "ready": found.is_ready,
        "partial": found.is_partial,
        "error": found.error,
        "questions": found.questions,
        "language": found.assembly and found.assembly.language.code,
        "files": files,
        "report": report,
    }


@api.post("/uploads/{upload_id}/import", status_code=202)
def import_upload(store: UserStore, upload_id: str, destination: Destination) -> Job:
    """An upload is imported once: a second request gets the job of the first."""
    with store.write() as session:
        lock_corpus(session, destination.corpus)
        if (job := import_of(session, upload_id)) is None:
            upload = _upload(store, upload_id)
            files = [{**dict(file), "path": file.path.name} for file in upload.files()]
            given = {"files": files, "settings": upload.settings(), "upload": upload.id}
            parameters = parse_parameters(
                find_kind(Import.kind), {"corpus": destination.corpus, **given}
            )
            parameters.check(session)
            job = enqueue(session, parameters)
        elif (first := job.parameters["corpus"]) != destination.corpus:
            raise GazelensError(f"These files have gone to the corpus {first}. Add them again.")
        return Job.model_validate(job)


@api.delete("/uploads/{upload_id}")
def discard_upload(upload: TheUpload) -> Json:
    upload.discard()
    return {"deleted": upload.id}


@pages.get("/upload")
def upload_page(request: Request) -> Response:
    return render(request, "features/upload/upload.html", {"limit": MAX_UPLOAD_BYTES})


@pages.get("/uploads/{upload_id}")
def preview_page(
    request: Request, store: UserStore, session: ReadSession, upload_id: str, corpus: str = ""
) -> Response:
    if job := import_of(session, upload_id):
        return RedirectResponse(f"/jobs/{job.id}", 303)
    upload = Upload(store.settings, upload_id, store.access.user_id)
    given, names = upload.files(), [row.name for row in corpus_rows(session)]
    corpus = corpus or free_name(given[0].name.split("/")[0] if given else "", names)
    found = preview(session, upload, corpus)
    tables: dict[str, list[ReadFile]] = {}
    for file in found.files:
        if file.guess:
            tables.setdefault(signature(file.guess.header), []).append(file)
    contents = [counted(file.contents) for file in found.files if file.contents]
    values = {
        "upload": upload,
        "limit": MAX_UPLOAD_BYTES,
        "given": given,
        "settings": upload.settings(),
        "asked": asked(found, upload.settings()),
        "offered": offered(found, upload.settings()),
        "CONTROLS": CONTROLS,
        "BUTTONS": BUTTONS,
        "asked_roles": {key: asked_roles(found, files) for key, files in tables.items()},
        "zip": zip,
        "target": corpus,
        "corpora": names,
        "preview": found,
        "summarise": summarise,
        "describe_annotations": describe_annotations,
        "report": found.assembly and report_on(found.assembly.dataset),
        "tables": tables,
        "ROLES": ROLES,
        "JOINABLE": JOINABLE,
        "has_samples": any(each.has_samples for each in contents),
        "variables": sorted({name for each in contents for name in each.variables}),
        "detection_fields": describe_fields(Detection),
        **first_trial(found),
    }
    return render(request, "features/upload/preview.html", values)
