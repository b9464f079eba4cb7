"""A training job's tables, the same while it runs and when it is done."""

from collections.abc import Mapping, Sequence
from statistics import mean

from gazelens.tables import Json
from gazelens.wording import count, decimal

PLAN = "plan"  # the key of a checkpoint; the others are seeds


def training_tables(checkpoints: Mapping[str, Json]) -> dict[str, list[Json]]:
    plan = checkpoints[PLAN]
    seeds = sorted((v for k, v in checkpoints.items() if k != PLAN), key=lambda own: own["seed"])
    summary = {key: value for key, value in plan.items() if key not in ("counts", "recipe")}
    return {
        "summary": [summary | plan["recipe"]],
        "data": plan["counts"],
        "models": [
            {key: value for key, value in own.items() if key != "curve"}
            for own in seeds
            if "model" in own
        ],
        "curve": [{"seed": own["seed"], **point} for own in seeds for point in own["curve"]],
    }


def training_message(models: Sequence[Json]) -> str:
    first, scores = models[0], [row["score"] for row in models]
    spread = f" ({decimal(min(scores))} to {decimal(max(scores))} over {len(scores)} seeds)"
    failing = sum(not row["beats_baseline"] for row in models)
    verdict = f"{count(failing, 'seed')} not clearly better" if scores[1:] else "not clearly better"
    return (
        f"Test {first['metric']} {decimal(mean(scores))}{spread * (len(scores) > 1)}, against "
        f"{decimal(first['baseline'])} for the {first['baseline_name']}"
        + f": {verdict}"
        * bool(failing)
    )
