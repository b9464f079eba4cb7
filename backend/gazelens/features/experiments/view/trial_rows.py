"""The table with a row for each trial. The tests are made from it, and so can a mixed model be."""

import math
from collections.abc import Mapping

from gazelens.features.experiments.view.design import Design
from gazelens.features.experiments.view.factors import factors, item_units
from gazelens.features.experiments.view.region_values import (
    TargetRegion,
    measure_target,
    region_value,
    text_values,
)
from gazelens.gaze.measures import FIXATED, MEASURES
from gazelens.saliency.maps import Maps
from gazelens.store.corpora.items import has_versions
from gazelens.tables import AnyRow
from gazelens.text.words import Item


def trial_rows(maps: Maps, part: Maps, design: Design) -> list[AnyRow]:
    """For each selected trial of a part: its level, its item unit and the tested value.

    The other columns depend on the data: the region's words and measures, each trial variable, and
    the item's version.
    """
    trials, target, measure = part.selected_trials(design.source), design.target, design.source.name
    measured = measure_target(part, target) if target else {}
    if target:
        values = [region_value(measured.get(trial.id), measure, design.skipped) for trial in trials]
    else:
        values = text_values(part, design.source, design.skipped)
    items = {item.key: item for item in part.items}
    factor = factors(maps)[design.factor] if design.factor else None
    item_unit = item_units(maps)[design.item_unit]
    with_version = has_versions(maps.session, maps.corpus.id)

    rows: list[AnyRow] = []
    for trial, (value, missing_because) in zip(trials, values, strict=True):
        item = items[trial.item]
        row: dict[str, object] = {
            "text_id": item.text.key,
            "item_id": item.id,
            "reader": trial.reader,
            "group": trial.group,
            "condition": trial.condition,
            "repetition": trial.repetition,
            "correct": trial.correct,
            "level": factor.level_of(trial, item) if factor else None,
            "item_unit": item_unit.level_of(trial, item),
            "measure": measure,
            "value": value,
            "missing_because": missing_because,
        }
        if target:
            row |= _region_columns(target, item, measured.get(trial.id, {}))
        for name in maps.corpus.variables:
            row[f"trial_{name}"] = trial.variables.get(name)
        if with_version:
            row["version"] = item.version
        rows.append(row)
    return rows


def is_filler(row: AnyRow) -> bool:
    """Whether the trial's item lacks the analysed region, and so is no part of the design."""
    return "words" in row and row["words"] is None


def _region_columns(
    target: TargetRegion, item: Item, measures: Mapping[str, float]
) -> dict[str, object]:
    region, fixated = target.within(item), measures.get(FIXATED, math.nan)
    return {
        "region": target.label,
        "words": " ".join(item.text.words[region[0] : region[1] + 1]) if region else None,
        "skipped": None if math.isnan(fixated) else not fixated,
        **{name: measures.get(name, math.nan) for name in MEASURES},
    }
