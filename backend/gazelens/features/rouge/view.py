"""ROUGE against the number of removed units, from a macro or a micro ablation."""

from collections.abc import Mapping, Sequence

import numpy as np

from gazelens.arrays import Ints
from gazelens.errors import NotFound
from gazelens.features.ablation.view.curves import (
    against_random,
    random_weights_warning,
    result_choice,
)
from gazelens.features.rouge.params import RougeChoices
from gazelens.saliency.choices import Choices, NothingToShow
from gazelens.saliency.comparison import few_items_warning
from gazelens.saliency.findings.significance import over_texts_and_writers, tests_against
from gazelens.saliency.maps import Maps
from gazelens.saliency.views import View
from gazelens.stats.intervals import mean_estimates
from gazelens.store.jobs.results import find_result, has_outdated_intervals, is_stale, results_on
from gazelens.tables import Json
from gazelens.text.rouge import ROUGE_TITLES
from gazelens.text.units import UNIT_TITLES, Unit
from gazelens.wording import decimal

_KINDS = {"macro-ablation": "macro", "micro-ablation": "micro"}


def _clusters(outcomes: Sequence[Json]) -> tuple[str, Ints]:
    """Cases on one text are alike, and so are one person's. With the names of those that vary."""
    texts, authors = (
        np.unique([str(each[name]) for each in outcomes], return_inverse=True)[1]
        for name in ("text_id", "author")
    )
    return over_texts_and_writers(texts, authors), np.array([texts, authors])


def curve_tables(
    sources: Sequence[Json], ks: Mapping[str, Sequence[int]], outcomes: Sequence[Json]
) -> dict[str, list[Json]]:
    """An outcome's first row is with nothing removed, and begins each of its curves."""
    resampled, clusters = _clusters(outcomes)
    found = [{(r["unit"], r["source"], r["k"]): r for r in each["rows"]} for each in outcomes]
    measures = [
        name for name in (*ROUGE_TITLES, "log_probability") if name in outcomes[0]["rows"][0]
    ]
    random = next((n for n, s in enumerate(sources) if s["source"] == "baseline:random"), None)
    curves: list[Json] = []
    means: list[Json] = []

    def estimate(rows: list[Json], name: str, values: np.ndarray) -> None:
        flat = values.reshape(len(rows), len(outcomes))
        for row, own in zip(rows, mean_estimates(flat, clusters), strict=True):
            row |= {name: own.mean, f"{name}_low": own.low, f"{name}_high": own.high}

    for unit, steps in ks.items():
        points = [{"unit": unit, **source, "k": k} for source in sources for k in (0, *steps)]
        cases = [
            [
                own[(unit, point["source"], point["k"]) if point["k"] else (None, None, 0)]
                for own in found
            ]
            for point in points
        ]
        overall = [{"unit": unit, **source} for source in sources]
        for name in measures:
            values = np.array([[row[name] for row in own] for own in cases])
            mean = values.reshape(len(sources), -1, len(outcomes))[:, 1:].mean(axis=1)
            estimate(points, name, values)
            estimate(overall, name, mean)
            if random is not None:
                tests = tests_against(mean, random, clusters, f"{name}_against_random", f"{name}_")
                overall = [row | test for row, test in zip(overall, tests, strict=True)]
        for point, own in zip(points, cases, strict=True):
            point |= {"cases": len(own), "resampled": resampled}
            for name in ("fewer_than_k", "steps", "steps_without_values"):
                if name in cases[-1][0]:
                    point[name] = sum(row.get(name, 0) for row in own)
        curves, means = curves + points, means + overall
    outputs = [
        {"case": number, "item_id": each["item_id"], "author": each["author"], **row}
        for number, each in enumerate(outcomes)
        for row in each["rows"]
    ]
    return {"curves": curves, "means": means, "outputs": outputs}


def rouge_view(maps: Maps, choices: RougeChoices) -> View:
    results = [each for kind in _KINDS for each in results_on(maps.session, maps.corpus.id, kind)]
    results.sort(key=lambda each: each.created_at, reverse=True)
    if choices.result and choices.result not in [each.id for each in results]:
        raise NotFound(f"{maps.corpus.name} has no macro or micro ablation {choices.result!r}.")
    if not results:
        raise NothingToShow("curves", "No ablation of a model that writes has been run here yet.")
    result = find_result(maps.session, choices.result or results[0].id)
    tables, summary = result.tables, result.tables["summary"][0]
    units = list(dict.fromkeys(row["unit"] for row in tables["curves"]))
    unit = choices.unit if choices.unit and choices.unit in units else units[0]
    offered = [result_choice(each) for each in results]
    for choice, each in zip(offered, results, strict=True):
        choice["title"] = f"{_KINDS[each.kind]} · {choice['title']}"
    facts = {
        "result": result.id,
        "results": offered,
        "kind": result.kind,
        "model": result_choice(result)["title"],
        "parameters": result.parameters,
        "stale": is_stale(maps.session, result.id),
        "outdated": has_outdated_intervals(result),
        "units": units,
        "unit": unit,
    }
    warnings = [*random_weights_warning(result), *(row["warning"] for row in tables["warnings"])]
    if "own" in summary["against"]:
        warnings.append(
            "No references are used: each text is scored against the model's own unablated "
            "one. The curves show how much it changes, not how good it is."
        )
    warnings += few_items_warning(summary["cases"]) if result.kind == "macro-ablation" else []
    return View(_finding(tables, unit), tables, warnings, facts)


def _finding(tables: Json, unit: Unit) -> str:
    rows = [row for row in tables["means"] if row["unit"] == unit]
    worst, whole = min(rows, key=lambda row: row["rouge1"]), tables["curves"][0]["rouge1"]
    finding = (
        f"ROUGE-1 is {decimal(whole)} with the whole source. It is lowest without the top "
        f"{UNIT_TITLES[unit]}s by “{worst['title']}” ({decimal(worst['rouge1'])}, averaged over k)."
    )
    gaze = next((row for row in rows if row["kind"] == "gaze"), None)
    if gaze and "rouge1_p_holm" in gaze:
        finding += f" Choosing them by {against_random(gaze, 'rouge1', 'rouge1_')}"
    return finding


def chosen_point(view: View, choices: RougeChoices) -> tuple[Json, Json]:
    """A point of the curves, and one case's output there. By default, the first curve's end."""
    points = [row for row in view.tables["curves"] if row["unit"] == view.facts["unit"]]
    own = [row for row in points if row["source"] == choices.point]
    own = own or [row for row in points if row["source"] == points[0]["source"]]
    point = next((row for row in own if row["k"] == choices.k), own[-1])
    case = min(choices.case, point["cases"] - 1)
    names = ("unit", "source", "k") if point["k"] else ("k",)
    return point, next(
        row
        for row in view.tables["outputs"]
        if row["case"] == case and all(row[name] == point[name] for name in names)
    )


def rouge_defaults(maps: Maps, choices: Choices, view: View) -> Json:
    return {"result": view.facts["result"], "unit": view.facts["unit"]}
