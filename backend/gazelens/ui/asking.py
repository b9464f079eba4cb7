"""Hand an interactive request to a worker from a route, and wait for the answer."""

import time

import anyio
from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from gazelens.errors import GazelensError, NoWorker, Replaced
from gazelens.jobs.kind import Parameters
from gazelens.store.database import Store
from gazelens.store.jobs import requests, workers
from gazelens.store.schema import RequestRow
from gazelens.tables import Json
from gazelens.ui.rate_limit import rate_limit

PER_MINUTE = 300  # for one user; each pause in typing can ask for three answers
# Seconds between two looks for the answer: in the first seconds, and later.
_FIRST_POLL, _LATER_POLL, _FIRST_SECONDS = 0.008, 0.05, 3
_STARTING_SECONDS = 10  # that a worker gets to appear, since the server starts before it


async def ask_worker(
    request: Request, store: Store, parameters: Parameters, slot: str | None = None
) -> Json:
    """The worker's answer. While it waits, it holds neither a thread nor a connection.

    A later request of the same user and `slot` ends this one with `Replaced`. If the client goes
    away, the work is cancelled.
    """
    rate_limit(request, "requests", PER_MINUTE).spend(store.access.user_id or "")
    request_id = await run_in_threadpool(_submit, store, parameters, slot)
    began = time.monotonic()
    try:
        while not await request.is_disconnected():
            waited = time.monotonic() - began
            answer = await run_in_threadpool(_look, store, request_id, waited)
            if answer is not None:
                return answer
            await anyio.sleep(_FIRST_POLL if waited < _FIRST_SECONDS else _LATER_POLL)
        raise Replaced("The request was withdrawn.")
    finally:
        with anyio.CancelScope(shield=True):
            await run_in_threadpool(_remove, store, request_id)


def _submit(store: Store, parameters: Parameters, slot: str | None) -> str:
    with store.write() as session:
        parameters.check(session)
        stored = parameters.model_dump(mode="json")
        return requests.add_request(session, parameters.kind, stored, slot)


def _look(store: Store, request_id: str, waited: float) -> Json | None:
    """The answer if it is there. It raises if there will be none."""
    with store.read() as session:
        row = session.get(RequestRow, request_id)
        if row is None:
            raise Replaced("A newer request has taken the place of this one.")
        if row.error:
            raise GazelensError(row.error)
        if row.answer is not None or waited < _STARTING_SECONDS:
            return row.answer
        alive = [worker.id for worker in workers.live_workers(session) if "gpu" in worker.queues]
    if not alive:
        raise NoWorker(
            "No worker runs models now. If Gazelens has just started, try again shortly; otherwise "
            "start one with `gazelens worker`."
        )
    if row.worker_id and row.worker_id not in alive:
        raise NoWorker("The worker stopped, perhaps for lack of memory. Try again.")
    if waited > requests.LONGEST_WAIT.total_seconds():
        raise NoWorker("No answer came in time. Try again, or run it as a job.")
    return None


def _remove(store: Store, request_id: str) -> None:
    with store.write() as session:
        requests.remove_request(session, request_id)
