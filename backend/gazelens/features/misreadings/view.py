"""The checkpoints and tables of the two jobs on misreadings, and their findings in words."""

from collections.abc import Mapping
from typing import cast

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Ints
from gazelens.features.misreadings.compute.detection import DetectionColumns, Detections
from gazelens.features.misreadings.compute.presets import (
    BASIC,
    PERSONAL,
    POOLED,
    RULES,
    TEXT_ONLY,
    TITLES,
    System,
)
from gazelens.saliency.findings.significance import verdict_on, with_holm
from gazelens.tables import FindingRow, Json, Statistic, WarningRow
from gazelens.wording import count, decimal

PLAN = "plan"  # the key of a checkpoint
CURVE = "curve-"  # the start of the key of each system's `CurveCheckpoint`
_CONTRASTS = ((POOLED, TEXT_ONLY), (POOLED, "total-time"), ("multi-task", POOLED))


class Plan(TypedDict):
    """What must stay the same while the job runs."""

    revision: int  # of the corpus
    features: list[str]


class LossPoint(TypedDict):
    """The perceptrons' mean cross-entropy at one check, in nats."""

    epoch: float
    loss: Statistic
    dev_loss: Statistic


class CurveCheckpoint(TypedDict):
    """A system's learning curve in its first fold."""

    title: str
    curve: list[LossPoint]


class CurveRow(LossPoint):
    """A point of one system's learning curve."""

    title: str


class _GainColumns(TypedDict):
    """A paired difference in F1."""

    gain: Statistic
    p: Statistic
    p_holm: Statistic


class ScoreRow(DetectionColumns, _GainColumns):
    """A system on all readers' words. Its gain is over the basic system, which has None."""

    system: str
    title: str


class ContrastRow(_GainColumns):
    """The F1 of the system `first` minus that of `second`."""

    first: str
    second: str


class ReaderRow(DetectionColumns):
    """A system on one reader's words."""

    reader: str
    system: str
    title: str


class SummaryRow(TypedDict):
    """The one row of the table `summary`."""

    model: str  # the one that is kept, as models/NAME
    readings: int
    words: int  # with a label
    misread: int
    folds: int
    split_by: str  # "text" or "reader"
    members: int
    trees: int


class FeatureRow(TypedDict):
    """A feature that the readings had."""

    group: str
    feature: str


class RiskRow(TypedDict):
    """One word of one reading."""

    item_id: str
    reader: str
    condition: str
    repetition: int
    word_index: int
    word: str
    risk: Statistic  # the probability that it was misread
    flagged: bool | None  # None where its gaze is unknown
    misread: bool | None  # None without a label


class RiskTables(TypedDict):
    """The tables of the job `misreading-risk`."""

    findings: list[FindingRow]
    warnings: list[WarningRow]
    risks: list[RiskRow]


class ScoreTables(TypedDict):
    """How well each system did in the cross-validation."""

    scores: list[ScoreRow]
    tests: list[ContrastRow]
    readers: list[ReaderRow]


class MisreadingsTables(RiskTables, ScoreTables):
    """The tables of the job `misreadings`. Its risks are the pooled system's, cross-validated."""

    summary: list[SummaryRow]
    features: list[FeatureRow]
    curve: list[CurveRow]


def curve_rows(checkpoints: Mapping[str, Json]) -> list[CurveRow]:
    """The learning curves that the job has stored so far."""
    keys = sorted(key for key in checkpoints if key.startswith(CURVE))
    curves = [cast(CurveCheckpoint, checkpoints[key]) for key in keys]
    return [{"title": curve["title"], **point} for curve in curves for point in curve["curve"]]


def score_tables(
    predictions: Mapping[System, Floats], labels: Floats, units: Ints, readers: NDArray[np.str_]
) -> ScoreTables:
    """From each system's (2, words) of risks and flags, and each word's label, unit and reader."""
    detections = {
        system.name: Detections.of(values, labels, units)
        for system, values in predictions.items()
        if system.reader is None
    }
    tests: list[ContrastRow] = [
        {"first": first, "second": second, **_gain(detections[first], detections[second])}
        for first, second in _CONTRASTS
        if first in detections and second in detections
    ]
    reader_rows: list[ReaderRow] = []
    for reader in dict.fromkeys(system.reader for system in predictions if system.reader):
        reader_labels = np.where(readers == reader, labels, np.nan)
        reader_rows += _reader_rows(reader, predictions, reader_labels, units)
    return {"scores": _score_rows(detections), "tests": with_holm(tests), "readers": reader_rows}


def _gain(first: Detections, second: Detections) -> _GainColumns:
    difference = first.f1_scores - second.f1_scores
    return {"gain": difference.mean, "p": difference.interval().p, "p_holm": None}


def _score_rows(detections: Mapping[str, Detections]) -> list[ScoreRow]:
    """The rules come first. The gains over the basic system are one family of tests."""
    compared = [name for name in detections if name != BASIC]
    tests = with_holm([_gain(detections[name], detections[BASIC]) for name in compared])
    gains = dict(zip(compared, tests, strict=True))
    gains[BASIC] = {"gain": None, "p": None, "p_holm": None}
    return [
        {"system": name, **detections[name].columns(), **gains[name], "title": TITLES[name]}
        for name in sorted(detections, key=lambda name: name not in RULES)
    ]


def _reader_rows(
    reader: str, predictions: Mapping[System, Floats], labels: Floats, units: Ints
) -> list[ReaderRow]:
    """The personal systems and the pooled one. `labels` is NaN for other readers' words."""
    by_system = {}
    for name in (*PERSONAL, POOLED):
        values = predictions.get(System(name, reader), predictions.get(System(name)))
        if values is not None:
            by_system[name] = values
    # All are judged on the words for which each had something to learn from.
    lacks_flag = np.isnan([flags for _, flags in by_system.values()]).any(axis=0)
    common_labels = np.where(lacks_flag, np.nan, labels)
    return [
        {
            "reader": reader,
            "system": name,
            **Detections.of(values, common_labels, units).columns(),
            "title": "All readers, pooled" if name == POOLED else TITLES[name],
        }
        for name, values in by_system.items()
    ]


def score_of(tables: ScoreTables, system: str) -> ScoreRow:
    """The row of a system that was run."""
    return next(row for row in tables["scores"] if row["system"] == system)


def contrasts_of(tables: ScoreTables) -> dict[tuple[str, str], ContrastRow]:
    """The tests by their first and second system."""
    return {(row["first"], row["second"]): row for row in tables["tests"]}


def score_findings(tables: ScoreTables) -> list[str]:
    """What gaze adds to the text, the ensemble to reading time, and a head for each reader."""
    pooled, tests = score_of(tables, POOLED), contrasts_of(tables)
    findings = [
        f"With all features, the ensemble finds the {pooled['positives']:,} misread words among "
        f"{pooled['words']:,} with an F1 of {decimal(pooled['f1'])}, against "
        f"{decimal(score_of(tables, TEXT_ONLY)['f1'])} without gaze: "
        f"{verdict_on(tests[POOLED, TEXT_ONLY])}."
    ]
    if test := tests.get((POOLED, "total-time")):
        f1 = decimal(score_of(tables, "total-time")["f1"])
        findings.append(
            f"A threshold on total reading time alone reaches {f1}: {verdict_on(test)}."
        )
    if test := tests.get(("multi-task", POOLED)):
        findings.append(
            f"A head for each reader changes F1 by {decimal(test['gain'])}: {verdict_on(test)}."
        )
    return findings


def risk_finding(flags: Floats, readings: int, f1: Statistic) -> str:
    """From each word's flag (NaN if it has none), and the model's cross-validated F1."""
    words = count(int((~np.isnan(flags)).sum()), "word")
    return (
        f"The model flags {int(np.nansum(flags)):,} of {words} in {count(readings, 'reading')}. On "
        f"the corpus that it learned from, its F1 was {decimal(f1)}, so a flag says where to "
        "listen again, and not that the word was misread."
    )
