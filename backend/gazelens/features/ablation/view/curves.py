"""Ablation curves, from the per-item arrays that an ablation job computes."""

from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.attribution.models.hub import short_name
from gazelens.attribution.scores import left_out_sentences
from gazelens.errors import NotFound
from gazelens.features.ablation.params import AblationChoices
from gazelens.saliency.choices import Choices, NothingToShow
from gazelens.saliency.comparison import few_items_warning
from gazelens.saliency.findings.sensitivity import MAP_CHOICES, Setting, choices_sentence
from gazelens.saliency.findings.significance import clear_sign, tests_against
from gazelens.saliency.maps import Maps
from gazelens.saliency.sources import Source
from gazelens.saliency.views import View
from gazelens.stats.intervals import RATE, mean_estimates
from gazelens.stats.minimum import why_untested
from gazelens.store.jobs.results import find_result, has_outdated_intervals, is_stale, results_on
from gazelens.store.schema import ResultRow
from gazelens.tables import Json
from gazelens.wording import decimal, first_few, p_value


def ablation_tables(
    sources: Sequence[Json],
    shares: Sequence[float],
    probability: Floats,
    correct: Floats,
    texts: Ints | None = None,
) -> dict[str, list[Json]]:
    """Both arrays are (sources, shares, items). An area is divided by the range of shares."""
    curves = [{**source, "removed": share} for source in sources for share in shares]
    areas = [dict(source) for source in sources]
    random = next(
        (n for n, s in enumerate(sources) if s["source"].startswith("baseline:random")), None
    )

    def estimate(rows: list[Json], name: str, values: Floats) -> None:
        bounds = RATE if name.startswith("accuracy") else None
        for row, found in zip(rows, mean_estimates(values, texts, bounds=bounds), strict=True):
            low, high = np.clip([found.low, found.high], *RATE).tolist()
            row |= {name: found.mean, f"{name}_low": low, f"{name}_high": high}
            row.setdefault("items", found.texts)

    for name, values in (("probability", probability), ("accuracy", correct)):
        area = np.asarray(np.trapezoid(values, shares, axis=1)) / shares[-1]
        estimate(curves, name, values.reshape(len(curves), -1))
        estimate(areas, f"{name}_area", area)
        if name == "probability" and random is not None:
            tests = tests_against(area, random, texts, "against_random")
            areas = [row | test for row, test in zip(areas, tests, strict=True)]
    return {"curves": curves, "areas": areas}


def _model_title(result: ResultRow) -> str:
    return short_name(result.parameters["model"]) + " with random weights" * _is_control(result)


def _is_control(result: ResultRow) -> bool:
    return result.parameters.get("random_weights") is not None


def chosen_ablation(maps: Maps, choices: AblationChoices) -> tuple[ResultRow, Json]:
    """With the facts that name it. By default the newest, and one with real weights if any."""
    results = results_on(maps.session, maps.corpus.id, "ablation")
    if choices.result and choices.result not in [result.id for result in results]:
        raise NotFound(f"{maps.corpus.name} has no ablation {choices.result!r}.")
    if not results:
        raise NothingToShow("ablation", "No ablation has been run on this corpus yet.")
    result = find_result(maps.session, choices.result or min(results, key=_is_control).id)
    return result, {
        "result": result.id,
        "model": _model_title(result),
        "parameters": result.parameters,
        "stale": is_stale(maps.session, result.id),
        "outdated": has_outdated_intervals(result),
        "results": list(map(result_choice, results)),
    }


def result_choice(result: ResultRow) -> Json:
    return {
        "id": result.id,
        "model": result.parameters["model"],
        "title": _model_title(result),
        "made": f"{result.created_at:%Y-%m-%d %H:%M} UTC",
    }


def random_weights_warning(result: ResultRow) -> list[str]:
    return ["This is a control: the ablated model has random weights."] * _is_control(result)


def ablation_view(maps: Maps, choices: AblationChoices) -> View:
    result, facts = chosen_ablation(maps, choices)
    summary = result.tables["summary"][0]
    warnings = left_out_sentences(summary.get("left_out_of_accuracy", {}))
    warnings += few_items_warning(summary["items"])
    areas = result.tables["areas"]
    ranked = [Source.parse(row["source"]) for row in areas]
    gaze = next((source for source in ranked if source.kind == "gaze"), ranked[0])
    made = choices_sentence(maps, Setting(gaze, tuple(ranked), choices), MAP_CHOICES)
    finding = f"{_finding(areas)} {made}".strip()
    tables = {name: rows for name, rows in result.tables.items() if name != "warnings"}
    return View(finding, tables, random_weights_warning(result) + warnings, facts)


def _finding(areas: Sequence[Json]) -> str:
    """Sources are tested against the random order and not against each other, so none wins."""
    tested = [row for row in areas if row.get("p_holm") is not None]
    harmful = [row for row in tested if clear_sign(row["against_random"], row["p_holm"]) == -1]
    shown = sorted(harmful or areas, key=lambda row: row["probability_area"])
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
        finding += f" Removing them by {against_random(gaze, 'probability_area')}"
    return finding


def against_random(row: Json, score: str, prefix: str = "") -> str:
    """The rest of a sentence on whether a source's words matter more than random ones."""
    gain, p = row[f"{prefix}against_random"], row[f"{prefix}p_holm"]
    level, random = decimal(row[score]), decimal(row[score] - gain)
    if (sign := clear_sign(gain, p)) is None:
        reason = why_untested(row["units"])
        return f"“{row['title']}” gives {level} and chance gives {random}, with {reason}."
    verdict = {-1: "hurts more than", 0: "is not clearly different from", 1: "hurts less than"}
    return (
        f"“{row['title']}” ({level}) {verdict[sign]} doing so at random ({random}; corrected "
        f"{p_value(p)})."
    )


def ablation_defaults(maps: Maps, choices: Choices, view: View) -> Json:
    return {"result": view.facts["result"]}
