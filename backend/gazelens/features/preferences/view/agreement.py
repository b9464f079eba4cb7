"""How often each criterion gives a text its gold polarity, and whether gaze adds to that."""

from collections.abc import Iterator, Sequence

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Ints, divide
from gazelens.features.preferences.compute.criteria import (
    Arm,
    CriterionName,
    Ranking,
    Rankings,
    Sample,
)
from gazelens.features.preferences.compute.pairs import duplicate_groups
from gazelens.saliency.findings.significance import PairedTestRow, with_holm
from gazelens.stats.intervals import RATE, RATE_DIFFERENCE
from gazelens.stats.systems import Scores
from gazelens.tables import Statistic

# Only these differences can speak for gaze.
GAZE_CONTRASTS: tuple[tuple[CriterionName, CriterionName], ...] = (
    ("plm-as", "bert"),
    ("plm-as", "plm-as-shuffled"),
    ("plm-as", "plm-as-plain"),
    ("plm-as-synthetic", "bert"),
    ("plm-as-synthetic", "plm-as-plain"),
)


class AgreementRow(TypedDict):
    """An arm's share of right verdicts, over texts and seeds. Undefined without gold polarities."""

    ranking: str  # `Arm.key`
    agreement: Statistic
    agreement_low: Statistic
    agreement_high: Statistic
    commoner_polarity: Statistic  # its share of the texts, which is the majority baseline
    texts: int  # that got a verdict
    called_positive: float  # the share of the verdicts
    seeds: int
    worst_seed: Statistic  # its agreement
    best_seed: Statistic
    criterion: CriterionName
    reader: str | None
    title: str


class AgreementTestRow(PairedTestRow):
    """The agreement of one criterion minus that of another, paired by text."""

    first: CriterionName
    second: CriterionName


class ReaderRow(TypedDict):
    """One reader's share of right verdicts, where a criterion has all readers rank."""

    criterion: CriterionName
    reader: str
    share_right: Statistic
    texts: int  # that got a verdict


class AgreementTables(TypedDict):
    """What both jobs report about the criteria themselves."""

    agreement: list[AgreementRow]
    agreement_tests: list[AgreementTestRow]
    readers: list[ReaderRow]


def agreement_tables(rankings: Rankings, sample: Sample) -> AgreementTables:
    """From rankings of the sample's texts. In intervals and tests, duplicates count as one text."""
    groups = duplicate_groups(sample.texts)
    rankings_by_arm: dict[Arm, list[Ranking]] = {}
    for (arm, _), ranking in rankings.items():
        rankings_by_arm.setdefault(arm, []).append(ranking)

    agreement: list[AgreementRow] = []
    readers: list[ReaderRow] = []
    shares_right: dict[str, Floats] = {}  # by arm: (seeds, texts)
    for arm, by_seed in rankings_by_arm.items():
        verdicts = np.stack([ranking.verdicts for ranking in by_seed])  # (seeds, rows, texts)
        shares_right[arm.key] = np.array([_share_right(rows, sample.gold) for rows in verdicts])
        agreement.append(_agreement_row(arm, verdicts, shares_right[arm.key], sample.gold, groups))
        if not arm.reader:
            readers += _reader_rows(arm.criterion, by_seed[0].readers, verdicts, sample.gold)
    tests = [
        _test_row(first, second, shares_right[first] - shares_right[second], groups)
        for first, second in GAZE_CONTRASTS
        if first in shares_right and second in shares_right
    ]
    return {"agreement": agreement, "agreement_tests": with_holm(tests), "readers": readers}


def _share_right(verdicts: Ints, gold: Ints) -> Floats:
    """For each text of (rows, texts), the share of its verdicts that are right.

    NaN for a text without any verdict, or without a gold polarity.
    """
    is_counted = (verdicts != 0) & (gold != 0)
    right = (is_counted & (verdicts == gold)).sum(axis=0)
    return divide(right.astype(float), is_counted.sum(axis=0).astype(float))


def _mean(values: Floats) -> float:
    """`np.nanmean`, without its warning where all are NaN."""
    return float(np.nanmean(values)) if np.isfinite(values).any() else np.nan


def _agreement_row(
    arm: Arm, verdicts: Ints, shares_right: Floats, gold: Ints, groups: Ints
) -> AgreementRow:
    interval = Scores.of(shares_right, groups).interval(bounds=RATE)
    by_seed = [_mean(shares) for shares in shares_right]
    majority = max(np.mean(gold == 1), np.mean(gold == -1)) if gold.any() else np.nan
    return {
        "ranking": arm.key,
        "agreement": interval.mean,
        "agreement_low": interval.low,
        "agreement_high": interval.high,
        "commoner_polarity": float(majority),
        "texts": int(verdicts.any(axis=(0, 1)).sum()),
        "called_positive": float((verdicts == 1).sum() / max(1, np.count_nonzero(verdicts))),
        "seeds": len(by_seed),
        "worst_seed": min(by_seed),
        "best_seed": max(by_seed),
        "criterion": arm.criterion,
        "reader": arm.reader,
        "title": arm.title,
    }


def _reader_rows(
    criterion: CriterionName, readers: Sequence[str | None], verdicts: Ints, gold: Ints
) -> Iterator[ReaderRow]:
    for row, reader in enumerate(readers):
        if reader:
            yield {
                "criterion": criterion,
                "reader": reader,
                "share_right": _mean(_share_right(verdicts[:, row], gold)),
                "texts": int(verdicts[:, row].any(axis=0).sum()),
            }


def _test_row(
    first: CriterionName, second: CriterionName, differences: Floats, groups: Ints
) -> AgreementTestRow:
    """`differences` is (seeds, texts). A text with any NaN is left out."""
    scores = Scores.of(differences, groups)
    interval = scores.interval(bounds=RATE_DIFFERENCE)
    return {
        "first": first,
        "second": second,
        "difference": interval.mean,
        "low": interval.low,
        "high": interval.high,
        "p": interval.p,
        "items": int((~np.isnan(differences).any(axis=0)).sum()),
        "texts": scores.units,
    }
