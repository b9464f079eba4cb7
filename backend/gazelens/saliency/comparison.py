"""How alike a map and a reference are on each item of a corpus, and the warnings about it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Mask
from gazelens.saliency.choices import Choices, MetricChoices
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.metrics.likeness import METRICS, PerText, Scoring
from gazelens.wording import count, first_few

FEW_ITEMS = 30


class LeftOutColumns(TypedDict):
    """The items on which a statistic is undefined."""

    left_out: int
    left_out_because: str  # such as "too few words (3)"; empty if none is left out


class MetricFacts(TypedDict):
    """What a page needs to say what was compared with what."""

    reference: str  # its title
    metric: str  # its name in a sentence
    held_fixed: str  # such as "length and frequency held fixed"
    reference_direction: int  # -1 if a higher value of the reference means less attention


def left_out_columns(per_text: PerText) -> LeftOutColumns:
    """How many items have no value and why, with the commonest reason first."""
    reasons = []
    for reason, number in per_text.left_out().items():
        reasons.append(f"{reason} ({number})" if len(per_text.values) > 1 else reason)
    return {
        "left_out": int(np.isnan(per_text.values).sum()),
        "left_out_because": "; ".join(reasons),
    }


def few_items_warning(items: int) -> list[str]:
    """A warning if there are fewer than FEW_ITEMS."""
    if items >= FEW_ITEMS:
        return []
    return [f"Only {count(items, 'item')}: intervals are wide, and a real difference may not show."]


def lacking_words_warning(
    shown: Sequence[SaliencyMap], reference: SaliencyMap, among: Mask | bool = True
) -> list[str]:
    """A warning if any map lacks a word that the reference has. `among` masks the words."""
    known = ~np.isnan(reference.values) & among
    lacking = [
        f"“{saliency.title}”" for saliency in shown if np.isnan(saliency.values[known]).any()
    ]
    if not lacking:
        return []
    return [
        f"Scored on fewer words than the others, so not quite comparable: {first_few(lacking)}."
    ]


def control_warning(maps: Maps, choices: Choices, reference: SaliencyMap, metric: str) -> list[str]:
    """A warning if the chosen control lacks a word that the reference has."""
    control = choices.extra_control(maps, metric)
    if not control:
        return []
    lacking = np.isnan(control.values) & ~np.isnan(reference.values)
    if not lacking.any():
        return []
    return [
        f"The control “{control.title}” has no value for {count(int(lacking.sum()), 'word')}, so "
        "partial correlations do without them."
    ]


def direction(metric: str, first: SaliencyMap, reference: SaliencyMap) -> int:
    """1 if a higher value of the metric means that the maps are closer, and -1 if a lower does.

    A map that is like people correlates negatively with their skipping rate.
    """
    if METRICS[metric].is_distance:
        return -1
    return first.direction * reference.direction


def scoring_in(maps: Maps, part: Maps, metric: str, choices: Choices) -> Scoring:
    """The metric as chosen, with its controls for the words of a part of `maps`."""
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
    """The metric for each item of a part of `maps`. Both maps are of that part."""
    values = (choices.compared(saliency, metric) for saliency in (first, reference))
    return scoring_in(maps, part, metric, choices).score(part.rows, *values)


def likeness(
    maps: Maps, first: SaliencyMap, reference: SaliencyMap, metric: str, choices: Choices
) -> PerText:
    """The metric, one of METRICS, for each item of `maps`. It is cached by the maps' sources, so
    they must be as `Maps.get` or `limited_to` gave them."""

    def compute() -> PerText:
        per_text = PerText.empty(len(maps.rows))
        for part in maps.parts():
            in_part = likeness_in(maps, part, part.cut(first), part.cut(reference), metric, choices)
            per_text.fill(part.item_range, in_part)
        return per_text

    extra = choices.extra_control(maps.without_items, metric)
    sources = (first.source, first.limit, reference.source, extra.source if extra else None)
    options = (metric, choices.smoothing, choices.scaling, choices.sign)
    return maps.cached(("likeness", sources, options), compute)


def closeness(
    maps: Maps, first: SaliencyMap, reference: SaliencyMap, metric: str, choices: Choices
) -> Floats:
    """For each item, the likeness with its sign turned so that higher is closer."""
    per_text = likeness(maps, first, reference, metric, choices)
    return direction(metric, first, reference) * per_text.values


def metric_facts(maps: Maps, choices: MetricChoices, reference: SaliencyMap) -> MetricFacts:
    """The facts that every view with a choice of metric has."""
    return {
        "reference": reference.title,
        "metric": choices.metric_name(maps),
        "held_fixed": choices.held_fixed(maps),
        "reference_direction": reference.direction,
    }
