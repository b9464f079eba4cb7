"""An upload's routes and pages: add files, correct how they are read, preview, and import."""

from typing import Annotated

import anyio
from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import RedirectResponse, Response

from gazelens.errors import GazelensError
from gazelens.features.upload.page import preview_values
from gazelens.features.upload.params import Destination, enqueue_import
from gazelens.features.upload.view.preview import preview_upload
from gazelens.features.upload.view.preview_json import preview_json
from gazelens.formats.files import MAX_UPLOAD_BYTES
from gazelens.formats.reading import ImportSettings, Role
from gazelens.store.deletion.leftovers import discard_old_uploads
from gazelens.store.imports.uploads import Upload, import_of
from gazelens.store.locks import lock_corpus
from gazelens.tables import Json
from gazelens.ui.dependencies import ReadSession, UserStore
from gazelens.ui.launching import Job
from gazelens.ui.rendering import render

api = APIRouter(tags=["uploads"])
pages = APIRouter()


def _open_upload(store: UserStore, upload_id: str) -> Upload:
    return Upload(store.settings, upload_id, store.access.user_id)


UserUpload = Annotated[Upload, Depends(_open_upload)]


@api.post("/uploads", status_code=201)
def create_upload(store: UserStore, session: ReadSession) -> Json:
    """Starts an empty upload, and gives its id. Add files to it, then import it."""
    discard_old_uploads(session, store.settings)
    return {"id": Upload.create(store.settings, store.access.user_id).id}


@api.put("/uploads/{upload_id}/files", status_code=201, max_body_size=MAX_UPLOAD_BYTES)
async def add_file(
    request: Request,
    upload: UserUpload,
    name: Annotated[str, Query(min_length=1, max_length=500, pattern=r"^[^\x00-\x1f]+$")],
    role: Role = "auto",
) -> Json:
    """Adds a file to an upload, and gives its id. The request's body is the file itself."""
    path, bytes_left = upload.new_path(), upload.bytes_left()
    with upload.receiving(path, name, role) as draft:
        async with await anyio.open_file(draft, "wb") as file:
            async for chunk in request.stream():
                bytes_left -= len(chunk)
                if bytes_left < 0:
                    raise GazelensError(
                        f"With {name}, the upload is larger than {MAX_UPLOAD_BYTES // 2**30} GiB. "
                        "Import the files in several parts."
                    )
                await file.write(chunk)
    return {"id": path.name}


@api.delete("/uploads/{upload_id}/files/{file_id}")
def remove_file(upload: UserUpload, file_id: str) -> Json:
    """Takes one file out of an upload."""
    upload.remove(file_id)
    return {"deleted": file_id}


@api.put("/uploads/{upload_id}/settings")
def set_settings(upload: UserUpload, settings: ImportSettings) -> ImportSettings:
    """Replaces your corrections to how the upload's files are read."""
    upload.save_settings(settings)
    return settings


@api.get("/uploads/{upload_id}")
def get_preview(session: ReadSession, upload: UserUpload, corpus: str = "") -> Json:
    """What each file holds, and the report that importing them into this corpus would give."""
    return dict(preview_json(preview_upload(session, upload, corpus)))


@api.post("/uploads/{upload_id}/import", status_code=202)
def import_upload(store: UserStore, upload_id: str, destination: Destination) -> Job:
    """Queues the import into a corpus. A second request gets the job of the first."""
    with store.write() as session:
        lock_corpus(session, destination.corpus)
        job = import_of(session, upload_id)
        if job is None:
            job = enqueue_import(session, _open_upload(store, upload_id), destination.corpus)
        elif job.parameters["corpus"] != destination.corpus:
            raise GazelensError(
                f"These files have gone to the corpus {job.parameters['corpus']}. Add them again."
            )
        return Job.model_validate(job)


@api.delete("/uploads/{upload_id}")
def discard_upload(upload: UserUpload) -> Json:
    """Discards an upload with all its files."""
    upload.discard()
    return {"deleted": upload.id}


@pages.get("/upload")
def upload_page(request: Request) -> Response:
    """The form that uploads files."""
    return render(request, "features/upload/upload.html", {"limit": MAX_UPLOAD_BYTES})


@pages.get("/uploads/{upload_id}")
def preview_page(
    request: Request, store: UserStore, session: ReadSession, upload_id: str, corpus: str = ""
) -> Response:
    """The preview of an upload, or a redirect to its job once its import is launched."""
    if job := import_of(session, upload_id):
        return RedirectResponse(f"/jobs/{job.id}", 303)
    values = preview_values(session, _open_upload(store, upload_id), corpus)
    return render(request, "features/upload/preview.html", values)
