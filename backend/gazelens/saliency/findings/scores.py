"""Tables of scores. No score stands alone: baselines, one reader and the ceiling come with it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from gazelens.arrays import Mask
from gazelens.gaze.measures import is_imported
from gazelens.saliency.choices import Choices
from gazelens.saliency.comparison import direction, left_out_columns, likeness_in, scoring_in
from gazelens.saliency.findings.sensitivity import Effect
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.metrics.ceiling import Ceiling, SplitHalves, noise_ceiling, split_halves
from gazelens.saliency.metrics.likeness import METRICS, Gap, PerText
from gazelens.saliency.metrics.reader_maps import ReaderMaps
from gazelens.saliency.sources import CEILING, STANDARD_BASELINES, Source
from gazelens.stats.intervals import Estimate, mean_estimates
from gazelens.tables import Json

READERS, READERS_TITLE = "readers", "One reader against the others"
CEILING_TITLE = "Ceiling: a perfect map"
Bounded = TypeVar("Bounded", Estimate, Effect)


@dataclass(frozen=True, eq=False)
class Score:
    source: str
    kind: str  # run, baseline, gaze, readers or ceiling
    title: str
    metric: str
    per_text: PerText  # of the ceiling: the agreement of the halves
    estimate: Estimate
    direction: int = 1  # -1 if a lower value is closer
    share_of_ceiling: float = math.nan

    @property
    def closeness(self) -> float:
        return self.direction * self.estimate.mean

    def row(self) -> Json:
        return {
            "source": self.source,
            "kind": self.kind,
            "title": self.title,
            "metric": self.metric,
            **vars(self.estimate),
            **left_out_columns(self.per_text),
            "share_of_ceiling": self.share_of_ceiling,
            "direction": self.direction,
        }


def in_range(found: Bounded, metric: str) -> Bounded:
    """On few texts, an interval may reach beyond the values that the metric can take."""
    lowest, highest = METRICS[metric].range
    low, high = np.clip([found.low, found.high], lowest, highest).tolist()
    return replace(found, low=low, high=high)


def has_readers(reference: Source) -> bool:
    return reference.kind == "gaze" and not reference.get("reader")


def splits_for(maps: Maps) -> int:
    """Texts split their readers differently, so the more texts, the fewer splits each needs."""
    return 2 * min(10, math.ceil(500 / max(1, maps.corpus.items)))


def ceiling_score(ceiling: Ceiling, metric: str, reference: SaliencyMap) -> Score:
    """On the side on which maps of attention lie, which against skipping is the negative."""
    estimate, sign = ceiling.estimate, METRICS[metric].direction
    if reference.direction < 0 and not METRICS[metric].is_distance:
        estimate = replace(estimate, mean=-estimate.mean, low=-estimate.high, high=-estimate.low)
        sign = -1
    return Score(CEILING, CEILING, CEILING_TITLE, metric, ceiling.halves.agreement, estimate, sign)


def with_share(score: Score, ceiling: Ceiling) -> Score:
    if score.kind == "gaze":  # another measure of the same readers shares their noise
        return score
    sign = 1 if METRICS[score.metric].is_distance else score.direction
    return replace(score, share_of_ceiling=ceiling.share(sign * score.per_text.values))


class _Comparison:
    """Maps, and the readers themselves, against one reference. It is filled part by part."""

    def __init__(
        self, maps: Maps, compared: Sequence[SaliencyMap], reference: Source, metrics: Sequence[str]
    ) -> None:
        self.maps, self.metrics = maps, metrics
        self.reference = maps.nothing.get(reference)
        self.firsts = list({m.source: m for m in compared if m.source != reference}.values())
        items = len(maps.rows)
        self.found = {m: [PerText.empty(items) for _ in self.firsts] for m in metrics}
        self.one_reader = {metric: PerText.empty(items) for metric in metrics}
        self.halves: dict[str, list[SplitHalves]] = {metric: [] for metric in metrics}

    def fill(self, part: Maps, lead: SaliencyMap | None, choices: Choices) -> None:
        maps, source = self.maps, self.reference.source
        # A part has the trials at hand, so no gaze measure needs a pass of its own.
        reference = part.get(source) if source.kind == "gaze" else part.cut(maps.get(source))
        for metric in self.metrics:
            for first, whole in zip(self.firsts, self.found[metric], strict=True):
                found = likeness_in(maps, part, part.cut(first), reference, metric, choices)
                whole.fill(part.item_range, found)
        if has_readers(source):
            known = ~np.isnan(reference.limited_to(lead and part.cut(lead)).values)
            self._fill_readers(part, part.reader_maps(source).only(known), choices)

    def _fill_readers(self, part: Maps, measured: ReaderMaps, choices: Choices) -> None:
        importance = replace(self.reference, values=measured.values).importance
        by_importance = replace(measured, values=importance)
        for metric in self.metrics:
            keeps_sign = is_imported(self.reference.source.name) and not METRICS[metric].is_distance
            readers = measured if keeps_sign else by_importance
            scoring = scoring_in(self.maps, part, metric, choices)
            one_reader = readers.agreement(scoring)
            halves = split_halves(readers, scoring, splits_for(self.maps))
            extra = choices.extra_control(self.maps.nothing, metric)
            if extra and extra.source == self.reference.source:
                # The mean of all readers, held fixed, would set each against the others.
                one_reader = PerText.empty(len(part.rows), Gap.CONTROL_EXPLAINS)
                halves = replace(halves, agreement=one_reader)
            self.one_reader[metric].fill(part.item_range, one_reader)
            self.halves[metric].append(halves)

    def scores(self, items: Mask) -> list[Score]:
        """Source by source, each with its metrics in order."""
        by_metric = [self._scores_by(metric, items) for metric in self.metrics]
        return [score for scores in zip(*by_metric, strict=True) for score in scores]

    def _scores_by(self, metric: str, items: Mask) -> list[Score]:
        reference, texts = self.reference, self.maps.texts

        def score(source: str, kind: str, title: str, found: PerText, sign: int) -> Score:
            found = found.among(items, Gap.OTHER_HALF)
            found.gaps[~items] = Gap.OTHER_HALF
            (estimate,) = mean_estimates(found.values[None], texts)
            return Score(source, kind, title, metric, found, in_range(estimate, metric), sign)

        scores = [
            score(str(m.source), m.source.kind, m.title, found, direction(metric, m, reference))
            for m, found in zip(self.firsts, self.found[metric], strict=True)
        ]
        if not has_readers(reference.source):
            return scores
        sign = METRICS[metric].direction
        scores.append(score(READERS, READERS, READERS_TITLE, self.one_reader[metric], sign))
        halves = SplitHalves.joined(self.halves[metric]).among(items, Gap.OTHER_HALF)
        ceiling = noise_ceiling(halves, metric, texts)
        scores = [with_share(each, ceiling) for each in scores]
        return [*scores, ceiling_score(ceiling, metric, reference)]


def scores(
    maps: Maps,
    compared: Sequence[SaliencyMap],
    references: Sequence[tuple[Source, Sequence[str]]],
    choices: Choices,
    lead: SaliencyMap | None,
    held_out: Mask | None = None,
) -> list[list[Score]]:
    """Against each reference, by the metrics named with it, in one pass over the corpus.

    The yardsticks are computed on the words that `lead` has. With `held_out`, only those items
    count.
    """
    everyone = [*compared, *(maps.get(source).limited_to(lead) for source in STANDARD_BASELINES)]
    comparisons = [_Comparison(maps, everyone, *reference) for reference in references]
    for part in maps.parts():
        for comparison in comparisons:
            comparison.fill(part, lead, choices)
    items = np.ones(len(maps.rows), dtype=bool) if held_out is None else held_out
    return [comparison.scores(items) for comparison in comparisons]


def best_score(found: Sequence[Score], kind: str, metric: str) -> Score | None:
    fitting = [s for s in found if s.kind == kind and s.metric == metric and s.estimate.defined]
    return max(fitting, key=lambda score: score.closeness, default=None)
