"""Ablation curves: their tables, made from a job's arrays, and the view of a stored result."""

from collections.abc import Mapping, Sequence
from typing import NotRequired, cast

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Ints
from gazelens.attribution.models.hub import short_name
from gazelens.attribution.models.labels import LabelMap
from gazelens.attribution.scores import left_out_sentences
from gazelens.errors import NotFound
from gazelens.features.ablation.params import AblationChoices
from gazelens.jobs.models import PlannedSource
from gazelens.saliency.choices import Choices, NothingToShow
from gazelens.saliency.comparison import few_items_warning
from gazelens.saliency.findings.sensitivity import MAP_CHOICES, Setting, choices_sentence
from gazelens.saliency.findings.significance import clear_sign, control_tests
from gazelens.saliency.maps import Maps
from gazelens.saliency.run_maps import with_present_titles
from gazelens.saliency.saliency_map import SourceColumns
from gazelens.saliency.sources import Source
from gazelens.saliency.views import View
from gazelens.stats.intervals import RATE, Estimate, mean_estimates
from gazelens.stats.minimum import why_untested
from gazelens.store.jobs.results import find_result, has_outdated_intervals, is_stale, results_on
from gazelens.store.schema import ResultRow
from gazelens.tables import AnyRow, Json, Statistic, WarningRow, as_float
from gazelens.wording import decimal, first_few, p_value

RANDOM = "baseline:random"  # the source that all others are tested against


class CurveRow(SourceColumns):
    """Means over items with their 95% intervals, without a share of a source's top words."""

    removed: float  # from 0 to 1
    probability: Statistic  # of the answer that the model gave on the whole text
    probability_low: Statistic
    probability_high: Statistic
    items: int
    accuracy: Statistic
    accuracy_low: Statistic
    accuracy_high: Statistic


class AgainstRandomColumns(TypedDict, total=False):
    """A source's paired difference from the random order. Absent if that was not ablated."""

    against_random: Statistic
    against_random_low: Statistic
    against_random_high: Statistic
    units: int  # the independent ones among the items
    p: Statistic
    p_holm: Statistic


class AreaRow(SourceColumns, AgainstRandomColumns):
    """The areas under a source's curves, divided by the largest share. The test is of the first."""

    probability_area: Statistic
    probability_area_low: Statistic
    probability_area_high: Statistic
    items: int
    accuracy_area: Statistic
    accuracy_area_low: Statistic
    accuracy_area_high: Statistic


class SummaryRow(TypedDict):
    """An ablation's numbers of items. The model's provenance follows these columns."""

    items: int
    left_out: int
    judged: int  # as right or wrong
    left_out_of_accuracy: NotRequired[dict[str, int]]  # by reason; 0.1.0 did not store it
    label_map: LabelMap
    removal: NotRequired[str]  # comes with the provenance


class ItemRow(TypedDict):
    """The items that were not left out are the last axis of the result's arrays, in this order."""

    item_id: str
    left_out_because: str | None


class CurveTables(TypedDict):
    """What `ablation_tables` gives."""

    curves: list[CurveRow]
    areas: list[AreaRow]


class AblationTables(CurveTables):
    """An ablation's result. Its view has the same tables, but for the warnings."""

    summary: list[SummaryRow]
    items: list[ItemRow]
    warnings: NotRequired[list[WarningRow]]


class ResultOption(TypedDict):
    """An entry in a page's menu of ablations."""

    id: str
    model: str
    title: str
    made: str  # the date and time


class AblationFacts(TypedDict):
    """Which ablation a view shows, and which others there are."""

    result: str
    model: str  # its title
    parameters: Json  # as the release that ran it stored them
    stale: bool  # the corpus has changed since
    outdated: bool  # see `has_outdated_intervals`
    results: list[ResultOption]


AblationView = View[AblationTables, AblationFacts]


def ablation_tables(
    sources: Sequence[PlannedSource],
    shares: Sequence[float],
    probability: Floats,
    correct: Floats,
    texts: Ints | None = None,
) -> CurveTables:
    """From two arrays of (sources, shares, items), in which NaN is left out.

    `texts` (items,) numbers each item's text, since items on one text are not independent.
    """
    return {
        "curves": _curve_rows(sources, shares, probability, correct, texts),
        "areas": _area_rows(sources, shares, probability, correct, texts),
    }


def _curve_rows(
    sources: Sequence[PlannedSource],
    shares: Sequence[float],
    probability: Floats,
    correct: Floats,
    texts: Ints | None,
) -> list[CurveRow]:
    points = [(source, share) for source in sources for share in shares]
    probabilities = mean_estimates(probability.reshape(len(points), -1), texts)
    accuracies = mean_estimates(correct.reshape(len(points), -1), texts, bounds=RATE)
    rows: list[CurveRow] = []
    for (source, share), estimate, accuracy in zip(points, probabilities, accuracies, strict=True):
        low, high = clipped_interval(estimate, *RATE)
        accuracy_low, accuracy_high = clipped_interval(accuracy, *RATE)
        rows.append(
            {
                **source,
                "removed": share,
                "probability": estimate.mean,
                "probability_low": low,
                "probability_high": high,
                "items": estimate.texts,
                "accuracy": accuracy.mean,
                "accuracy_low": accuracy_low,
                "accuracy_high": accuracy_high,
            }
        )
    return rows


def _area_rows(
    sources: Sequence[PlannedSource],
    shares: Sequence[float],
    probability: Floats,
    correct: Floats,
    texts: Ints | None,
) -> list[AreaRow]:
    def area(curves: Floats) -> Floats:
        return np.asarray(np.trapezoid(curves, shares, axis=1)) / shares[-1]

    probability_area = area(probability)
    probabilities = mean_estimates(probability_area, texts)
    accuracies = mean_estimates(area(correct), texts, bounds=RATE)
    random = next((n for n, row in enumerate(sources) if row["source"].startswith(RANDOM)), None)
    tests = against_random_columns(probability_area, random, texts)
    rows: list[AreaRow] = []
    for source, estimate, test, accuracy in zip(
        sources, probabilities, tests, accuracies, strict=True
    ):
        low, high = clipped_interval(estimate, *RATE)
        accuracy_low, accuracy_high = clipped_interval(accuracy, *RATE)
        rows.append(
            {
                **source,
                "probability_area": estimate.mean,
                "probability_area_low": low,
                "probability_area_high": high,
                "items": estimate.texts,
                **test,
                "accuracy_area": accuracy.mean,
                "accuracy_area_low": accuracy_low,
                "accuracy_area_high": accuracy_high,
            }
        )
    return rows


def clipped_interval(estimate: Estimate, lowest: float, highest: float) -> tuple[float, float]:
    """The estimate's interval, within the values that its quantity can take. NaN stays NaN."""
    low, high = np.clip([estimate.low, estimate.high], lowest, highest).tolist()
    return low, high


def against_random_columns(
    values: Floats, random: int | None, texts: Ints | None
) -> list[AgainstRandomColumns]:
    """For each row of (sources, items), its test against the row `random`. Empty without one."""
    if random is None:
        return [{} for _ in values]
    return [
        {
            "against_random": test["difference"],
            "against_random_low": test["low"],
            "against_random_high": test["high"],
            "units": test["units"],
            "p": test["p"],
            "p_holm": test["p_holm"],
        }
        for test in control_tests(values, random, texts)
    ]


def ablation_view(maps: Maps, choices: AblationChoices) -> AblationView:
    """The chosen ablation's stored tables, with a finding on which orders beat a random one."""
    result, facts = chosen_ablation(maps, choices)
    tables = shown_tables(maps, result)
    tables.pop("warnings", None)
    summary = tables["summary"][0]
    warnings = [
        *random_weights_warning(result),
        *left_out_sentences(summary.get("left_out_of_accuracy", {})),
        *few_items_warning(summary["items"]),
    ]
    sources = tuple(Source.parse(row["source"]) for row in tables["areas"])
    gaze = next((source for source in sources if source.kind == "gaze"), sources[0])
    on_choices = choices_sentence(maps, Setting(gaze, sources, choices), MAP_CHOICES)
    return View(f"{_finding(tables['areas'])} {on_choices}".strip(), tables, warnings, facts)


def ablation_defaults(
    maps: Maps, choices: Choices, view: View[Mapping[str, object], AblationFacts]
) -> Mapping[str, object]:
    """The ablation that a view showed when none was chosen."""
    return {"result": view.facts["result"]}


def chosen_ablation(maps: Maps, choices: AblationChoices) -> tuple[ResultRow, AblationFacts]:
    """By default the newest with real weights, or else the newest control."""
    results = results_on(maps.session, maps.corpus.id, "ablation")
    if choices.result and choices.result not in [result.id for result in results]:
        raise NotFound(f"{maps.corpus.name} has no ablation {choices.result!r}.")
    if not results:
        raise NothingToShow("ablation", "No ablation has been run on this corpus yet.")
    result = find_result(maps.session, choices.result or min(results, key=_is_control).id)
    return result, {
        "result": result.id,
        "model": model_title(result),
        "parameters": result.parameters,
        "stale": is_stale(maps.session, result.id),
        "outdated": has_outdated_intervals(result),
        "results": list(map(result_option, results)),
    }


def stored_tables(result: ResultRow) -> AblationTables:
    """A shallow copy of an ablation's tables."""
    return cast(AblationTables, dict(result.tables))


def shown_tables(maps: Maps, result: ResultRow) -> AblationTables:
    """An ablation's tables, with its runs called what they are called now."""
    tables = with_present_titles(maps, result.tables, result.parameters["model"])
    return cast(AblationTables, tables)


def result_option(result: ResultRow) -> ResultOption:
    """The menu entry of any kind of ablation."""
    return {
        "id": result.id,
        "model": result.parameters["model"],
        "title": model_title(result),
        "made": f"{result.created_at:%Y-%m-%d %H:%M} UTC",
    }


def model_title(result: ResultRow) -> str:
    """The ablated model's short name, which also says if its weights were random."""
    name = short_name(result.parameters["model"])
    return f"{name} with random weights" if _is_control(result) else name


def random_weights_warning(result: ResultRow) -> list[str]:
    """A warning if the ablation is a control."""
    if not _is_control(result):
        return []
    return ["This is a control: the ablated model has random weights."]


def _is_control(result: ResultRow) -> bool:
    return result.parameters.get("random_weights") is not None


def _finding(areas: Sequence[AreaRow]) -> str:
    """Sources are tested against the random order and not against each other, so none wins."""
    tested = [row for row in areas if row.get("p_holm") is not None]
    harmful = [row for row in tested if clear_sign(row["against_random"], row["p_holm"]) == -1]
    shown = sorted(harmful or areas, key=lambda row: as_float(row["probability_area"]))
    named = first_few(
        [f"“{row['title']}” ({decimal(row['probability_area'])})" for row in shown], 4
    )
    if harmful:
        finding = (
            "By the area under the probability curve, the model's answer suffers clearly more than "
            f"by chance when words are removed in the order of {named}."
        )
    else:
        verdict = "No order clearly hurts the answer more than a random one. " if tested else ""
        finding = f"{verdict}The areas under the probability curve are, from the lowest: {named}."
    gaze = next((row for row in areas if row["kind"] == "gaze"), None)
    if gaze and "p_holm" in gaze:
        finding += f" Removing them by {against_random_clause(gaze, 'probability_area')}"
    return finding


def against_random_clause(row: AnyRow, score: str, prefix: str = "") -> str:
    """The end of a sentence on whether a source's words matter more than random ones.

    `score` names a column that is lower where they matter more. Its test is in the row's
    `AgainstRandomColumns`, whose names (but for `units`) begin with `prefix`.
    """
    difference, p = row[f"{prefix}against_random"], row[f"{prefix}p_holm"]
    by_source, by_chance = decimal(row[score]), decimal(row[score] - difference)
    sign = clear_sign(difference, p)
    if sign is None:
        reason = why_untested(row["units"])
        return f"“{row['title']}” gives {by_source} and chance gives {by_chance}, with {reason}."
    verdict = {-1: "hurts more than", 0: "is not clearly different from", 1: "hurts less than"}
    return (
        f"“{row['title']}” ({by_source}) {verdict[sign]} doing so at random ({by_chance}; "
        f"corrected {p_value(p)})."
    )
