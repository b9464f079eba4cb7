"""How much likeness varies among runs that differ only in a seed."""

from collections.abc import Hashable, Sequence

import numpy as np
from typing_extensions import TypedDict

from gazelens.attribution.models.hub import short_name
from gazelens.saliency.choices import MetricChoices
from gazelens.saliency.comparison import likeness
from gazelens.saliency.maps import Maps
from gazelens.saliency.runs import Run, method_title
from gazelens.saliency.saliency_map import SaliencyMap
from gazelens.saliency.sources import Source
from gazelens.tables import Statistic


class SeedRow(TypedDict):
    """A group of runs that differ only in a seed. The statistics are over the runs' means."""

    kind: str  # always "run"
    title: str
    seeds: str  # those that vary, such as "training: 1, 2, 3"
    metric: str  # a key of METRICS
    runs: int
    mean: Statistic
    standard_deviation: Statistic  # of a sample, so with n - 1
    lowest: Statistic
    highest: Statistic
    items: int  # those on which every run has a score
    sources: str  # the runs, joined by spaces


def seed_rows(maps: Maps, reference: SaliencyMap, choices: MetricChoices) -> list[SeedRow]:
    """A row for each group of the corpus's runs, scored on the items that all of the group have."""
    return [_seed_row(maps, group, reference, choices) for group in _seed_groups(maps.runs)]


def _seeds(run: Run) -> dict[str, int]:
    """A run's seeds, by what they are for. Random weights owe nothing to the training seed."""
    if run.random_weights is not None:
        return {"random weights": run.random_weights, "method": run.options.seed}
    if run.family:
        return {"training": run.row.provenance["training"]["seed"], "method": run.options.seed}
    return {"method": run.options.seed}


def _seed_groups(runs: Sequence[Run]) -> list[list[Run]]:
    """Groups of two or more. Runs with the same seeds add no spread, so only the newest counts."""
    groups: dict[Hashable, dict[Hashable, Run]] = {}
    for run in runs:
        model = run.family or (run.row.model, run.row.provenance["revision"])
        by_seeds = groups.setdefault((model, run.is_control, run.setting()), {})
        by_seeds[tuple(_seeds(run).values())] = run
    return [list(by_seeds.values()) for by_seeds in groups.values() if len(by_seeds) > 1]


def _seed_row(
    maps: Maps, group: Sequence[Run], reference: SaliencyMap, choices: MetricChoices
) -> SeedRow:
    run_maps = [choices.map(maps, Source("run", run.id)) for run in group]
    per_run = [likeness(maps, run_map, reference, choices.metric, choices) for run_map in run_maps]
    values = np.array([per_text.values for per_text in per_run])  # (runs, items)
    shared = ~np.isnan(values).any(axis=0)
    means = values[:, shared].mean(axis=1) if shared.any() else np.full(len(group), np.nan)
    return {
        "kind": "run",
        "title": _group_title(maps, group[0], run_maps[0].source),
        "seeds": _varied_seeds(group),
        "metric": choices.metric,
        "runs": len(group),
        "mean": float(means.mean()),
        "standard_deviation": float(means.std(ddof=1)),
        "lowest": float(means.min()),
        "highest": float(means.max()),
        "items": int(shared.sum()),
        "sources": " ".join(str(run_map.source) for run_map in run_maps),
    }


def _group_title(maps: Maps, run: Run, source: Source) -> str:
    """The title of any run of the group, without its seeds."""
    details = [method_title(run.row, run.options, seeds=False), *maps.run_details(source)]
    return f"{', '.join(details)} · {run.family or short_name(run.row.model)}"


def _varied_seeds(group: Sequence[Run]) -> str:
    seeds_by_run = [_seeds(run) for run in group]
    varied = []
    for purpose in seeds_by_run[0]:
        used = sorted({seeds[purpose] for seeds in seeds_by_run})
        if len(used) > 1:
            varied.append(f"{purpose}: {', '.join(map(str, used))}")
    return "; ".join(varied)
