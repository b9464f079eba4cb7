"""Paired tests of whether one map is closer to the reference than another, and their wording."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazelens.saliency.choices import MetricChoices
from gazelens.saliency.comparison import LeftOutColumns, direction, left_out_columns, likeness
from gazelens.saliency.findings.sensitivity import Conclusion, Effect, Setting
from gazelens.saliency.findings.significance import PairedTestRow, with_holm
from gazelens.saliency.maps import Maps
from gazelens.saliency.metrics.likeness import METRICS, Gap, PerText
from gazelens.saliency.saliency_map import SaliencyMap
from gazelens.stats.corrections import ALPHA
from gazelens.stats.intervals import paired_difference_tests
from gazelens.stats.minimum import why_untested
from gazelens.tables import Statistic, as_float
from gazelens.wording import count, decimal, p_value


class _PairColumns(LeftOutColumns):
    first: str
    second: str
    first_title: str
    second_title: str
    metric: str  # a key of METRICS
    first_mean: Statistic  # over the items that both have
    second_mean: Statistic
    direction: int  # -1 if a lower value is closer


class PairRow(_PairColumns, PairedTestRow):
    """Two sources' likeness to the reference. The tested difference is first minus second."""


class _UntestedPair(NamedTuple):
    columns: _PairColumns
    differences: PerText


def pair_rows(
    maps: Maps,
    pairs: Sequence[tuple[SaliencyMap, SaliencyMap]],
    reference: SaliencyMap,
    choices: MetricChoices,
) -> list[PairRow]:
    """A paired test over texts for each pair, on the words and items that both maps have.

    The p-values are corrected over these pairs by Holm's method.
    """
    untested = [_score_pair(maps, first, second, reference, choices) for first, second in pairs]
    differences = np.array([pair.differences.values for pair in untested])
    tests = paired_difference_tests(differences, maps.texts)
    rows: list[PairRow] = [
        {**pair.columns, **test.columns(), "p_holm": None}
        for pair, test in zip(untested, tests, strict=True)
    ]
    return with_holm(rows)


def _score_pair(
    maps: Maps,
    first: SaliencyMap,
    second: SaliencyMap,
    reference: SaliencyMap,
    choices: MetricChoices,
) -> _UntestedPair:
    metric = choices.metric
    first_scores = likeness(maps, _on_shared_words(first, second), reference, metric, choices)
    second_scores = likeness(maps, _on_shared_words(second, first), reference, metric, choices)
    sign, second_title = direction(metric, first, reference), second.title
    if direction(metric, second, reference) != sign:  # one of the two is a skipping rate
        second_scores = PerText(-second_scores.values, second_scores.gaps)
        second_title = f"{second.title}, sign reversed"
    differences = PerText(
        first_scores.values - second_scores.values,
        np.where(first_scores.gaps == Gap.NONE, second_scores.gaps, first_scores.gaps),
    )
    shared_items = ~np.isnan(differences.values)
    columns: _PairColumns = {
        "first": str(first.source),
        "second": str(second.source),
        "first_title": first.title,
        "second_title": second_title,
        "metric": metric,
        "first_mean": first_scores.among(shared_items, Gap.ELSEWHERE).mean(),
        "second_mean": second_scores.among(shared_items, Gap.ELSEWHERE).mean(),
        **left_out_columns(differences),
        "direction": sign,
    }
    return _UntestedPair(columns, differences)


def _on_shared_words(saliency: SaliencyMap, partner: SaliencyMap) -> SaliencyMap:
    """The map itself if it loses no word, so that all its pairs share one cached likeness."""
    loses_words = (np.isnan(partner.values) & ~np.isnan(saliency.values)).any()
    return saliency.limited_to(partner) if loses_words else saliency


def pairs_finding(pairs: Sequence[PairRow], reference: SaliencyMap, metric_name: str) -> str:
    """A sentence on the first pair. If several were tested, another says how many differ."""
    tested = [pair for pair in pairs if not np.isnan(as_float(pair["p"]))]
    finding = _pair_sentence(pairs[0], reference, metric_name, is_corrected=len(tested) > 1)
    if len(tested) > 1:
        clear = sum(as_float(pair["p_holm"]) < ALPHA for pair in tested)
        finding += f" The difference is clear in {clear} of {count(len(tested), 'pair')}."
    return finding


def _pair_sentence(
    pair: PairRow, reference: SaliencyMap, metric_name: str, is_corrected: bool
) -> str:
    people = f"“{reference.title}”"
    first, second = f"“{pair['first_title']}”", f"“{pair['second_title']}”"
    means = f"{decimal(pair['first_mean'])} against {decimal(pair['second_mean'])}"
    if np.isnan(as_float(pair["p"])):
        return (
            f"In mean {metric_name} with {people}, {first} and {second} have {means}: "
            f"{why_untested(pair['texts'])}."
        )
    difference, p = as_float(pair["difference"]), as_float(pair["p_holm"])
    if p < ALPHA:
        more_or_less = "more" if pair["direction"] * difference > 0 else "less"
        verdict = f"{first} is {more_or_less} like {people} than {second} is"
    else:
        verdict = f"{first} and {second} are not clearly different in likeness to {people}"
    if is_corrected:  # an interval is for one pair alone, so it could contradict a corrected p
        evidence = f"corrected {p_value(p)}"
    else:
        evidence = f"95% interval {decimal(pair['low'])} to {decimal(pair['high'])}, {p_value(p)}"
    return f"By {metric_name}, {verdict}: {means} (difference {decimal(difference)}, {evidence})."


def first_pair_conclusion(maps: Maps, pairs: Sequence[PairRow]) -> Conclusion:
    """Which of the first pair is closer. Under another setting only that pair is tested again,
    and corrected with the other pairs' p-values as they are."""
    metric = pairs[0]["metric"]

    def effect(setting: Setting) -> Effect:
        reference, (first, second) = setting.maps(maps)
        choices = MetricChoices(**setting.choices.model_dump() | {"metric": metric})
        (pair,) = pair_rows(maps, [(first, second)], reference, choices)
        return Effect.tested(pair, pairs[1:]).times(pair["direction"])

    name = METRICS[metric].name
    clauses = {
        1: f"the first is closer by {name}",
        0: f"neither is clearly closer by {name}",
        -1: f"the second is closer by {name}",
    }
    return Conclusion(f"Lead of the first by {name}", effect, clauses)
