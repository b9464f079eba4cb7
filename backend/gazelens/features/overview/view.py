"""Scores every run against the reference and each gaze measure, and words the finding on one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from typing_extensions import TypedDict

from gazelens.gaze.measures import MEASURES
from gazelens.saliency.choices import MetricChoices
from gazelens.saliency.comparison import (
    MetricFacts,
    control_warning,
    few_items_warning,
    metric_facts,
)
from gazelens.saliency.defaults import shortest_name
from gazelens.saliency.findings.headline import (
    Headline,
    ceiling_clause,
    direction_sentences,
    pick_closest,
)
from gazelens.saliency.findings.scores import Score, ScoreRow, best_score, scores
from gazelens.saliency.findings.sensitivity import (
    Conclusion,
    Sensitivity,
    SensitivityRow,
    Setting,
    sensitivity,
    varied_for,
)
from gazelens.saliency.maps import Maps
from gazelens.saliency.metrics.likeness import METRICS, Pair
from gazelens.saliency.runs import twin_of
from gazelens.saliency.saliency_map import SaliencyMap
from gazelens.saliency.sources import Source
from gazelens.saliency.views import View
from gazelens.wording import count, decimal, first_few


class ReferenceScoreRow(ScoreRow):
    """A score, with the source that it is against."""

    reference: str


class MeasureScoreRow(ReferenceScoreRow):
    """A score against one of the corpus's gaze measures."""

    reference_title: str


class OverviewTables(TypedDict):
    """The scores of the runs, the baselines, one reader and the ceiling."""

    scores: list[ReferenceScoreRow]  # by every metric, against the reference
    by_measure: list[MeasureScoreRow]  # by the chosen metric, against every gaze measure
    sensitivity: list[SensitivityRow]


class OverviewFacts(MetricFacts):
    """What the finding is about."""

    lead: str | None  # the chosen source, or else the closest run; None if there is neither
    picked_from: int  # the number of runs that the finding's intervals are corrected for
    texts: int  # the items on which the lead and the reference share a word
    texts_with_zero: int  # those where the reference has a 0, so that KL needs smoothing


OverviewView = View[OverviewTables, OverviewFacts]


@dataclass(frozen=True, eq=False)
class _Runs:
    """The maps that are compared with the reference."""

    shown: list[SaliencyMap]  # every run, and the chosen source if it is no run
    candidates: list[SaliencyMap]  # those that may be picked as the closest: no random weights
    lead: SaliencyMap | None  # the chosen source, or else the closest candidate
    lead_is_closest: bool

    @property
    def picked_from(self) -> int:
        """Whoever chooses a run on this page has seen them all, so that is a pick too."""
        return max(len(self.candidates), 1)


class _Finding(NamedTuple):
    """A finding's sentences, and what is needed to repeat it under other choices."""

    sentences: list[str]
    conclusions: list[Conclusion]
    setting: Setting


def overview_view(maps: Maps, choices: MetricChoices) -> OverviewView:
    """Every run's scores. The finding is on the chosen run, else on the closest one, else on the
    best baseline."""
    key = ("overview", choices.model_dump_json(), *(run.id for run in maps.runs))
    return maps.cached(key, lambda: _compute(maps, choices))


def overview_defaults(maps: Maps, choices: MetricChoices, view: OverviewView) -> dict[str, str]:
    """The run that was picked as the closest, if none was chosen."""
    lead = view.facts["lead"]
    if choices.run or lead is None:
        return {}
    return {"run": shortest_name(maps, choices, lead)}


def _compute(maps: Maps, choices: MetricChoices) -> OverviewView:
    reference = choices.reference(maps)
    runs = _select_runs(maps, reference, choices)
    main_scores, by_measure = _score_runs(maps, runs, reference, choices)
    items, items_with_zero = _count_items(maps, runs.lead, reference)
    finding = _finding(maps, main_scores, runs, reference, choices)
    other_choices = _sensitivity(maps, finding, choices.metric)
    tables: OverviewTables = {
        "scores": [{"reference": str(reference.source), **score.row()} for score in main_scores],
        "by_measure": by_measure,
        "sensitivity": other_choices.rows,
    }
    warnings = [
        *few_items_warning(items),
        *control_warning(maps, choices, reference, "partial"),
        *_coverage_warnings(runs, reference),
    ]
    facts: OverviewFacts = {
        **metric_facts(maps, choices, reference),
        "lead": str(runs.lead.source) if runs.lead else None,
        "picked_from": runs.picked_from,
        "texts": items,
        "texts_with_zero": items_with_zero,
    }
    sentences = [*finding.sentences, other_choices.sentences]
    return View(" ".join(sentences).strip(), tables, warnings, facts)


def _select_runs(maps: Maps, reference: SaliencyMap, choices: MetricChoices) -> _Runs:
    """The reference may be a run, or the chosen source. It is never compared with itself."""
    chosen = choices.map(maps, Source.parse(choices.run)) if choices.run else None
    runs = [choices.map(maps, source) for source in maps.run_sources()]
    runs = [run for run in runs if run.source != reference.source]
    candidates = [run for run in runs if not maps.run(run.source.name).is_control]
    closest = pick_closest(maps, candidates, reference, choices.metric, choices)
    shown, lead = {run.source: run for run in runs}, closest
    if chosen and chosen.source != reference.source:
        shown[chosen.source] = lead = chosen
    lead_is_closest = closest is not None and lead is not None and lead.source == closest.source
    return _Runs(list(shown.values()), candidates, lead, lead_is_closest)


def _gaze_measures(maps: Maps, choices: MetricChoices) -> list[SaliencyMap]:
    """The corpus's standard measures, without their values, or its first few if none is standard.

    An eye tracker's report may bring dozens of other columns, and each costs a comparison.
    """
    names = [name for name in maps.corpus.measures if name in MEASURES] or maps.corpus.measures
    return [
        choices.map(maps.without_items, Source("gaze", name)) for name in names[: len(MEASURES)]
    ]


def _score_runs(
    maps: Maps, runs: _Runs, reference: SaliencyMap, choices: MetricChoices
) -> tuple[list[Score], list[MeasureScoreRow]]:
    """The scores against the reference, and the table `by_measure`, in one pass over the corpus."""
    measures = _gaze_measures(maps, choices)
    references = [(reference.source, list(METRICS))]
    references += [(measure.source, [choices.metric]) for measure in measures]
    main_scores, *scores_by_measure = scores(maps, runs.shown, references, choices, runs.lead)
    by_measure: list[MeasureScoreRow] = [
        {"reference": str(measure.source), "reference_title": measure.title, **score.row()}
        for measure, measure_scores in zip(measures, scores_by_measure, strict=True)
        for score in measure_scores
    ]
    return main_scores, by_measure


def _count_items(maps: Maps, lead: SaliencyMap | None, reference: SaliencyMap) -> tuple[int, int]:
    """How many items have a word to compare, and in how many the reference is 0 on such a word."""
    items = items_with_zero = 0
    for part in maps.parts():
        part_reference = part.cut(reference)
        on_shared_words = part_reference.limited_to(part.cut(lead) if lead else None)
        pair = Pair(part.rows, on_shared_words.importance, part_reference.importance)
        items += int(np.count_nonzero(pair.rows.lengths))
        items_with_zero += int(pair.has_zero.sum())
    return items, items_with_zero


def _finding(
    maps: Maps,
    main_scores: Sequence[Score],
    runs: _Runs,
    reference: SaliencyMap,
    choices: MetricChoices,
) -> _Finding:
    """On the lead if it has a score, else on the best baseline."""
    metric, lead = choices.metric, runs.lead
    scored = {
        score.source for score in main_scores if score.metric == metric and score.estimate.defined
    }
    if lead is None or str(lead.source) not in scored:
        return _baseline_finding(maps, main_scores, reference, choices)

    setting = Setting(reference.source, (lead.source,), choices)
    headline = Headline(maps, setting, runs.picked_from)
    score = headline.score(metric) + ceiling_clause(main_scores, [lead.source], metric)
    opens_with_partial = not METRICS[metric].is_distance and headline.has_partial
    if opens_with_partial:
        sentences = [headline.partial_sentence(f"“{lead.title}”", main_scores)]
    else:
        name = choices.metric_name(maps)
        sentences = [f"“{lead.title}” matches “{reference.title}” with a mean {name} of {score}."]
    if runs.picked_from > 1:
        sentences.append(_picking_sentence(runs, opens_with_partial))
    opening_metric = "partial" if opens_with_partial else metric
    if control := _random_weights_score(maps, main_scores, lead, opening_metric):
        sentences.append(f"With random weights, it scores {decimal(control.estimate.mean)}.")
    if opening_metric != metric:
        sentences.append(f"Its plain {METRICS[metric].name} is {score}.")
    if clause := headline.baseline_clause(metric):
        sentences.append(f"The {clause}.")
    sentences += direction_sentences(reference, metric)

    if runs.lead_is_closest:  # under another choice, another run may be
        setting = replace(setting, rivals=tuple(run.source for run in runs.candidates))
    return _Finding(sentences, headline.conclusions(metric), setting)


def _picking_sentence(runs: _Runs, follows_partial: bool) -> str:
    """Says that the lead is one of several runs. After the sentence on the partial correlation,
    "in this" tells that it was picked by that, and not by the plain one."""
    if not runs.lead_is_closest:
        standing = f"one of {runs.picked_from} runs"
    elif follows_partial:
        standing = f"the closest of {runs.picked_from} runs in this"
    else:
        standing = f"the closest of {runs.picked_from} runs"
    return f"It is {standing}, and the intervals allow for picking it."


def _random_weights_score(
    maps: Maps, main_scores: Sequence[Score], lead: SaliencyMap, metric: str
) -> Score | None:
    """That of the same model and method as the lead with random weights, if there is such a run."""
    if lead.source.kind != "run":
        return None
    twin = twin_of(maps.run(lead.source.name), maps.runs)
    if twin is None or not twin.is_control:
        return None
    twin_source = str(replace(lead.source, name=twin.id))
    twin_scores = [score for score in main_scores if score.source == twin_source]
    return best_score(twin_scores, "run", metric)


def _baseline_finding(
    maps: Maps, main_scores: Sequence[Score], reference: SaliencyMap, choices: MetricChoices
) -> _Finding:
    metric = choices.metric
    best = best_score(main_scores, "baseline", metric)
    if best is None:
        sentence = f"No run or baseline has a {METRICS[metric].name} with “{reference.title}” here."
        return _Finding([sentence], [], Setting(reference.source, (), choices))
    source = Source.parse(best.source)
    setting = Setting(reference.source, (source,), choices)
    picked_from = sum(
        score.kind == "baseline" and score.metric == metric and score.estimate.defined
        for score in main_scores
    )
    headline = Headline(maps, setting, picked_from)
    score = headline.score(metric) + ceiling_clause(main_scores, [source], metric)
    sentence = (
        f"{best.title}, with no model, matches “{reference.title}” with a mean "
        f"{choices.metric_name(maps)} of {score}."
    )
    if METRICS[metric].is_distance:
        conclusion = headline.gain_conclusion(metric, "other baseline")
    else:
        conclusion = headline.likeness_conclusion(metric)
    return _Finding([sentence, *direction_sentences(reference, metric)], [conclusion], setting)


def _sensitivity(maps: Maps, finding: _Finding, metric: str) -> Sensitivity:
    """The finding under other choices. If its run was the closest, each of them picks anew."""

    def pick(setting: Setting) -> SaliencyMap | None:
        rivals = [maps.get(source) for source in setting.rivals]
        return pick_closest(maps, rivals, maps.get(setting.reference), metric, setting.choices)

    return sensitivity(maps, finding.setting, finding.conclusions, varied_for(metric), pick=pick)


def _coverage_warnings(runs: _Runs, reference: SaliencyMap) -> list[str]:
    """If the lead lacks words that the reference has, or another run lacks different ones."""
    lead = runs.lead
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
    on_other_words = [
        f"“{run.title}”" for run in runs.shown if (np.isnan(run.values[known]) != lacking).any()
    ]
    if on_other_words:
        warnings.append(
            f"Scored on other words than {lead.title}, and so not quite comparable: "
            f"{first_few(on_other_words)}."
        )
    return warnings
