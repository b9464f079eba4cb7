"""The JSON API for deleting. Each DELETE has a twin, GET .../deletion, that says what would go."""

from typing import Annotated

from fastapi import APIRouter, Query

from gazelens.store.deletion import consequences, deleting
from gazelens.store.deletion.consequences import Consequences
from gazelens.tables import Json
from gazelens.ui.dependencies import ReadSession, UserStore
from gazelens.wording import count

router = APIRouter(tags=["deleting"])
WithSharedFiles = Annotated[
    bool, Query(description="Also delete the original files that hold other readers too.")
]


@router.get("/corpora/{name}/deletion")
def before_deleting_corpus(session: ReadSession, name: str) -> Consequences:
    """What deleting this corpus would remove. Nothing changes."""
    return consequences.of_corpus(session, name)


@router.delete("/corpora/{name}")
def delete_corpus(store: UserStore, name: str) -> Json:
    """Deletes a corpus with its files, runs, results and pins, whoever made them."""
    with store.write() as session:
        deleting.delete_corpus(session, name)
    return {"deleted": name}


@router.get("/corpora/{name}/imports/{import_id}/deletion")
def before_deleting_import(session: ReadSession, name: str, import_id: str) -> Consequences:
    """What deleting this import would remove. Nothing changes."""
    return consequences.of_import(session, name, import_id)


@router.delete("/corpora/{name}/imports/{import_id}")
def delete_import(store: UserStore, name: str, import_id: str) -> Json:
    """Deletes an import with its files and trials, and the texts that nothing else needs."""
    with store.write() as session:
        deleting.delete_import(session, name, import_id)
    return {"deleted": import_id}


# A reader's key is arbitrary text, so it goes in the query and not in the path.
@router.get("/corpora/{name}/readers/deletion")
def before_deleting_reader(
    session: ReadSession, name: str, reader: str, with_shared_files: WithSharedFiles = False
) -> Consequences:
    """What deleting this reader would remove. Nothing changes."""
    return consequences.of_reader(session, name, reader, with_shared_files)


@router.delete("/corpora/{name}/readers")
def delete_reader(
    store: UserStore, name: str, reader: str, with_shared_files: WithSharedFiles = False
) -> Json:
    """Deletes a reader with their trials and files, and the results and pins that show them."""
    with store.write() as session:
        plan = deleting.delete_reader(session, name, reader, with_shared_files)
    shared = [file["name"] for file in plan.shared_files]
    notice = (
        f"{reader} is deleted, but their data is still in {count(len(shared), 'original file')} "
        f"with other readers' data: {', '.join(shared)}. Deleting an import removes its files."
    )
    return {"reader": reader, "notice": notice if shared else None}


@router.get("/corpora/{name}/runs/{run_id}/deletion")
def before_deleting_run(session: ReadSession, name: str, run_id: str) -> Consequences:
    """What deleting this run would remove. Nothing changes."""
    return consequences.of_run(session, name, run_id)


@router.delete("/corpora/{name}/runs/{run_id}")
def delete_run(store: UserStore, name: str, run_id: str) -> Json:
    """Deletes a run with its job and result."""
    with store.write() as session:
        deleting.delete_run(session, name, run_id)
    return {"deleted": run_id}


@router.get("/models/{model}/deletion")
def before_deleting_model(session: ReadSession, model: str) -> Consequences:
    """What deleting this trained model would remove. Nothing changes."""
    return consequences.of_model(session, f"models/{model}")


@router.delete("/models/{model}")
def delete_model(store: UserStore, model: str) -> Json:
    """Deletes a trained model, named without models/. Its runs stay."""
    with store.write() as session:
        deleting.delete_model(session, f"models/{model}")
    return {"deleted": f"models/{model}"}


@router.get("/corpora/{name}/links/{link_id}/deletion")
def before_revoking_link(session: ReadSession, name: str, link_id: str) -> Consequences:
    """What revoking this recording link would do. Nothing changes."""
    return consequences.of_link(session, name, link_id)
