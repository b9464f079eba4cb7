"""Is a map closer to gaze on the items that the model gets right (Ikhwantri 2024, Table 3.6)?

There are two tests: of the distance on right against wrong answers, and of its correlation with the
probability of the right answer. A finding rests on the first wherever that applies.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from gazelens.arrays import Floats
from gazelens.features.sdpc.params import PerformanceName
from gazelens.features.sdpc.view.performance import Sample
from gazelens.saliency.answers import run_answers
from gazelens.saliency.comparison import likeness
from gazelens.saliency.findings.sensitivity import Conclusion, Effect, Setting
from gazelens.saliency.findings.significance import HasP, clear_sign, with_holm
from gazelens.saliency.maps import Maps
from gazelens.saliency.saliency_map import SaliencyMap, SourceColumns
from gazelens.stats.intervals import mean_estimates
from gazelens.stats.minimum import why_untested
from gazelens.stats.relations import group_difference_test, rank_correlation_test
from gazelens.wording import count, decimal, p_value

_GROUP_CLAUSES = {
    -1: "right answers are closer",
    0: "neither is clearly closer",
    1: "wrong ones are closer",
}
_RELATIONS = {-1: "falls with", 0: "is not clearly related to", 1: "rises with"}


class RightWrongRow(SourceColumns):
    """Both tests for one source. Bounds are of 95% intervals, and what is undefined is NaN."""

    right: int  # items
    texts_right: int
    sd_right: float  # their mean saliency distance
    sd_right_low: float
    sd_right_high: float
    wrong: int
    texts_wrong: int
    sd_wrong: float
    sd_wrong_low: float
    sd_wrong_high: float
    difference: float  # right minus wrong
    difference_low: float
    difference_high: float
    p: float
    texts: int
    spearman_with_probability: float
    spearman_p: float
    p_holm: float
    spearman_p_holm: float


def right_wrong_rows(
    distances: Mapping[SaliencyMap, Floats], sample: Sample
) -> list[RightWrongRow]:
    """A row for each map, from its distances on the sample's items. Each of the two tests is
    corrected over the rows."""
    rows = [_uncorrected_row(saliency, values, sample) for saliency, values in distances.items()]
    return with_holm(with_holm(rows), "spearman_p")


def _uncorrected_row(saliency: SaliencyMap, distances: Floats, sample: Sample) -> RightWrongRow:
    (right,) = mean_estimates(distances[sample.right][None], sample.texts[sample.right])
    (wrong,) = mean_estimates(distances[~sample.right][None], sample.texts[~sample.right])
    correlation, correlation_p = rank_correlation_test(
        distances, sample.gold_probability, sample.texts
    )
    difference = group_difference_test(distances, sample.right, sample.texts)
    return {
        **saliency.names(),
        "right": right.texts,
        "texts_right": right.units,
        "sd_right": right.mean,
        "sd_right_low": right.low,
        "sd_right_high": right.high,
        "wrong": wrong.texts,
        "texts_wrong": wrong.units,
        "sd_wrong": wrong.mean,
        "sd_wrong_low": wrong.low,
        "sd_wrong_high": wrong.high,
        "difference": right.mean - wrong.mean,
        "difference_low": difference.low,
        "difference_high": difference.high,
        "p": difference.p,
        "texts": len(np.unique(sample.texts)),
        "spearman_with_probability": correlation,
        "spearman_p": correlation_p,
        "p_holm": np.nan,
        "spearman_p_holm": np.nan,
    }


def _compares_groups(row: RightWrongRow, performance: PerformanceName) -> bool:
    """Whether the finding rests on right against wrong answers, and not on the correlation."""
    return performance != "probability" and row["right"] > 0 and row["wrong"] > 0


def finding_on(row: RightWrongRow, performance: PerformanceName, reference_title: str) -> str:
    """The finding about the source of this row."""
    if not _compares_groups(row, performance):
        return _correlation_finding(row, reference_title)
    return (
        f"For {row['title']}, the mean saliency distance (KL) from “{reference_title}” is "
        f"{decimal(row['sd_right'])} on {count(row['right'], 'right answer')} and "
        f"{decimal(row['sd_wrong'])} on {count(row['wrong'], 'wrong one')}: {_group_verdict(row)}."
    )


def _group_verdict(row: RightWrongRow) -> str:
    sign = clear_sign(row["difference"], row["p_holm"])
    if sign is None:
        return why_groups_untested(row)
    verdict = "no clear difference"
    if sign:
        verdict = f"it looks {'more' if sign < 0 else 'less'} like people when it is right"
    return f"{verdict} (corrected {p_value(row['p_holm'])})"


def why_groups_untested(row: RightWrongRow) -> str:
    """Why the row has no `p`. It speaks of the group with fewer texts."""
    if row["texts_wrong"] <= row["texts_right"]:
        return why_untested(row["texts_wrong"], "texts with a wrong answer")
    return why_untested(row["texts_right"], "texts with a right answer")


def _correlation_finding(row: RightWrongRow, reference_title: str) -> str:
    right, wrong = row["right"], row["wrong"]
    share = f"{right} of {right + wrong}" if wrong else f"all {right}"
    opening = f"The model gets {share} items right."
    correlation, p = row["spearman_with_probability"], row["spearman_p_holm"]
    if np.isnan(correlation):
        return f"{opening} There is too little variation to relate that to the saliency distance."
    if (sign := clear_sign(correlation, p)) is None:
        relation, test = "is not tested against", why_untested(row["texts"])
    else:
        relation, test = _RELATIONS[sign], f"corrected {p_value(p)}"
    return (
        f"{opening} The probability that it gives to the right answer {relation} the saliency "
        f"distance (KL) of {row['title']} from “{reference_title}” (Spearman "
        f"{decimal(correlation)}; {test})."
    )


def conclusion_of(
    maps: Maps, rows: Sequence[RightWrongRow], performance: PerformanceName
) -> Conclusion:
    """The test that the finding on the first row rests on, corrected with the other rows'."""
    run_row, *baseline_rows = rows

    def group_difference(setting: Setting) -> Effect:
        distances, sample = _distances_under(maps, setting)
        test = group_difference_test(distances, sample.right, sample.texts)
        return Effect.tested(test.columns(), baseline_rows)

    def correlation(setting: Setting) -> Effect:
        distances, sample = _distances_under(maps, setting)
        rho, p = rank_correlation_test(distances, sample.gold_probability, sample.texts)
        other_tests: list[HasP] = [{"p": row["spearman_p"]} for row in baseline_rows]
        return Effect.tested(
            {"difference": rho, "low": np.nan, "high": np.nan, "p": p}, other_tests
        )

    if _compares_groups(run_row, performance):
        return Conclusion("Distance of right minus wrong answers", group_difference, _GROUP_CLAUSES)
    clauses = {
        sign: f"the probability {relation} the distance" for sign, relation in _RELATIONS.items()
    }
    return Conclusion("Correlation of distance and probability", correlation, clauses)


def _distances_under(maps: Maps, setting: Setting) -> tuple[Floats, Sample]:
    """The distances of the setting's run on its sample, which may differ between settings."""
    reference, (subject,) = setting.maps(maps)
    answers = run_answers(maps, maps.run(subject.source.name))
    distances = likeness(maps, subject, reference, "sd", setting.choices).values
    sample = Sample.of(maps, answers, distances)
    return distances[sample.mask], sample
