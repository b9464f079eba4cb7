"""ROUGE against the number of removed units: the view of a stored macro or micro ablation.

`tables` has the types of its rows, and makes them for the job.
"""

from collections.abc import Mapping
from typing import cast

from gazelens.errors import NotFound
from gazelens.features.ablation.view.curves import (
    AblationFacts,
    ResultOption,
    against_random_clause,
    model_title,
    random_weights_warning,
    result_option,
)
from gazelens.features.rouge.params import RougeChoices
from gazelens.features.rouge.view.tables import CurveRow, OutputRow, RougeTables
from gazelens.saliency.choices import Choices, NothingToShow
from gazelens.saliency.comparison import few_items_warning
from gazelens.saliency.maps import Maps
from gazelens.saliency.run_maps import with_present_titles
from gazelens.saliency.views import View
from gazelens.store.jobs.results import find_result, has_outdated_intervals, is_stale, results_on
from gazelens.store.schema import ResultRow
from gazelens.text.units import UNIT_TITLES, Unit
from gazelens.wording import decimal

_KIND_TITLES = {"macro-ablation": "macro", "micro-ablation": "micro"}


class RougeFacts(AblationFacts):
    """Which ablation is shown, and by which of its units."""

    kind: str  # of its job
    units: list[Unit]
    unit: Unit


RougeView = View[RougeTables, RougeFacts]


def rouge_view(maps: Maps, choices: RougeChoices) -> RougeView:
    """The stored tables of the chosen ablation, by default the newest, with a finding on a unit."""
    results = _results(maps)
    if choices.result and choices.result not in [result.id for result in results]:
        raise NotFound(f"{maps.corpus.name} has no macro or micro ablation {choices.result!r}.")
    if not results:
        raise NothingToShow("curves", "No ablation of a model that writes has been run here yet.")
    result = find_result(maps.session, choices.result or results[0].id)
    model, by_step = result.parameters["model"], result.kind == "micro-ablation"
    tables = cast(RougeTables, with_present_titles(maps, result.tables, model, by_step))
    units = list(dict.fromkeys(row["unit"] for row in tables["curves"]))
    unit = choices.unit if choices.unit and choices.unit in units else units[0]
    facts: RougeFacts = {
        "result": result.id,
        "results": list(map(_option, results)),
        "kind": result.kind,
        "model": model_title(result),
        "parameters": result.parameters,
        "stale": is_stale(maps.session, result.id),
        "outdated": has_outdated_intervals(result),
        "units": units,
        "unit": unit,
    }
    return View(_finding(tables, unit), tables, _warnings(result, tables), facts)


def rouge_defaults(maps: Maps, choices: Choices, view: RougeView) -> Mapping[str, object]:
    """The ablation and the unit that the view showed when none was chosen."""
    return {"result": view.facts["result"], "unit": view.facts["unit"]}


def _results(maps: Maps) -> list[ResultRow]:
    """Of both kinds, newest first."""
    results: list[ResultRow] = []
    for kind in _KIND_TITLES:
        results += results_on(maps.session, maps.corpus.id, kind)
    return sorted(results, key=lambda result: result.created_at, reverse=True)


def _option(result: ResultRow) -> ResultOption:
    option = result_option(result)
    return {**option, "title": f"{_KIND_TITLES[result.kind]} · {option['title']}"}


def _warnings(result: ResultRow, tables: RougeTables) -> list[str]:
    summary = tables["summary"][0]
    warnings = [*random_weights_warning(result), *(row["warning"] for row in tables["warnings"])]
    if "own" in summary["against"]:
        warnings.append(
            "No references are used: each text is scored against the model's own unablated "
            "one. The curves show how much it changes, not how good it is."
        )
    if result.kind == "macro-ablation":
        warnings += few_items_warning(summary["cases"])
    return warnings


def _finding(tables: RougeTables, unit: Unit) -> str:
    means = [row for row in tables["means"] if row["unit"] == unit]
    lowest = min(means, key=lambda row: row["rouge1"])
    unablated = tables["curves"][0]["rouge1"]
    finding = (
        f"ROUGE-1 is {decimal(unablated)} with the whole source. It is lowest without the top "
        f"{UNIT_TITLES[unit]}s by “{lowest['title']}” ({decimal(lowest['rouge1'])}, averaged "
        "over k)."
    )
    gaze = next((row for row in means if row["kind"] == "gaze"), None)
    if gaze and "rouge1_p_holm" in gaze:
        finding += f" Choosing them by {against_random_clause(gaze, 'rouge1', 'rouge1_')}"
    return finding


def chosen_point(view: RougeView, choices: RougeChoices) -> tuple[CurveRow, OutputRow]:
    """A point of the curves, and one case's output there. By default, the first curve's end."""
    points = [row for row in view.tables["curves"] if row["unit"] == view.facts["unit"]]
    curve = [row for row in points if row["source"] == choices.point]
    if not curve:
        curve = [row for row in points if row["source"] == points[0]["source"]]
    point = next((row for row in curve if row["k"] == choices.k), curve[-1])
    case = min(choices.case, point["cases"] - 1)
    outputs = view.tables["outputs"]
    return point, next(row for row in outputs if row["case"] == case and _is_at(row, point))


def _is_at(output: OutputRow, point: CurveRow) -> bool:
    if point["k"] == 0:  # all curves share the unablated output
        return output["k"] == 0
    same_curve = output["unit"] == point["unit"] and output["source"] == point["source"]
    return same_curve and output["k"] == point["k"]
