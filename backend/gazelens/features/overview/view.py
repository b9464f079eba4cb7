"""The overview: every run against every gaze measure."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gazelens.gaze.measures import MEASURES
from gazelens.saliency.choices import Choices, MetricChoices
from gazelens.saliency.comparison import control_warning, few_items_warning, metric_facts
from gazelens.saliency.defaults import shortest_name
from gazelens.saliency.findings.headline import (
    Headline,
    ceiling_clause,
    direction_sentences,
    pick_closest,
)
from gazelens.saliency.findings.scores import Score, best_score, scores
from gazelens.saliency.findings.sensitivity import Conclusion, Setting, sensitivity, varied_for
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.metrics.likeness import METRICS, Pair
from gazelens.saliency.runs import twin_of
from gazelens.saliency.sources import Source
from gazelens.saliency.views import View
from gazelens.tables import Json
from gazelens.wording import count, decimal, first_few


def overview_view(maps: Maps, choices: MetricChoices) -> View:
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
    candidates = [
        each
        for each in runs
        if each.source != reference.source and not maps.run(each.source.name).is_control
    ]
    best = pick_closest(maps, candidates, reference, choices.metric, choices)
    lead = (compared.get(str(asked.source)) if asked else None) or best
    is_closest = best is not None and lead is not None and best.source == lead.source
    # Whoever names a run on this page has seen them all, so that is a pick too.
    picked_from = max(len(candidates), 1)
    # A report of gaze may bring dozens of other columns, each of which costs a comparison.
    names = [name for name in maps.corpus.measures if name in MEASURES] or maps.corpus.measures
    measures = [
        choices.map(maps.without_items, Source("gaze", name)) for name in names[: len(MEASURES)]
    ]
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
    finding, conclusions, setting = _finding(
        maps, chosen, lead, picked_from, is_closest, reference, choices
    )
    if lead and is_closest and setting.subjects == (lead.source,):
        setting = replace(setting, rivals=tuple(each.source for each in candidates))

    def pick(other: Setting) -> SaliencyMap | None:
        rivals = [maps.get(source) for source in other.rivals]
        return pick_closest(maps, rivals, maps.get(other.reference), choices.metric, other.choices)

    depends = sensitivity(maps, setting, conclusions, varied_for(choices.metric), pick=pick)
    return View(
        f"{finding} {depends.sentences}".strip(),
        {
            "scores": [{"reference": str(reference.source), **score.row()} for score in chosen],
            "by_measure": by_measure,
            "sensitivity": depends.rows,
        },
        [
            *few_items_warning(texts),
            *control_warning(maps, choices, reference, "partial"),
            *_coverage_warnings(shown, lead, reference),
        ],
        {
            **metric_facts(maps, choices, reference),
            "lead": lead and str(lead.source),
            "picked_from": picked_from,
            "texts": texts,
            "texts_with_zero": with_zero,
        },
    )


def _finding(
    maps: Maps,
    found: Sequence[Score],
    lead: SaliencyMap | None,
    picked_from: int,
    is_closest: bool,
    reference: SaliencyMap,
    choices: MetricChoices,
) -> tuple[str, list[Conclusion], Setting]:
    metric = choices.metric
    scored = {score.source for score in found if score.metric == metric and score.estimate.defined}
    if lead is None or str(lead.source) not in scored:
        return _without_a_run(maps, found, reference, choices)
    setting = Setting(reference.source, (lead.source,), choices)
    headline = Headline(maps, setting, picked_from)
    score = headline.score(metric) + ceiling_clause(found, [lead.source], metric)
    leads_with_partial = not METRICS[metric].is_distance and headline.has_partial
    if leads_with_partial:
        sentences = [headline.partial_sentence(f"“{lead.title}”", found)]
    else:
        name = choices.metric_name(maps)
        sentences = [f"“{lead.title}” matches “{reference.title}” with a mean {name} of {score}."]
    if picked_from > 1:
        place = f"the closest of {picked_from} runs" if is_closest else f"one of {picked_from} runs"
        if is_closest and leads_with_partial:
            place += " in this"
        sentences.append(f"It is {place}, and the intervals allow for picking it.")
    if control := _control_score(maps, found, lead, "partial" if leads_with_partial else metric):
        sentences.append(f"With random weights, it scores {decimal(control.estimate.mean)}.")
    if leads_with_partial and metric != "partial":
        sentences.append(f"Its plain {METRICS[metric].name} is {score}.")
    if clause := headline.baseline_clause(metric):
        sentences.append(f"The {clause}.")
    return (
        " ".join([*sentences, *direction_sentences(reference, metric)]),
        headline.conclusions(metric),
        setting,
    )


def _without_a_run(
    maps: Maps, found: Sequence[Score], reference: SaliencyMap, choices: MetricChoices
) -> tuple[str, list[Conclusion], Setting]:
    metric = choices.metric
    plain = best_score(found, "baseline", metric)
    if plain is None:
        finding = f"No run or baseline has a {METRICS[metric].name} with “{reference.title}” here."
        return finding, [], Setting(reference.source, (), choices)
    source = Source.parse(plain.source)
    setting = Setting(reference.source, (source,), choices)
    rivals = sum(s.kind == "baseline" and s.metric == metric and s.estimate.defined for s in found)
    headline = Headline(maps, setting, rivals)
    score = headline.score(metric) + ceiling_clause(found, [source], metric)
    finding = (
        f"{plain.title}, with no model, matches “{reference.title}” with a mean "
        f"{choices.metric_name(maps)} of {score}."
    )
    if METRICS[metric].is_distance:
        conclusion = headline.gain_conclusion(metric, "other baseline")
    else:
        conclusion = headline.likeness_conclusion(metric)
    return " ".join([finding, *direction_sentences(reference, metric)]), [conclusion], setting


def _control_score(
    maps: Maps, found: Sequence[Score], lead: SaliencyMap, metric: str
) -> Score | None:
    twin = twin_of(maps.run(lead.source.name), maps.runs) if lead.source.kind == "run" else None
    if twin is None or not twin.is_control:
        return None
    wanted = str(replace(lead.source, name=twin.id))
    return best_score([score for score in found if score.source == wanted], "run", metric)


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
            f"Scored on other words than {lead.title}, and so not quite comparable: "
            f"{first_few(others)}."
        )
    return warnings


def overview_defaults(maps: Maps, choices: Choices, view: View) -> Json:
    lead = view.facts["lead"]
    return {"run": shortest_name(maps, choices, lead)} if lead and not choices.run else {}
