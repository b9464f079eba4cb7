"""A map's likeness to a reference, with the yardsticks that belong beside it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gazelens.arrays import Floats, Mask
from gazelens.saliency.choices import Choices, MetricChoices
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.metrics.likeness import METRICS, PerText, Scoring
from gazelens.tables import Json
from gazelens.wording import count, some

FEW_ITEMS = 30


def left_out_columns(per_text: PerText) -> Json:
    return {
        "left_out": int(np.isnan(per_text.values).sum()),
        "left_out_because": "; ".join(
            f"{reason} ({number})" if len(per_text.values) > 1 else reason
            for reason, number in per_text.left_out().items()
        ),
    }


def few_items_warning(items: int) -> list[str]:
    if items >= FEW_ITEMS:
        return []
    return [f"Only {count(items, 'item')}: intervals are wide, and a real difference may not show."]


def lacking_words_warning(
    shown: Sequence[SaliencyMap], reference: SaliencyMap, among: Mask | bool = True
) -> list[str]:
    known = ~np.isnan(reference.values) & among
    lacking = [f"“{each.title}”" for each in shown if np.isnan(each.values[known]).any()]
    if not lacking:
        return []
    return [f"Scored on fewer words than the others, so not quite comparable: {some(lacking)}."]


def control_warning(maps: Maps, choices: Choices, reference: SaliencyMap, metric: str) -> list[str]:
    extra = choices.extra_control(maps, metric)
    if not extra or not (lacking := np.isnan(extra.values) & ~np.isnan(reference.values)).any():
        return []
    return [
        f"The control “{extra.title}” has no value for {count(int(lacking.sum()), 'word')}, so "
        "partial correlations do without them."
    ]


def direction(metric: str, first: SaliencyMap, reference: SaliencyMap) -> int:
    """1 if a higher value is closer. A map that is like people goes against their skipping."""
    if METRICS[metric].is_distance:
        return -1
    return first.direction * reference.direction


def scoring_in(maps: Maps, part: Maps, metric: str, choices: Choices) -> Scoring:
    """For the words of a part of `maps`."""
    scoring = Scoring(metric, choices.smoothing, choices.scaling == "thesis")
    if metric != "partial":
        return scoring
    extra = choices.extra_control(maps)
    return replace(
        scoring,
        controls=[control[part.word_range] for control in maps.controls],
        extra_control=choices.compared(part.cut(extra), metric) if extra else None,
    )


def likeness_in(
    maps: Maps,
    part: Maps,
    first: SaliencyMap,
    reference: SaliencyMap,
    metric: str,
    choices: Choices,
) -> PerText:
    """Of two maps of the part."""
    values = (choices.compared(each, metric) for each in (first, reference))
    return scoring_in(maps, part, metric, choices).score(part.rows, *values)


def likeness(
    maps: Maps, first: SaliencyMap, reference: SaliencyMap, metric: str, choices: Choices
) -> PerText:
    def compute() -> PerText:
        found = PerText.empty(len(maps.rows))
        for part in maps.parts():
            own = likeness_in(maps, part, part.cut(first), part.cut(reference), metric, choices)
            found.fill(part.item_range, own)
        return found

    extra = choices.extra_control(maps.nothing, metric)
    which = (first.source, first.limit, reference.source, extra and extra.source)
    how = (metric, choices.smoothing, choices.scaling, choices.sign)
    return maps.cached(("likeness", which, how), compute)


def closeness(
    maps: Maps, first: SaliencyMap, reference: SaliencyMap, metric: str, choices: Choices
) -> Floats:
    """For each item, the likeness with its sign turned so that higher is closer."""
    found = likeness(maps, first, reference, metric, choices)
    return direction(metric, first, reference) * found.values


def metric_facts(maps: Maps, choices: MetricChoices, reference: SaliencyMap) -> Json:
    return {
        "reference": reference.title,
        "metric": choices.metric_name(maps),
        "held_fixed": choices.held_fixed(maps),
        "reference_direction": reference.direction,
    }
