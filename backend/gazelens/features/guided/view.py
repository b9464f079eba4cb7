"""The checkpoints and tables of guided attention, and its findings in words.

The job stores its plan under the key `PLAN`, and each model under its `model_key`.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from typing_extensions import TypedDict

from gazelens.arrays import Floats
from gazelens.features.guided.compute.comparison import DifferenceRow, MeanRow
from gazelens.features.guided.compute.presets import GUIDANCE_TITLES, Architecture, Guidance
from gazelens.features.train.view import (
    PLAN,
    HeldOutColumns,
    PlanColumns,
    StoppingColumns,
    SummaryColumns,
    finished_models,
    summary_of,
)
from gazelens.jobs.models import Machine
from gazelens.saliency.findings.significance import clear_sign, interval_in_words
from gazelens.stats.minimum import why_untested
from gazelens.tables import FindingRow, Json, Statistic, WarningRow, as_float
from gazelens.training.curve import CurvePoint
from gazelens.training.examples import SplitCounts
from gazelens.wording import count, decimal, p_value

UNTRAINED = "untrained"  # the weights that a seed's models start from
MODEL_TITLES = {
    UNTRAINED: "Before training",
    **{str(guidance): title for guidance, title in GUIDANCE_TITLES.items()},
}
SOURCE_TITLES = {
    **MODEL_TITLES,
    "majority": "Majority label",
    "length": "Word length",
    "rarity": "Word frequency (negated)",
}
# By a difference's `clear_sign`.
_HELPED = {
    1: "Gaze helped",
    0: "Gaze did not clearly help",
    -1: "Gaze hurt",
    None: "The data cannot tell whether gaze helped",
}
_BETTER_THAN = {
    1: "better than",
    0: "not clearly better or worse than",
    -1: "worse than",
    None: "not tested against",
}
_MORE_LIKE = {
    1: "more like",
    0: "not clearly more like",
    -1: "less like",
    None: "not testably more like",
}

# By measure: each test item's accuracy, and each held-out item's two correlations with gaze.
ItemScores = Mapping[str, Floats | Sequence[Statistic]]


class SummaryRow(SummaryColumns):
    """The one row of the table `summary`."""

    architecture: Architecture
    weight: float
    chance: float | None
    gaze: str  # its source
    measure: str  # of gaze, in words
    gaze_marks: str  # such as "simulated"
    seeds: int  # how many
    guiding_texts: int
    held_out_texts: int


class Plan(SummaryRow, PlanColumns):
    """The checkpoint `PLAN`."""


class ModelRow(HeldOutColumns, StoppingColumns, Machine):
    """A finished model."""

    model: str  # models/NAME
    guidance: Guidance
    seed: int
    macro_f1: float
    spearman: Statistic  # of its attention with held-out gaze, as a mean over items


class ModelCheckpoint(ModelRow):
    """A finished model's checkpoint.

    Until then it has only `guidance`, `seed`, `curve` and, without guidance, `untrained`.
    """

    untrained: ItemScores | None  # None for a guided model, which starts as the unguided one does
    curve: list[CurvePoint]
    by_item: ItemScores


class CurveRow(CurvePoint):
    """A point of one model's learning curve."""

    guidance: Guidance
    seed: int


class _HeldOutRow(TypedDict):
    item: str  # the key of an item whose gaze guided no model


class ProgressTables(TypedDict):
    """The tables that exist while the job runs."""

    models: list[ModelRow]
    data: list[SplitCounts]
    summary: list[SummaryRow]
    curve: list[CurveRow]


class ComparisonTables(ProgressTables):
    """The tables that the findings rest on."""

    scores: list[MeanRow]
    differences: list[DifferenceRow]


class GuidedTables(ComparisonTables):
    """The tables of the finished job."""

    findings: list[FindingRow]
    held_out_items: list[_HeldOutRow]
    warnings: list[WarningRow]


def model_key(guidance: Guidance, seed: int) -> str:
    """The key of a model's checkpoint."""
    return f"{guidance}-{seed}"


def progress_tables(checkpoints: Mapping[str, Json]) -> ProgressTables:
    """The tables so far, by guidance and then by seed. The plan must be among the checkpoints."""
    order = list(GUIDANCE_TITLES)
    models = [checkpoint for key, checkpoint in checkpoints.items() if key != PLAN]
    models.sort(key=lambda model: (order.index(model["guidance"]), model["seed"]))
    tables = {
        "models": finished_models(models, UNTRAINED, "curve", "by_item"),
        "data": checkpoints[PLAN]["counts"],
        "summary": [summary_of(checkpoints[PLAN])],
        "curve": [
            {"guidance": model["guidance"], "seed": model["seed"], **point}
            for model in models
            for point in model["curve"]
        ],
    }
    return cast(ProgressTables, tables)


def findings(tables: ComparisonTables) -> list[str]:
    """Whether gaze helped on the task, did more than word frequency, and made attention like it.

    The tables must be `plain`.
    """
    return [_task_finding(tables), _frequency_finding(tables), _likeness_finding(tables)]


def message(tables: ComparisonTables) -> str:
    """The finished job's line in the list of jobs."""
    guided, unguided = _mean(tables, "accuracy", "gaze"), _mean(tables, "accuracy", "none")
    return f"{_task_verdict(tables)}: accuracy {guided}, and {unguided} without guidance"


def _mean(tables: ComparisonTables, measure: str, source: str) -> str:
    for row in tables["scores"]:
        if (row["measure"], row["source"]) == (measure, source):
            return decimal(row["mean"])
    return decimal(None)


class _Difference(NamedTuple):
    sign: int | None  # 0 if it is not clear, and None without a test
    in_words: str


def _gaze_minus(tables: ComparisonTables, measure: str, against: str) -> _Difference:
    for row in tables["differences"]:
        if (row["measure"], row["source"], row["against"]) == (measure, "gaze", against):
            return _described(row)
    return _Difference(None, f"difference {decimal(None)}; {why_untested(0)}")


def _described(row: DifferenceRow) -> _Difference:
    size = f"difference {decimal(row['mean'])}"
    if row["low"] is None:
        return _Difference(None, f"{size}; {why_untested(row['texts'])}")
    interval = interval_in_words(row["low"], row["high"], row["texts"])
    p = as_float(row["p_holm"])
    return _Difference(clear_sign(row["mean"], p), f"{size}, {interval}, corrected {p_value(p)}")


def _task_verdict(tables: ComparisonTables) -> str:
    if tables["summary"][0]["seeds"] == 1:
        return "One seed cannot tell whether gaze helped"
    return _HELPED[_gaze_minus(tables, "accuracy", "none").sign]


def _task_finding(tables: ComparisonTables) -> str:
    guided, unguided = _mean(tables, "accuracy", "gaze"), _mean(tables, "accuracy", "none")
    return (
        f"{_task_verdict(tables)} on the task: test accuracy is {guided} with it and {unguided} "
        f"without guidance, over {count(tables['summary'][0]['seeds'], 'seed')} "
        f"({_gaze_minus(tables, 'accuracy', 'none').in_words})."
    )


def _frequency_finding(tables: ComparisonTables) -> str:
    difference = _gaze_minus(tables, "accuracy", "frequency")
    sign = None if tables["summary"][0]["seeds"] == 1 else difference.sign
    return (
        f"Its accuracy was {_BETTER_THAN[sign]} that with guidance by word frequency, which needs "
        f"no eye tracker ({_mean(tables, 'accuracy', 'frequency')}; {difference.in_words})."
    )


def _likeness_finding(tables: ComparisonTables) -> str:
    (summary,) = tables["summary"]
    guided, unguided, untrained, length = (
        _mean(tables, "spearman", source) for source in ("gaze", "none", UNTRAINED, "length")
    )
    more_like = _MORE_LIKE[_gaze_minus(tables, "spearman", "none").sign]
    better_than = _BETTER_THAN[_gaze_minus(tables, "spearman", "length").sign]
    return (
        f"On {count(summary['held_out_texts'], 'held-out text')}, gaze made attention {more_like} "
        f"the readers' {summary['measure']} (Spearman {guided} against {unguided} without guidance "
        f"and {untrained} before training). That is {better_than} word length alone ({length})."
    )
