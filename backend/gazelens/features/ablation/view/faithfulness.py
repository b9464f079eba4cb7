"""Likeness to people against faithfulness to the model, for each source of an ablation.

Faithfulness is the drop in the probability of the model's answer without a source's top words
(comprehensiveness), and with those words alone (sufficiency), after DeYoung et al. (2020).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Mask
from gazelens.errors import GazelensError
from gazelens.features.ablation.params import FaithfulnessChoices
from gazelens.features.ablation.view.curves import (
    RANDOM,
    AblationFacts,
    AgainstRandomColumns,
    against_random_columns,
    chosen_ablation,
    clipped_interval,
    random_weights_warning,
    shown_tables,
    stored_tables,
)
from gazelens.saliency.choices import MetricChoices, NothingToShow
from gazelens.saliency.comparison import (
    LeftOutColumns,
    MetricFacts,
    control_warning,
    direction,
    few_items_warning,
    lacking_words_warning,
    left_out_columns,
    likeness,
    metric_facts,
)
from gazelens.saliency.findings.headline import Headline
from gazelens.saliency.findings.sensitivity import SensitivityRow, Setting, sensitivity, varied_for
from gazelens.saliency.findings.significance import clear_sign
from gazelens.saliency.maps import Maps
from gazelens.saliency.metrics.likeness import METRICS, Gap, PerText
from gazelens.saliency.saliency_map import SaliencyMap, SourceColumns
from gazelens.saliency.sources import Source, baseline
from gazelens.saliency.views import View
from gazelens.stats.intervals import mean_estimates
from gazelens.stats.minimum import why_untested
from gazelens.store.packing import unpack
from gazelens.store.schema import ResultRow
from gazelens.tables import Statistic, as_float
from gazelens.wording import decimal, p_value


class ScoreColumns(TypedDict):
    """Means over items, with their 95% intervals."""

    likeness: Statistic  # to the reference, by the chosen metric
    likeness_low: Statistic
    likeness_high: Statistic
    comprehensiveness: Statistic
    comprehensiveness_low: Statistic
    comprehensiveness_high: Statistic
    sufficiency: Statistic
    sufficiency_low: Statistic
    sufficiency_high: Statistic


class FaithfulnessRow(SourceColumns, ScoreColumns, AgainstRandomColumns, LeftOutColumns):
    """One source. Its test against the random order is of comprehensiveness."""

    metric: str
    items: int  # the same for all sources
    direction: int  # 1 if a higher likeness is closer, and -1 if a lower is


class FaithfulnessTables(TypedDict):
    """`sensitivity` is of the likeness of the closest run, and is empty without one."""

    sources: list[FaithfulnessRow]
    sensitivity: list[SensitivityRow]


class _ComparisonFacts(MetricFacts):
    reference_source: str
    items: int
    shares: list[float]  # of the words, from 0 to 1
    removal: str
    has_sufficiency: bool


class FaithfulnessFacts(_ComparisonFacts, AblationFacts):
    """What was compared, and in which ablation."""


FaithfulnessView = View[FaithfulnessTables, FaithfulnessFacts]


class _Drops(NamedTuple):
    """Drops in probability, as means over the shares: (sources, items of the corpus as it is now).

    NaN for an item that was not ablated, and for all sufficiency if the ablation did not try it.
    """

    comprehensiveness: Floats
    sufficiency: Floats


def faithfulness_view(maps: Maps, choices: FaithfulnessChoices) -> FaithfulnessView:
    """Each source's likeness to the reference, beside its faithfulness in the chosen ablation."""
    choices.reference(maps.without_items)  # a lack of gaze is reported before that of an ablation
    result, facts = chosen_ablation(maps, choices)
    key = ("faithfulness", result.id, choices.model_dump_json(), *(run.id for run in maps.runs))
    view = maps.cached(key, lambda: _compare(maps, result, choices))
    return View(view.finding, view.tables, view.warnings, {**view.facts, **facts})


def _compare(
    maps: Maps, result: ResultRow, choices: FaithfulnessChoices
) -> View[FaithfulnessTables, _ComparisonFacts]:
    reference, drops = choices.reference(maps), _drops(maps, result)
    stored = shown_tables(maps, result)
    sources = [row["source"] for row in stored["areas"]]
    ranked = [_ranked_maps(maps, Source.parse(source), result) for source in sources]
    likenesses = [_mean_likeness(maps, source_maps, reference, choices) for source_maps in ranked]
    used, likenesses = _on_common_items(likenesses, ~np.isnan(drops.comprehensiveness[0]))
    items = int(used.sum())

    used_drops = _Drops(*(np.where(used, values, np.nan) for values in drops))
    scores = _score_columns(maps, likenesses, used_drops)
    random = sources.index(RANDOM) if RANDOM in sources else None
    tests = against_random_columns(used_drops.comprehensiveness, random, maps.texts)
    rows: list[FaithfulnessRow] = []
    for number, area in enumerate(stored["areas"]):
        saliency = ranked[number][0] if ranked[number] else reference
        rows.append(
            {
                "source": area["source"],
                "kind": area["kind"],
                "title": area["title"],
                **scores[number],
                **tests[number],
                "metric": choices.metric,
                "items": items,
                **left_out_columns(likenesses[number]),
                "direction": direction(choices.metric, saliency, reference),
            }
        )

    finding, sensitivity_rows = _finding(maps, rows, reference, choices, used)
    shown = [source_maps[0] for source_maps in ranked if source_maps]
    warnings = [
        *random_weights_warning(result),
        *few_items_warning(items),
        *_sign_warning(shown, result.parameters["ranking"], choices),
        *control_warning(maps, choices, reference, choices.metric),
        *lacking_words_warning(shown, reference, used[maps.rows.row]),
    ]
    facts: _ComparisonFacts = {
        **metric_facts(maps, choices, reference),
        "reference_source": str(reference.source),
        "items": items,
        "shares": sorted(set(result.parameters["share"])),
        "removal": stored["summary"][0]["removal"],
        "has_sufficiency": not np.isnan(drops.sufficiency).all(),
    }
    return View(finding, {"sources": rows, "sensitivity": sensitivity_rows}, warnings, facts)


def _drops(maps: Maps, result: ResultRow) -> _Drops:
    arrays = unpack(result.arrays or b"")
    keys = [row["item_id"] for row in stored_tables(result)["items"] if not row["left_out_because"]]
    column_of = {key: number for number, key in enumerate(keys)}
    columns = np.array([column_of.get(key, -1) for key in maps.outline.keys], dtype=int)
    probability = arrays["probability"]

    def mean_drop(ablated: Floats) -> Floats:
        drops = (probability[:, :1] - ablated[:, 1:]).mean(axis=1)  # the first share is 0
        return np.where(columns >= 0, drops[:, columns], np.nan)

    kept_alone = arrays.get("kept_alone", np.full_like(probability, np.nan))
    return _Drops(mean_drop(probability), mean_drop(kept_alone))


def _ranked_maps(maps: Maps, source: Source, result: ResultRow) -> list[SaliencyMap]:
    """The very maps that the ablation ranked by, whatever the page's layer and pieces.

    The random baseline has several, and a source that was deleted has none.
    """
    if source == baseline("random"):
        first_seed = result.parameters["seed"]
        seeds = range(first_seed, first_seed + result.parameters["repeats"])
        return [maps.get(source.qualified(seed=seed)) for seed in seeds]
    try:
        return [maps.get(source)]
    except GazelensError:
        return []


def _mean_likeness(
    maps: Maps, source_maps: Sequence[SaliencyMap], reference: SaliencyMap, choices: MetricChoices
) -> PerText:
    if not source_maps:
        return PerText.empty(len(maps.rows), Gap.GONE)
    likenesses = [
        likeness(maps, saliency, reference, choices.metric, choices) for saliency in source_maps
    ]
    values = np.mean([per_text.values for per_text in likenesses], axis=0)
    return PerText(values, np.max([per_text.gaps for per_text in likenesses], axis=0))


def _on_common_items(likenesses: Sequence[PerText], ablated: Mask) -> tuple[Mask, list[PerText]]:
    """The ablated items on which every source has a likeness, and the likenesses on those alone."""
    if not ablated.any():
        raise NothingToShow("ablation", "The items of this ablation have since been deleted.")
    used = ablated.copy()
    for per_text in likenesses:
        defined = ablated & ~np.isnan(per_text.values)
        # A source with no likeness at all, as length has no partial correlation, costs no items.
        if defined.any():
            used &= defined
    return used, [
        per_text.among(ablated, Gap.NOT_ABLATED).among(used, Gap.ELSEWHERE)
        for per_text in likenesses
    ]


def _score_columns(maps: Maps, likenesses: Sequence[PerText], drops: _Drops) -> list[ScoreColumns]:
    estimates = zip(
        mean_estimates(np.array([per_text.values for per_text in likenesses]), maps.texts),
        mean_estimates(drops.comprehensiveness, maps.texts),
        mean_estimates(drops.sufficiency, maps.texts),
        strict=True,
    )
    columns: list[ScoreColumns] = []
    for mean_likeness, comprehensiveness, sufficiency in estimates:
        comprehensiveness_low, comprehensiveness_high = clipped_interval(comprehensiveness, -1, 1)
        sufficiency_low, sufficiency_high = clipped_interval(sufficiency, -1, 1)
        columns.append(
            {
                "likeness": mean_likeness.mean,
                "likeness_low": mean_likeness.low,
                "likeness_high": mean_likeness.high,
                "comprehensiveness": comprehensiveness.mean,
                "comprehensiveness_low": comprehensiveness_low,
                "comprehensiveness_high": comprehensiveness_high,
                "sufficiency": sufficiency.mean,
                "sufficiency_low": sufficiency_low,
                "sufficiency_high": sufficiency_high,
            }
        )
    return columns


def _sign_warning(shown: Sequence[SaliencyMap], ranking: str, choices: MetricChoices) -> list[str]:
    compared = choices.sign if METRICS[choices.metric].higher_is_closer else "absolute"
    if compared == ranking or not any(saliency.signed for saliency in shown):
        return []
    return [
        f"The ablation ranked signed scores by their {ranking} value; the likeness here does not."
    ]


def _finding(
    maps: Maps,
    rows: Sequence[FaithfulnessRow],
    reference: SaliencyMap,
    choices: MetricChoices,
    used: Mask,
) -> tuple[str, list[SensitivityRow]]:
    """Which source is most faithful and which run is closest, with the table `sensitivity`."""
    if not rows[0]["items"]:
        return f"No item has a {choices.metric_name(maps)} for every source of this ablation.", []
    candidates = _candidates(maps, rows, reference)
    with_likeness = [row for row in candidates if not np.isnan(as_float(row["likeness"]))]
    sentences = []
    if candidates:
        noun = "runs" if candidates[0]["kind"] == "run" else "other sources"
        sentences.append(_most_faithful_sentence(candidates, noun))
        if len(with_likeness) > 1:
            sentences.append(f"The {noun} are not tested against each other.")
    sentences += [
        f"“{row['title']}” itself has a comprehensiveness of {_comprehensiveness_in_words(row)}."
        for row in rows
        if row["source"] == str(reference.source)
    ]
    closest = max(
        with_likeness, key=lambda row: row["direction"] * as_float(row["likeness"]), default=None
    )
    if closest is None or closest["kind"] != "run":
        return " ".join(sentences), []

    setting = Setting(reference.source, (Source.parse(closest["source"]),), choices)
    headline, metric = Headline(maps, setting, len(candidates), used), choices.metric
    if metric == "spearman" and headline.has_partial:
        sentences.append(headline.partial_sentence(f"“{closest['title']}”"))
    clause = headline.baseline_clause(metric)
    ending = f", and the {clause}" if clause else ""
    sentences.append(
        f"“{closest['title']}” matches “{reference.title}” with a mean "
        f"{choices.metric_name(maps)} of {decimal(closest['likeness'])}{ending}."
    )
    # The ablation has fixed how pieces are pooled.
    varied = [choice for choice in varied_for(metric) if choice != "pieces"]
    checked = sensitivity(maps, setting, headline.conclusions(metric), varied)
    return " ".join([*sentences, checked.sentences]).strip(), checked.rows


def _candidates(
    maps: Maps, rows: Sequence[FaithfulnessRow], reference: SaliencyMap
) -> list[FaithfulnessRow]:
    """What the finding is about: runs with real weights, or else controls, or else any source."""
    controls = tuple(f"run:{run.id}" for run in maps.runs if run.is_control)
    compared = [row for row in rows if row["source"] != str(reference.source)]
    runs = [row for row in compared if row["kind"] == "run"]
    real_runs = [row for row in runs if not row["source"].startswith(controls)]
    return real_runs or runs or compared


def _most_faithful_sentence(candidates: Sequence[FaithfulnessRow], noun: str) -> str:
    best = max(candidates, key=lambda row: as_float(row["comprehensiveness"]))
    score = _comprehensiveness_in_words(best)
    if len(candidates) == 1:
        return f"“{best['title']}” has a comprehensiveness of {score}."
    return f"Of the {noun}, “{best['title']}” has the highest comprehensiveness: {score}."


def _comprehensiveness_in_words(row: FaithfulnessRow) -> str:
    """Such as "0.310, above a random order's 0.120 (corrected p = 0.004)"."""
    score = decimal(row["comprehensiveness"])
    if "against_random" not in row or row["source"] == RANDOM:
        return score
    by_chance = as_float(row["comprehensiveness"]) - as_float(row["against_random"])
    random = f"a random order's {decimal(by_chance)}"
    sign = clear_sign(row["against_random"], row["p_holm"])
    if sign is None:
        return f"{score}, against {random}, with {why_untested(row['units'])}"
    verdict = {1: "above", 0: "not clearly apart from", -1: "below"}[sign]
    return f"{score}, {verdict} {random} (corrected {p_value(as_float(row['p_holm']))})"
