"""Runs as a page offers and plots them."""

from collections.abc import Sequence

from gazelens.attribution.models.hub import short_name
from gazelens.saliency.runs import Run
from gazelens.tables import Json

PLOTTED_RUNS = 20  # the tables have all


def runs_by_model(runs: Sequence[Run]) -> Json:
    """A select's options: in a group for each model, if there are several."""
    groups: dict[str, dict[str, str]] = {}
    for run in runs:
        groups.setdefault(run.family or short_name(run.row.model), {})[f"run:{run.id}"] = run.title
    return dict(sorted(groups.items())) if len(groups) > 1 else next(iter(groups.values()), {})
