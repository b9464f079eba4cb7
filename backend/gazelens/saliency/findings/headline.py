"""The two things that a finding says of a map: what is left of its likeness to people beyond word
length and frequency, and how it stands to the best baseline.

A map that was picked as the best of several owes part of its score to chance. Its intervals are
therefore made to hold for all candidates at once (Bonferroni), and so for whichever is picked.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.saliency.choices import Choices
from gazelens.saliency.comparison import closeness, direction
from gazelens.saliency.findings.scores import Score, best_score, clip_to_metric_range
from gazelens.saliency.findings.sensitivity import Conclusion, Effect, Setting
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.metrics.likeness import METRICS
from gazelens.saliency.sources import CEILING, STANDARD_BASELINES, Source
from gazelens.stats.corrections import ALPHA
from gazelens.stats.intervals import Estimate, mean_estimates
from gazelens.stats.systems import Scores
from gazelens.wording import decimal

Key = TypeVar("Key")
_PARTIAL_CLAUSES = {
    1: "some likeness is clearly left beyond length and frequency",
    0: "no likeness is clearly left beyond length and frequency",
    -1: "what is left beyond length and frequency goes the opposite way",
}
_SHORT_PARTIAL_CLAUSES = {
    1: "some likeness is left",
    0: "no likeness is clearly left",
    -1: "what is left goes the opposite way",
    None: "too few texts for an interval or a test",
}
_BASELINE_CLAUSES = {1: "does worse", 0: "is not clearly different", -1: "does better"}


def closest(closenesses: Mapping[Key, Floats]) -> Key | None:
    """The key with the highest mean of its values by item; None if all are NaN.

    One that has at most half as many items as the fullest does not win on the few left.
    """
    counts = {key: np.count_nonzero(~np.isnan(values)) for key, values in closenesses.items()}
    eligible = [key for key, count in counts.items() if 2 * count > max(counts.values())]
    return max(eligible, key=lambda key: float(np.nanmean(closenesses[key])), default=None)


def mean_over_seeds(values: Floats, texts: Ints, alpha: float = ALPHA) -> Estimate:
    """The mean of (seeds, items). With several seeds, its interval holds for other seeds too."""
    (estimate,) = mean_estimates(values.mean(axis=0)[None], texts, alpha)
    if len(values) == 1 or not estimate.defined:
        return estimate
    interval = Scores.of(values, texts).interval(alpha)
    return replace(estimate, low=interval.low, high=interval.high)


def with_interval(effect: Effect) -> str:
    """Such as "0.230 (95% interval 0.120 to 0.340)", or the mean alone if it has no interval."""
    if math.isnan(effect.low):
        return decimal(effect.mean)
    return f"{decimal(effect.mean)} (95% interval {decimal(effect.low)} to {decimal(effect.high)})"


def ceiling_clause(scores: Sequence[Score], seeds: Sequence[Source], metric: str) -> str:
    """A clause to follow the score of these sources, such as ", 40% of the ceiling of 0.900".

    It is empty where the readers give no ceiling.
    """
    ceiling = best_score(scores, CEILING, metric)
    named = set(map(str, seeds))
    shares = [
        score.share_of_ceiling
        for score in scores
        if score.source in named and score.metric == metric
    ]
    if ceiling is None or not shares:
        return ""
    share = float(np.mean(shares))
    if math.isnan(share):
        return ""
    percent, value = f"{decimal(100 * share, 0)}%", decimal(ceiling.estimate.mean)
    if share <= 0:
        return f", where a perfect map could expect {value}"
    if METRICS[metric].is_distance:
        return f", {percent} of the way from a uniform map to the ceiling of {value}"
    return f", {percent} of the ceiling of {value}"


def direction_sentences(reference: SaliencyMap, metric: str) -> list[str]:
    """How to read a score against skipping, where higher means less attention; else nothing."""
    if reference.direction > 0:
        return []
    if METRICS[metric].is_distance:
        return ["The distance is from the rate at which words are not skipped."]
    return ["People skip what they attend to least, so a more negative correlation is closer."]


@dataclass(frozen=True, eq=False)
class Headline:
    """The numbers and sentences of a finding about the subjects of a setting, which are one map or
    one model's seeds. A method that takes a setting can be asked about an alternative."""

    maps: Maps
    chosen: Setting
    candidates: int = 1  # among which the subject was picked
    items: Mask | bool = True  # those that count

    def _estimate(self, by_seed: Sequence[Floats], picked_from: int) -> Estimate:
        values = np.where(self.items, by_seed, np.nan)
        return mean_over_seeds(values, self.maps.texts, ALPHA / picked_from)

    def _effect(self, by_seed: Sequence[Floats]) -> Effect:
        return Effect.of(self._estimate(by_seed, self.candidates))

    def _quantity_title(self, quantity: str) -> str:
        """Other measures stand beside skipping, so an effect is higher where it is closer."""
        is_reversed = self.maps.without_items.get(self.chosen.reference).direction < 0
        return f"{quantity}, with skipping's sign reversed" if is_reversed else quantity

    def _closeness(self, setting: Setting, metric: str) -> list[Floats]:
        reference, subjects = setting.maps(self.maps)
        return [
            closeness(self.maps, subject, reference, metric, setting.choices)
            for subject in subjects
        ]

    def score(self, metric: str) -> str:
        """The subject's mean with its interval, as text."""
        reference, (subject, *_) = self.chosen.maps(self.maps.without_items)
        effect = self._effect(self._closeness(self.chosen, metric))
        return with_interval(
            clip_to_metric_range(effect.times(direction(metric, subject, reference)), metric)
        )

    def partial_effect(self, setting: Setting) -> Effect:
        """The partial correlation, with its sign turned so that higher is closer."""
        return clip_to_metric_range(self._effect(self._closeness(setting, "partial")), "partial")

    @property
    def has_partial(self) -> bool:
        return not math.isnan(self.partial_effect(self.chosen).mean)

    def partial_conclusion(self) -> Conclusion:
        """Whether any likeness is left beyond length and frequency."""
        quantity = self._quantity_title("Likeness left beyond length and frequency")
        return Conclusion(quantity, self.partial_effect, _PARTIAL_CLAUSES)

    def partial_sentence(self, name: str, scores: Sequence[Score] = ()) -> str:
        """The sentence on the partial correlation. `name` is what it calls the subject, and
        `scores` have its share of the ceiling."""
        held = self.chosen.choices.held_fixed(self.maps)
        reference = self.maps.without_items.get(self.chosen.reference)
        share = ceiling_clause(scores, self.chosen.subjects, "partial")
        verdict = _SHORT_PARTIAL_CLAUSES[self.partial_effect(self.chosen).verdict]
        return (
            f"With {held}, {name} keeps a correlation of {self.score('partial')} with "
            f"“{reference.title}”{share}: {verdict}."
        )

    def _baselines(self, setting: Setting, metric: str) -> dict[SaliencyMap, Floats]:
        """The closeness by item of each standard baseline that has a score, on the words that the
        subject has."""
        reference, (subject, *_) = setting.maps(self.maps)
        closenesses = {}
        for source in STANDARD_BASELINES:
            baseline = self.maps.get(source).limited_to(subject)
            values = closeness(self.maps, baseline, reference, metric, setting.choices)
            values = np.where(self.items, values, np.nan)
            if source not in (*setting.subjects, setting.reference) and not np.isnan(values).all():
                closenesses[baseline] = values
        return closenesses

    def gain(self, setting: Setting, metric: str) -> Effect:
        """The subject's lead over the best baseline, paired by text.

        Picking the subject makes its lead look too high, and picking the baseline too low. So the
        lower bound is corrected for the number of candidates, and the upper for that of baselines.
        """
        baselines = self._baselines(setting, metric)
        if (best := closest(baselines)) is None:
            return Effect(math.nan, math.nan, math.nan, None)
        gains = [values - baselines[best] for values in self._closeness(setting, metric)]
        estimate = self._estimate(gains, self.candidates)
        return Effect.of(replace(estimate, high=self._estimate(gains, len(baselines)).high))

    def gain_conclusion(self, metric: str, rival: str = "baseline") -> Conclusion:
        """Whether the best baseline does worse. `rival` is what the sentences call it."""
        return Conclusion(
            f"Lead over the best {rival} in {METRICS[metric].name}",
            lambda setting: self.gain(setting, metric),
            {verdict: f"the best {rival} {words}" for verdict, words in _BASELINE_CLAUSES.items()},
        )

    def baseline_clause(self, metric: str) -> str:
        """Such as "best baseline, word length, does better (0.772)". Empty if none has a score."""
        baselines = self._baselines(self.chosen, metric)
        if (best := closest(baselines)) is None:
            return ""
        sign = direction(metric, best, self.maps.without_items.get(self.chosen.reference))
        mean = decimal(sign * float(np.nanmean(baselines[best])))
        verdict = self.gain(self.chosen, metric).verdict
        if verdict is None:
            outcome = f"has {mean}, with too few texts to test the difference"
        else:
            outcome = f"{_BASELINE_CLAUSES[verdict]} ({mean})"
        return f"best baseline, {best.title.lower()}, {outcome}"

    def conclusions(self, metric: str) -> list[Conclusion]:
        """Those of a finding by this metric. A finding by a distance has no partial correlation."""
        conclusions = []
        if not METRICS[metric].is_distance and self.has_partial:
            conclusions.append(self.partial_conclusion())
        if self._baselines(self.chosen, metric):
            conclusions.append(self.gain_conclusion(metric))
        return conclusions

    def likeness_conclusion(self, metric: str) -> Conclusion:
        """For a baseline, which has only chance to beat."""
        return Conclusion(
            self._quantity_title(f"Likeness by {METRICS[metric].name}"),
            lambda setting: self._effect(self._closeness(setting, metric)),
            {1: "the two are alike", 0: "the two are not clearly alike", -1: "the two are opposed"},
        )


def pick_closest(
    maps: Maps,
    candidates: Sequence[SaliencyMap],
    reference: SaliencyMap,
    metric: str,
    choices: Choices,
) -> SaliencyMap | None:
    """The candidate that is most like the reference; None if none has a score.

    For a correlation it goes by the partial correlation, where that is defined.
    """
    criteria = [metric] if METRICS[metric].is_distance else ["partial", metric]
    for criterion in criteria:
        closenesses = {
            candidate: closeness(maps, candidate, reference, criterion, choices)
            for candidate in candidates
        }
        if best := closest(closenesses):
            return best
    return None
