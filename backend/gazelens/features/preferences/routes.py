"""The download of a job's preference pairs, for training elsewhere."""

import json
from typing import Annotated, cast

from fastapi import APIRouter, Query
from fastapi.responses import Response

from gazelens.errors import NotFound
from gazelens.features.preferences.params import PreferencePairs
from gazelens.features.preferences.view.pairs import PairsTables
from gazelens.store.jobs.results import find_result
from gazelens.ui.dependencies import ReadSession
from gazelens.ui.downloads import spooled

api = APIRouter(tags=["jobs"])


@api.get("/preference-pairs/{result_id}")
def export_pairs(
    session: ReadSession,
    result_id: str,
    ranking: Annotated[str | None, Query(description="By default, the job's first.")] = None,
    separator: Annotated[str, Query(max_length=100, description="Ends each prompt.")] = "",
) -> Response:
    """JSON Lines with `prompt`, `chosen` and `rejected`, as TRL reads them."""
    result = find_result(session, result_id)
    if result.kind != PreferencePairs.kind:
        raise NotFound(f"The result {result_id} has no pairs. Choose a job that makes them.")
    tables = cast(PairsTables, result.tables)
    rankings = [row["ranking"] for row in tables["agreement"]]
    ranking = ranking or rankings[0]
    if ranking not in rankings:
        raise NotFound(f"There is no ranking {ranking!r}. Choose from: {', '.join(rankings)}.")
    pairs = (
        {"prompt": row["prompt"] + separator, "chosen": row["chosen"], "rejected": row["rejected"]}
        for row in tables["pairs"]
        if row["ranking"] == ranking
    )
    lines = (f"{json.dumps(pair)}\n".encode() for pair in pairs)
    headers = {"content-disposition": f"attachment; filename=pairs-{result.id}.jsonl"}
    return spooled(lines, "application/jsonl", headers)
