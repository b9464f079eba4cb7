"""How much likeness varies among runs that differ only in a seed."""

from collections.abc import Hashable, Sequence

import numpy as np

from gazelens.attribution.models.hub import short_name
from gazelens.saliency.choices import MetricChoices
from gazelens.saliency.comparison import likeness
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.runs import Run, method_title
from gazelens.saliency.sources import Source
from gazelens.tables import Json


def _seeds(run: Run) -> dict[str, int]:
    """A control's weights owe nothing to the training of the model that it stands for."""
    seeds = {"method": run.options.seed}
    if run.random_weights is not None:
        return {"random weights": run.random_weights, **seeds}
    return {"training": run.row.provenance["training"]["seed"], **seeds} if run.family else seeds


def seed_groups(runs: Sequence[Run]) -> list[list[Run]]:
    """Each of two runs or more. Of runs with the same seeds, which add no spread, the newest."""
    groups: dict[Hashable, dict[Hashable, Run]] = {}
    for run in runs:
        model = run.family or (run.row.model, run.row.provenance["revision"])
        group = groups.setdefault((model, run.is_control, run.setting()), {})
        group[tuple(_seeds(run).values())] = run
    return [list(group.values()) for group in groups.values() if len(group) > 1]


def seed_rows(maps: Maps, reference: SaliencyMap, choices: MetricChoices) -> list[Json]:
    """A group's runs are scored on the items that all of them have."""
    rows = []
    for group in seed_groups(maps.runs):
        own = [choices.map(maps, Source("run", run.id)) for run in group]
        values = np.array(
            [likeness(maps, m, reference, choices.metric, choices).values for m in own]
        )
        shared = ~np.isnan(values).any(axis=0)
        means = values[:, shared].mean(axis=1) if shared.any() else np.full(len(group), np.nan)
        first, seeds = group[0], [_seeds(run) for run in group]
        varied = {name: sorted({each[name] for each in seeds}) for name in seeds[0]}
        title = [method_title(first.row, first.options, False), *maps.run_details(own[0].source)]
        rows.append(
            {
                "kind": "run",
                "title": f"{', '.join(title)} · {first.family or short_name(first.row.model)}",
                "seeds": "; ".join(
                    f"{name}: {', '.join(map(str, used))}"
                    for name, used in varied.items()
                    if len(used) > 1
                ),
                "metric": choices.metric,
                "runs": len(group),
                "mean": float(means.mean()),
                "standard_deviation": float(means.std(ddof=1)),
                "lowest": float(means.min()),
                "highest": float(means.max()),
                "items": int(shared.sum()),
                "sources": " ".join(str(each.source) for each in own),
            }
        )
    return rows
