"""The JSON API for admins; `admission` keeps everyone else from these paths."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from gazelens.store.accounts import members
from gazelens.store.accounts.allowed_models import allow_models, allowed_models
from gazelens.store.accounts.users import user_row, user_rows
from gazelens.store.corpora import links
from gazelens.store.jobs import queue
from gazelens.tables import Json
from gazelens.ui.dependencies import ReadSession, UserStore

router = APIRouter(prefix="/admin", tags=["admin"])


class AllowedModels(BaseModel):
    model_config = ConfigDict(extra="forbid")
    lines: str = Field(
        max_length=20_000, description="One name a line; * stands for anything. Empty allows all."
    )


class Heir(BaseModel):
    model_config = ConfigDict(extra="forbid")
    to: str = Field(max_length=100, description="The name of an active member or admin.")


@router.get("/users")
def list_users(session: ReadSession) -> list[Json]:
    """Every account's name and role, and whether it is disabled."""
    return [
        {"name": user.name, "role": user.role, "disabled": user.disabled}
        for user in user_rows(session)
    ]


@router.get("/leavers")
def list_leavers(session: ReadSession) -> list[Json]:
    """The disabled accounts that still own something."""
    leavers = []
    for user in user_rows(session):
        if user.disabled and (holdings := members.holdings_of(session, user)):
            corpora = [{"name": row.name, "shared": row.shared} for row in holdings.corpora]
            counts = {"models": len(holdings.models), "links": len(holdings.links)}
            leavers.append({"name": user.name, "corpora": corpora, **counts})
    return leavers


@router.post("/leavers/{name}/hand-over")
def hand_over(store: UserStore, name: str, heir: Heir) -> Json:
    """Gives a disabled account's corpora, trained models and links to another."""
    with store.write() as session:
        holdings = members.hand_over(session, user_row(session, name), user_row(session, heir.to))
    return {"notice": f"{heir.to} now has {holdings}."}


@router.get("/links")
def list_all_links(session: ReadSession) -> list[Json]:
    """Everybody's recording links. `corpus` is null for another's private one."""
    return [dict(link) for link in links.all_links(session)]


@router.post("/links/{link_id}/revoke")
def revoke_any_link(store: UserStore, link_id: str) -> Json:
    """Revokes anybody's recording link. Its recordings stay."""
    with store.write() as session:
        links.link_row(session, link_id).revoked = True
    return {"revoked": link_id}


@router.get("/allowed-models")
def get_allowed_models(session: ReadSession) -> AllowedModels:
    """The models that may be used, one name or pattern a line. Empty allows all."""
    return AllowedModels.model_construct(lines="\n".join(allowed_models(session)))


@router.put("/allowed-models")
def set_allowed_models(store: UserStore, models: AllowedModels) -> AllowedModels:
    """Replaces the list of models that may be used. It also holds for jobs that wait."""
    with store.write() as session:
        allow_models(session, models.lines.splitlines())
        return get_allowed_models(session)


@router.post("/jobs/{job_id}/cancel")
def cancel_any_job(store: UserStore, job_id: str) -> Json:
    """Cancels anybody's job. Of another's private job, the answer tells nothing."""
    with store.write() as session:
        queue.cancel(session, queue.find_job(session, job_id, hidden_too=True))
    return {"id": job_id}
