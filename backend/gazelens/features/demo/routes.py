"""The button that runs the rest of the demo."""

from fastapi import APIRouter

from gazelens.features.demo.params import start_slow_methods
from gazelens.ui.dependencies import UserStore
from gazelens.ui.launching import Job

api = APIRouter(tags=["jobs"])


@api.post("/demo/slow-methods", status_code=202)
def run_slow_methods(store: UserStore) -> Job:
    """Queue the demo's slow methods, unless they were queued before. Gives the demo's job."""
    with store.write() as session:
        return Job.model_validate(start_slow_methods(session))
