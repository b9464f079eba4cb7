"""Likeness to people against faithfulness to the model, for each source of an ablation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gazelens.arrays import Floats, Mask
from gazelens.errors import GazelensError
from gazelens.features.ablation.params import FaithfulnessChoices
from gazelens.features.ablation.view.curves import chosen_ablation, random_weights_warning
from gazelens.saliency.choices import MetricChoices, NothingToShow
from gazelens.saliency.comparison import (
    control_warning,
    direction,
    few_items_warning,
    lacking_words_warning,
    left_out_columns,
    likeness,
    metric_facts,
)
from gazelens.saliency.findings.headline import Headline
from gazelens.saliency.findings.sensitivity import Setting, sensitivity, varied_for
from gazelens.saliency.findings.significance import clear_sign, tests_against
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.metrics.likeness import METRICS, Gap, PerText
from gazelens.saliency.sources import Source, baseline
from gazelens.saliency.views import View
from gazelens.stats.intervals import mean_estimates
from gazelens.stats.minimum import why_untested
from gazelens.store.packing import unpack
from gazelens.store.schema import ResultRow
from gazelens.tables import Json
from gazelens.wording import decimal, p_value

_RANDOM = "baseline:random"


def faithfulness_view(maps: Maps, choices: FaithfulnessChoices) -> View:
    choices.reference(maps.without_items)
    result, facts = chosen_ablation(maps, choices)
    key = ("faithfulness", result.id, choices.model_dump_json(), *(run.id for run in maps.runs))
    view = maps.cached(key, lambda: _compute(maps, result, choices))
    return replace(view, facts=view.facts | facts)


def _drops(maps: Maps, result: ResultRow) -> dict[str, Floats]:
    """DeYoung et al. (2020), as means over the shares: (sources, items of today's corpus)."""
    arrays = unpack(result.arrays or b"")
    keys = [row["item_id"] for row in result.tables["items"] if not row["left_out_because"]]
    column = {key: number for number, key in enumerate(keys)}
    places = np.array([column.get(key, -1) for key in maps.outline.keys], dtype=int)
    whole = arrays["probability"][:, :1]
    left = {
        "comprehensiveness": arrays["probability"],
        "sufficiency": arrays.get("kept_alone", np.full_like(arrays["probability"], np.nan)),
    }
    return {
        name: np.where(places >= 0, (whole - after[:, 1:]).mean(axis=1)[:, places], np.nan)
        for name, after in left.items()
    }


def _ablated_maps(maps: Maps, source: Source, parameters: Json) -> list[SaliencyMap]:
    """Just what the ablation ranked by, whatever the page's layer and pieces. None if deleted."""
    if source == baseline("random"):
        seeds = range(parameters["seed"], parameters["seed"] + parameters["repeats"])
        return [maps.get(source.qualified(seed=seed)) for seed in seeds]
    try:
        return [maps.get(source)]
    except GazelensError:
        return []


def _likeness(
    maps: Maps, own: Sequence[SaliencyMap], reference: SaliencyMap, choices: MetricChoices
) -> PerText:
    if not own:
        return PerText.empty(len(maps.rows), Gap.GONE)
    found = [likeness(maps, each, reference, choices.metric, choices) for each in own]
    values = np.mean([each.values for each in found], axis=0)
    return PerText(values, np.max([each.gaps for each in found], axis=0))


def _compute(maps: Maps, result: ResultRow, choices: FaithfulnessChoices) -> View:
    reference, drops = choices.reference(maps), _drops(maps, result)
    rows = [{k: row[k] for k in ("source", "kind", "title")} for row in result.tables["areas"]]
    ranked = [_ablated_maps(maps, Source.parse(row["source"]), result.parameters) for row in rows]
    alike = [_likeness(maps, own, reference, choices) for own in ranked]
    ablated = ~np.isnan(drops["comprehensiveness"][0])
    if not ablated.any():
        raise NothingToShow("ablation", "The items of this ablation have since been deleted.")
    # A source with no likeness at all, as length has no partial correlation, costs no items.
    defined = [known for each in alike if (known := ablated & ~np.isnan(each.values)).any()]
    used: Mask = np.all([ablated, *defined], axis=0)
    alike = [each.among(ablated, Gap.NOT_ABLATED).among(used, Gap.ELSEWHERE) for each in alike]
    columns = {"likeness": np.array([each.values for each in alike])}
    columns |= {name: np.where(used, values, np.nan) for name, values in drops.items()}
    for name, values in columns.items():
        for row, found in zip(rows, mean_estimates(values, maps.texts), strict=True):
            limits = [found.low, found.high]
            low, high = limits if name == "likeness" else np.clip(limits, -1, 1).tolist()
            row |= {name: found.mean, f"{name}_low": low, f"{name}_high": high}
    if _RANDOM in (sources := [row["source"] for row in rows]):
        random = sources.index(_RANDOM)
        tests = tests_against(columns["comprehensiveness"], random, maps.texts, "against_random")
        rows = [row | test for row, test in zip(rows, tests, strict=True)]
    for row, each in zip(rows, alike, strict=True):
        row |= {"metric": choices.metric, "items": int(used.sum()), **left_out_columns(each)}
    for row, maps_ranked in zip(rows, ranked, strict=True):
        first = maps_ranked[0] if maps_ranked else reference
        row["direction"] = direction(choices.metric, first, reference)
    finding, depends = _finding(maps, rows, reference, choices, used)
    shown, ranking = [own[0] for own in ranked if own], result.parameters["ranking"]
    signs = (
        f"The ablation ranked signed scores by their {ranking} value; the likeness here does not."
    )
    compared = choices.sign if METRICS[choices.metric].higher_is_closer else "absolute"
    summary = result.tables["summary"][0]
    return View(
        finding,
        {"sources": rows, "sensitivity": depends},
        [
            *random_weights_warning(result),
            *few_items_warning(int(used.sum())),
            *[signs] * (compared != ranking and any(each.signed for each in shown)),
            *control_warning(maps, choices, reference, choices.metric),
            *lacking_words_warning(shown, reference, used[maps.rows.row]),
        ],
        {
            **metric_facts(maps, choices, reference),
            "reference_source": str(reference.source),
            "items": int(used.sum()),
            "shares": sorted(set(result.parameters["share"])),
            "removal": summary["removal"],
            "has_sufficiency": not np.isnan(drops["sufficiency"]).all(),
        },
    )


def _finding(
    maps: Maps,
    rows: Sequence[Json],
    reference: SaliencyMap,
    choices: MetricChoices,
    items: Mask,
) -> tuple[str, list[Json]]:
    """With the table `sensitivity`."""
    if not rows[0]["items"]:
        return f"No item has a {choices.metric_name(maps)} for every source of this ablation.", []
    controls = tuple(f"run:{run.id}" for run in maps.runs if run.is_control)
    others = [row for row in rows if row["source"] != str(reference.source)]
    runs = [row for row in others if row["kind"] == "run"]
    among = [row for row in runs if not row["source"].startswith(controls)] or runs or others
    sentences, near = [], None
    if among:
        best = max(among, key=lambda row: row["comprehensiveness"])
        kind = "runs" if runs else "other sources"
        opening = f"“{best['title']}” has a comprehensiveness of"
        if len(among) > 1:
            opening = f"Of the {kind}, “{best['title']}” has the highest comprehensiveness:"
        sentences.append(f"{opening} {decimal(best['comprehensiveness'])}{_against_random(best)}.")
        if alike := [row for row in among if not np.isnan(row["likeness"])]:
            near = max(alike, key=lambda row: row["direction"] * row["likeness"])
            if len(alike) > 1:
                sentences.append(f"The {kind} are not tested against each other.")
    sentences += [
        f"“{row['title']}” itself has a comprehensiveness of "
        f"{decimal(row['comprehensiveness'])}{_against_random(row)}."
        for row in rows
        if row["source"] == str(reference.source)
    ]
    if near is None or near["kind"] != "run":
        return " ".join(sentences), []
    setting = Setting(reference.source, (Source.parse(near["source"]),), choices)
    headline, metric = Headline(maps, setting, len(among), items), choices.metric
    if metric == "spearman" and headline.has_partial:
        sentences.append(headline.partial_sentence(f"“{near['title']}”"))
    clause = headline.baseline_clause(metric)
    sentences.append(
        f"“{near['title']}” matches “{reference.title}” with a mean {choices.metric_name(maps)} of "
        f"{decimal(near['likeness'])}{f', and the {clause}' if clause else ''}."
    )
    # The ablation has fixed how pieces are pooled.
    varied = [choice for choice in varied_for(metric) if choice != "pieces"]
    depends = sensitivity(maps, setting, headline.conclusions(metric), varied)
    return " ".join([*sentences, depends.sentences]).strip(), depends.rows


def _against_random(row: Json) -> str:
    if "against_random" not in row or row["source"] == _RANDOM:
        return ""
    random = f"a random order's {decimal(row['comprehensiveness'] - row['against_random'])}"
    if (sign := clear_sign(row["against_random"], row["p_holm"])) is None:
        return f", against {random}, with {why_untested(row['units'])}"
    verdict = {1: "above", 0: "not clearly apart from", -1: "below"}[sign]
    return f", {verdict} {random} (corrected {p_value(row['p_holm'])})"
