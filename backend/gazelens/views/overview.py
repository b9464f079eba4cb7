"""The overview: every run against every gaze measure."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from gazelens.analysis.inference import bootstrap_means
from gazelens.analysis.likeness import METRICS, Pair
from gazelens.views.choices import Choices
from gazelens.views.comparison import READERS, Score, View, few_items_warning, likeness, scores
from gazelens.views.maps import Maps, SaliencyMap
from gazelens.views.sources import Source
from gazelens.wording import count, decimal


class OverviewChoices(Choices):
    metric: Literal["spearman", "partial", "sd", "js"] = "spearman"


def overview(maps: Maps, choices: OverviewChoices) -> View:
    key = ("overview", choices.model_dump_json(), *(run.id for run in maps.runs))
    return maps.cached(key, lambda: _compute(maps, choices))


def _compute(maps: Maps, choices: OverviewChoices) -> View:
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
    verb = "matches" if asked or len(runs) == 1 else "is the run closest to"
    return View(
        _finding(maps, chosen, lead, verb, f"“{reference.title}”", choices.metric),
        {
            "scores": [{"reference": str(reference.source), **score.row()} for score in chosen],
            "by_measure": by_measure,
        },
        few_items_warning(texts) + _coverage_warnings(shown, lead, reference),
        {"reference": reference.title, "texts": texts, "texts_with_zero": with_zero},
    )


def _closest_run(
    maps: Maps, shown: Sequence[SaliencyMap], reference: SaliencyMap, choices: OverviewChoices
) -> SaliencyMap | None:
    direction = 1 if METRICS[choices.metric].higher_is_closer else -1
    means = {
        each: direction * float(np.nanmean(values))
        for each in shown
        if each.source.kind == "run"
        for values in [likeness(maps, each, reference, choices.metric, choices).values]
        if not np.isnan(values).all()
    }
    return max(means, key=means.__getitem__, default=None)


def _best(found: Sequence[Score], kind: str, metric: str) -> Score | None:
    direction = 1 if METRICS[metric].higher_is_closer else -1
    fitting = [s for s in found if s.kind == kind and s.metric == metric and s.estimate.defined]
    return max(fitting, key=lambda score: direction * score.estimate.mean, default=None)


def _finding(
    maps: Maps,
    found: Sequence[Score],
    lead: SaliencyMap | None,
    verb: str,
    measure: str,
    metric: str,
) -> str:
    own = {
        s.metric: s for s in found if lead and s.source == str(lead.source) and s.estimate.defined
    }
    run, plain, readers = (
        own.get(metric),
        _best(found, "baseline", metric),
        _best(found, READERS, metric),
    )
    mean = f"with a mean {METRICS[metric].name} of"
    sentences = []
    if run:
        sentences.append(f"{run.title} {verb} {measure} {mean} {decimal(run.estimate.mean)}.")
    if run and plain:
        sentences.append(_against_baseline(maps, run, plain))
    elif plain:
        sentences.append(
            f"{plain.title}, with no model, matches {measure} {mean} "
            f"{decimal(plain.estimate.mean)}."
        )
    if run and metric != "partial" and "partial" in own:
        sentences.append(
            f"With length and frequency held fixed, {run.title} keeps a correlation of "
            f"{decimal(own['partial'].estimate.mean)}."
        )
    if readers:
        sentences.append(f"One reader against the others scores {decimal(readers.estimate.mean)}.")
    return " ".join(sentences) or f"The {METRICS[metric].name} is undefined for every source here."


def _against_baseline(maps: Maps, run: Score, plain: Score) -> str:
    """Judged by the paired difference, on the texts that both have."""
    direction = 1 if METRICS[run.metric].higher_is_closer else -1
    difference = direction * (run.per_text.values - plain.per_text.values)
    (gain,) = bootstrap_means(difference[None], maps.texts)
    verdict = "is not clearly different"
    if gain.low > 0 or gain.high < 0:
        verdict = "does worse" if gain.mean > 0 else "does better"
    return f"The best baseline, {plain.title.lower()}, {verdict} ({decimal(plain.estimate.mean)})."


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
    if others := [each.title for each in shown if (np.isnan(each.values[known]) != lacking).any()]:
        warnings.append(
            f"Scored on other words than {lead.title}, and so not quite comparable: "
            f"{'; '.join(others)}."
        )
    return warnings
