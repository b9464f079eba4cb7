"""The JSON API for admins; `admission` keeps everyone else from these paths."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from gazelens.store import queue
from gazelens.store.accounts import user_rows
from gazelens.store.models import allow_models, allowed_models
from gazelens.store.schema import Json
from gazelens.web.dependencies import Reading, TheStore

router = APIRouter(prefix="/admin", tags=["admin"])


class AllowedModels(BaseModel):
    model_config = ConfigDict(extra="forbid")
    lines: str = Field(
        max_length=20_000, description="One name a line; * stands for anything. Empty allows all."
    )


@router.get("/users")
def list_users(session: Reading) -> list[Json]:
    return [
        {"name": user.name, "role": user.role, "disabled": user.disabled}
        for user in user_rows(session)
    ]


@router.get("/allowed-models")
def get_allowed_models(session: Reading) -> AllowedModels:
    return AllowedModels.model_construct(lines="\n".join(allowed_models(session)))


@router.put("/allowed-models")
def set_allowed_models(store: TheStore, given: AllowedModels) -> AllowedModels:
    with store.write() as session:
        allow_models(session, given.lines.splitlines())
        return get_allowed_models(session)


@router.post("/jobs/{job_id}/cancel")
def cancel_any_job(store: TheStore, job_id: str) -> Json:
    """Also another's private job, of which it tells nothing."""
    with store.write() as session:
        queue.cancel(session, queue.find_job(session, job_id, hidden_too=True))
    return {"id": job_id}
