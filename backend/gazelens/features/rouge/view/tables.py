"""The tables of a macro or a micro ablation, and how its curves are made from its cases."""

from collections.abc import Mapping, Sequence
from typing import Literal, NotRequired, get_args

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Ints
from gazelens.attribution.options import Removal
from gazelens.features.ablation.view.curves import RANDOM
from gazelens.jobs.models import PlannedSource
from gazelens.saliency.findings.significance import control_tests, over_texts_and_writers
from gazelens.saliency.saliency_map import SourceColumns
from gazelens.stats.intervals import Estimate, mean_estimates
from gazelens.tables import AnyRow, Statistic, WarningRow
from gazelens.text.units import Unit

Measure = Literal["rouge1", "rouge2", "rougeL", "log_probability"]
_Count = Literal["fewer_than_k", "steps", "steps_without_values"]
_MEASURES: tuple[Measure, ...] = get_args(Measure)
_COUNTS: tuple[_Count, ...] = get_args(_Count)


class RemovalColumns(TypedDict):
    """What was removed from a case's source. With k = 0, `unit` and `source` are None."""

    unit: Unit | None
    source: str | None
    k: int
    fewer_than_k: NotRequired[bool]  # it has too few units, and lost all but one
    removed_words: NotRequired[str]  # macro: their positions from 0, such as "0-3 7"
    steps: NotRequired[int]  # micro: the written words that were forced
    steps_without_values: NotRequired[int]  # micro: at which units were chosen at random
    hidden_for_steps: NotRequired[str]  # micro: for each source word, a number of steps


class ScoredText(TypedDict):
    """What the model wrote or predicted, with its ROUGE F1 from 0 to 1."""

    output: str
    rouge1: float
    rouge2: float
    rougeL: float
    log_probability: NotRequired[float]  # micro: per token of the person's text, in nats


class AblatedRow(RemovalColumns, ScoredText):
    """One case at one point of a curve."""


class OutputRow(AblatedRow):
    """A row of the table `outputs`."""

    case: int  # its number among the cases that were not left out
    item_id: str
    author: str


class CaseColumns(TypedDict):
    """An item (macro) or a written text (micro). One that was left out has only the first two."""

    item_id: str
    author: str
    text_id: NotRequired[str]
    unread_words: NotRequired[int]  # of the source, beyond the model's limit
    # Only in a micro ablation; see `Output` and `TextGenerator.is_lost`.
    unread_output_words: NotRequired[int]
    lost: NotRequired[bool]
    lost_words: NotRequired[int]


class Outcome(CaseColumns, total=False):
    """A case's checkpoint, with either of these."""

    rows: list[AblatedRow]  # the first is with nothing removed
    left_out: str  # the reason


class CaseRow(CaseColumns):
    """A row of the table `cases`."""

    left_out_because: str | None


class MeasureColumns(TypedDict):
    """Means over cases, with their 95% intervals."""

    rouge1: Statistic
    rouge1_low: Statistic
    rouge1_high: Statistic
    rouge2: Statistic
    rouge2_low: Statistic
    rouge2_high: Statistic
    rougeL: Statistic
    rougeL_low: Statistic
    rougeL_high: Statistic
    log_probability: NotRequired[Statistic]
    log_probability_low: NotRequired[Statistic]
    log_probability_high: NotRequired[Statistic]


class CountColumns(TypedDict, total=False):
    """Sums over cases of these `RemovalColumns`."""

    fewer_than_k: int
    steps: int
    steps_without_values: int


class CurveRow(SourceColumns, MeasureColumns, CountColumns):
    """A point of a curve: without a source's top k units."""

    unit: Unit
    k: int
    cases: int
    resampled: str  # what the intervals generalise over, such as "texts and writers"


class ScoringColumns(TypedDict):
    """How an ablation was scored."""

    against: str  # such as "references"
    masking: NotRequired[Removal]  # micro: how single words were hidden


class SummaryRow(ScoringColumns):
    """An ablation's numbers of cases. The model's provenance follows these columns."""

    cases: int
    left_out: int
    edus_from: str | None  # where its discourse units came from; None if it used none


class CurveTables(TypedDict):
    """What `curve_tables` gives."""

    curves: list[CurveRow]
    means: list[AnyRow]  # see `_mean_rows`
    outputs: list[OutputRow]


class RougeTables(CurveTables):
    """The result of a macro or a micro ablation, which are also the tables of its view."""

    summary: list[SummaryRow]
    cases: list[CaseRow]
    warnings: list[WarningRow]


def curve_tables(
    sources: Sequence[PlannedSource], ks: Mapping[Unit, Sequence[int]], outcomes: Sequence[Outcome]
) -> CurveTables:
    """A curve for each unit and source, from the cases that were not left out.

    Every curve begins at k = 0, with nothing removed.
    """
    # Cases on one text are not independent, and neither are one person's.
    texts = np.unique([outcome["text_id"] for outcome in outcomes], return_inverse=True)[1]
    authors = np.unique([outcome["author"] for outcome in outcomes], return_inverse=True)[1]
    clusters, resampled = np.array([texts, authors]), over_texts_and_writers(texts, authors)
    measures = [measure for measure in _MEASURES if measure in outcomes[0]["rows"][0]]

    curves: list[CurveRow] = []
    means: list[AnyRow] = []
    for unit, unit_ks in ks.items():
        points = [(source, k) for source in sources for k in (0, *unit_ks)]
        case_rows = _rows_by_point(outcomes, unit, points)
        values = {  # (points, cases)
            measure: np.array([[row[measure] for row in rows] for rows in case_rows])
            for measure in measures
        }
        estimates = {measure: mean_estimates(values[measure], clusters) for measure in measures}
        counted = [name for name in _COUNTS if name in case_rows[-1][0]]
        for number, (source, k) in enumerate(points):
            curves.append(
                {
                    "unit": unit,
                    **source,
                    "k": k,
                    **_measure_columns(estimates, number),
                    "cases": len(outcomes),
                    "resampled": resampled,
                    **_count_columns(case_rows[number], counted),
                }
            )
        means += _mean_rows(unit, sources, values, clusters)

    outputs: list[OutputRow] = [
        {"case": number, "item_id": outcome["item_id"], "author": outcome["author"], **row}
        for number, outcome in enumerate(outcomes)
        for row in outcome["rows"]
    ]
    return {"curves": curves, "means": means, "outputs": outputs}


def _rows_by_point(
    outcomes: Sequence[Outcome], unit: Unit, points: Sequence[tuple[PlannedSource, int]]
) -> list[list[AblatedRow]]:
    """For each (source, k), every case's row."""
    by_case = [
        {(row["unit"], row["source"], row["k"]): row for row in outcome["rows"]}
        for outcome in outcomes
    ]
    keys = [(unit, source["source"], k) if k else (None, None, 0) for source, k in points]
    return [[rows[key] for rows in by_case] for key in keys]


def _measure_columns(estimates: Mapping[Measure, Sequence[Estimate]], point: int) -> MeasureColumns:
    rouge1, rouge2, rouge_l = (estimates[measure][point] for measure in _MEASURES[:3])
    columns: MeasureColumns = {
        "rouge1": rouge1.mean,
        "rouge1_low": rouge1.low,
        "rouge1_high": rouge1.high,
        "rouge2": rouge2.mean,
        "rouge2_low": rouge2.low,
        "rouge2_high": rouge2.high,
        "rougeL": rouge_l.mean,
        "rougeL_low": rouge_l.low,
        "rougeL_high": rouge_l.high,
    }
    if "log_probability" in estimates:
        log_probability = estimates["log_probability"][point]
        columns["log_probability"] = log_probability.mean
        columns["log_probability_low"] = log_probability.low
        columns["log_probability_high"] = log_probability.high
    return columns


def _count_columns(rows: Sequence[AblatedRow], names: Sequence[_Count]) -> CountColumns:
    columns: CountColumns = {}
    for name in names:
        columns[name] = sum(row[name] for row in rows if name in row)
    return columns


def _mean_rows(
    unit: Unit, sources: Sequence[PlannedSource], values: Mapping[Measure, Floats], clusters: Ints
) -> list[AnyRow]:
    """For each source, its mean over all k above 0, from each measure's (points, cases).

    A measure has the columns MEASURE, MEASURE_low and MEASURE_high. If the random order was
    ablated, the test against it follows, in columns that begin with MEASURE_ too.
    """
    rows: list[dict[str, object]] = [{"unit": unit, **source} for source in sources]
    random = next((n for n, source in enumerate(sources) if source["source"] == RANDOM), None)
    for measure, by_point in values.items():
        by_source = by_point.reshape(len(sources), -1, by_point.shape[-1])[:, 1:].mean(axis=1)
        for row, estimate in zip(rows, mean_estimates(by_source, clusters), strict=True):
            row[measure] = estimate.mean
            row[f"{measure}_low"] = estimate.low
            row[f"{measure}_high"] = estimate.high
        if random is None:
            continue
        for row, test in zip(rows, control_tests(by_source, random, clusters), strict=True):
            row[f"{measure}_against_random"] = test["difference"]
            row[f"{measure}_against_random_low"] = test["low"]
            row[f"{measure}_against_random_high"] = test["high"]
            row["units"] = test["units"]
            row[f"{measure}_p"] = test["p"]
            row[f"{measure}_p_holm"] = test["p_holm"]
    return list(rows)
