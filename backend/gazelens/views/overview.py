"""The overview: every run against every gaze measure."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gazelens.analysis.likeness import METRICS, Pair
from gazelens.views.choices import MetricChoices
from gazelens.views.comparison import (
    READERS,
    Score,
    View,
    against_baseline,
    best_score,
    control_warning,
    few_items_warning,
    likeness,
    metric_facts,
    scores,
)
from gazelens.views.maps import Maps, SaliencyMap
from gazelens.views.runs import twin_of
from gazelens.views.sources import Source
from gazelens.wording import count, decimal, some


def overview(maps: Maps, choices: MetricChoices) -> View:
    key = ("overview", choices.model_dump_json(), *(run.id for run in maps.runs))
    return maps.cached(key, lambda: _compute(maps, choices))


def _compute(maps: Maps, choices: MetricChoices) -> View:
    reference = choices.reference(maps)
    asked = choices.map(maps, Source.parse(choices.run)) if choices.run else None
    runs = [choices.map(maps, source) for source in maps.run_sources()]
    compared = {
        str(each.source): each
        for each in [*runs, *filter(None, [asked])]
        if each.source != reference.source
    }
    shown = list(compared.values())
    lead = compared.get(str(asked.source)) if asked else None
    lead = lead or _closest_run(maps, shown, reference, choices)
    measures = [choices.map(maps.nothing, Source("gaze", name)) for name in maps.corpus.measures]
    references = [(gaze.source, [choices.metric]) for gaze in measures]
    chosen, *others = scores(
        maps, shown, [(reference.source, list(METRICS)), *references], choices, lead
    )
    by_measure = [
        {"reference": str(gaze.source), "reference_title": gaze.title, **score.row()}
        for gaze, found in zip(measures, others, strict=True)
        for score in found
    ]
    texts = with_zero = 0
    for part in maps.parts():
        own = part.cut(reference)
        pair = Pair(part.rows, own.limited_to(lead and part.cut(lead)).importance, own.importance)
        texts += int(np.count_nonzero(pair.rows.lengths))
        with_zero += int(pair.has_zero.sum())
    real = sum(not run.is_control for run in maps.runs)
    verb = "matches" if asked or real == 1 else "is the run closest to"
    return View(
        _finding(maps, chosen, lead, verb, f"“{reference.title}”", choices),
        {
            "scores": [{"reference": str(reference.source), **score.row()} for score in chosen],
            "by_measure": by_measure,
        },
        [
            *few_items_warning(texts),
            *control_warning(maps, choices, reference, "partial"),
            *_coverage_warnings(shown, lead, reference),
        ],
        {
            **metric_facts(maps, choices, reference),
            "lead": lead and str(lead.source),
            "texts": texts,
            "texts_with_zero": with_zero,
        },
    )


def _closest_run(
    maps: Maps, shown: Sequence[SaliencyMap], reference: SaliencyMap, choices: MetricChoices
) -> SaliencyMap | None:
    means = {
        each: METRICS[choices.metric].direction * float(np.nanmean(values))
        for each in shown
        if each.source.kind == "run" and not maps.run(each.source.name).is_control
        for values in [likeness(maps, each, reference, choices.metric, choices).values]
        if not np.isnan(values).all()
    }
    return max(means, key=means.__getitem__, default=None)


def _finding(
    maps: Maps,
    found: Sequence[Score],
    lead: SaliencyMap | None,
    verb: str,
    measure: str,
    choices: MetricChoices,
) -> str:
    metric = choices.metric
    own = {
        s.metric: s for s in found if lead and s.source == str(lead.source) and s.estimate.defined
    }
    run, plain, readers = (
        own.get(metric),
        best_score(found, "baseline", metric),
        best_score(found, READERS, metric),
    )
    mean = f"with a mean {choices.metric_name(maps)} of"
    sentences = []
    if run:
        sentences.append(f"{run.title} {verb} {measure} {mean} {decimal(run.estimate.mean)}.")
    if run and lead and (control := _control_score(maps, found, lead, choices)):
        sentences.append(f"With random weights, it scores {decimal(control.estimate.mean)}.")
    if run and plain:
        sentences.append(f"The {against_baseline(maps, run, plain)}")
    elif plain:
        sentences.append(
            f"{plain.title}, with no model, matches {measure} {mean} "
            f"{decimal(plain.estimate.mean)}."
        )
    if run and metric != "partial" and "partial" in own:
        sentences.append(
            f"With {choices.held_fixed(maps)}, {run.title} keeps a correlation of "
            f"{decimal(own['partial'].estimate.mean)}."
        )
    if readers:
        sentences.append(f"One reader against the others scores {decimal(readers.estimate.mean)}.")
    return " ".join(sentences) or f"The {METRICS[metric].name} is undefined for every source here."


def _control_score(
    maps: Maps, found: Sequence[Score], lead: SaliencyMap, choices: MetricChoices
) -> Score | None:
    twin = twin_of(maps.run(lead.source.name), maps.runs) if lead.source.kind == "run" else None
    if twin is None or not twin.is_control:
        return None
    wanted = str(replace(lead.source, name=twin.id))
    return best_score([score for score in found if score.source == wanted], "run", choices.metric)


def _coverage_warnings(
    shown: Sequence[SaliencyMap], lead: SaliencyMap | None, reference: SaliencyMap
) -> list[str]:
    if lead is None:
        return []
    known = ~np.isnan(reference.values)
    lacking = np.isnan(lead.values[known])
    warnings = []
    if lacking.any():
        warnings.append(
            f"{lead.title} has no score for {count(int(lacking.sum()), 'word')}, so the baselines "
            "and the readers are scored without them too."
        )
    if others := [
        f"“{each.title}”" for each in shown if (np.isnan(each.values[known]) != lacking).any()
    ]:
        warnings.append(
            f"Scored on other words than {lead.title}, and so not quite comparable: {some(others)}."
        )
    return warnings
