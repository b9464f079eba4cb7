"""Runs as a page offers and plots them."""

from collections.abc import Mapping, Sequence

from gazelens.attribution.models.hub import short_name
from gazelens.saliency.runs import Run

PLOTTED_RUNS = 20  # the tables have all


def runs_by_model(runs: Sequence[Run]) -> Mapping[str, str | Mapping[str, str]]:
    """A select's options, a title for each source: grouped by model, if there are several."""
    groups: dict[str, dict[str, str]] = {}
    for run in runs:
        model = run.family or short_name(run.row.model)
        groups.setdefault(model, {})[f"run:{run.id}"] = run.title
    if len(groups) > 1:
        return dict(sorted(groups.items()))
    return next(iter(groups.values()), {})
