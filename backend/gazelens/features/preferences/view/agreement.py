"""How often each criterion gives a text its gold polarity, and whether gaze adds to that."""

from collections.abc import Mapping

import numpy as np

from gazelens.arrays import Floats, Ints, divide
from gazelens.features.preferences.compute.criteria import (
    CRITERIA,
    Arm,
    CriterionName,
    Ranking,
    Sample,
)
from gazelens.features.preferences.compute.pairs import twins
from gazelens.saliency.findings.significance import verdict_on, with_holm
from gazelens.stats.intervals import RATE, RATE_DIFFERENCE
from gazelens.stats.systems import Scores
from gazelens.tables import Json
from gazelens.wording import count, decimal

PLAN = "plan"  # the key of a checkpoint
FINE_TUNED = "fine-tuned"  # the key of a checkpoint, a stage, and a name among the rankings
Tables = dict[str, list[Json]]
# Only these differences can speak for gaze.
GAZE_CONTRASTS: tuple[tuple[CriterionName, CriterionName], ...] = (
    ("plm-as", "bert"),
    ("plm-as", "plm-as-shuffled"),
    ("plm-as", "plm-as-plain"),
    ("plm-as-synthetic", "bert"),
    ("plm-as-synthetic", "plm-as-plain"),
)


def common_tables(checkpoints: Mapping[str, Json]) -> Tables:
    """The same while a job runs and when it is done."""
    plan = checkpoints[PLAN]
    return {
        "warnings": [{"warning": warning} for warning in plan["warnings"]],
        "settings": [{"name": name, "value": value} for name, value in _flat(plan)],
        "curve": [
            {name: own.get(name) for name in ("stage", "title", "seed", "fold")}
            | {name: point[name] for name in ("step", "epoch", "loss")}
            | {"held_out_loss": held_out_loss(own, point)}
            for _, own in sorted(checkpoints.items())
            for point in own.get("curve", ())
        ],
    }


def held_out_loss(training: Json, point: Json) -> float | None:
    """Fine-tuning holds nothing out."""
    checked = point["dev_score"] is not None and training["stage"] != FINE_TUNED
    return -point["dev_score"] if checked else None


def _flat(settings: Json, prefix: str = "") -> list[tuple[str, object]]:
    flat: list[tuple[str, object]] = []
    for name, value in settings.items():
        if isinstance(value, dict):
            flat += _flat(value, f"{prefix}{name}.")
        elif name != "warnings":
            flat.append((prefix + name, value))
    return flat


def _right(verdicts: Ints, gold: Ints) -> Floats:
    """For each text, the share of its verdicts that are right; NaN without any, or without gold."""
    counted = (verdicts != 0) & (gold != 0)
    right = (counted & (verdicts == gold)).sum(axis=0)
    return divide(right.astype(float), counted.sum(axis=0).astype(float))


def _mean(values: Floats) -> float:
    return float(np.nanmean(values)) if np.isfinite(values).any() else np.nan


def agreement_tables(rankings: Mapping[tuple[Arm, int], Ranking], sample: Sample) -> Tables:
    gold, groups = sample.gold, twins(sample.texts)
    rows, readers, right = [], [], dict[str, Floats]()
    commoner = max(np.mean(gold == 1), np.mean(gold == -1)) if gold.any() else np.nan
    for arm in dict.fromkeys(arm for arm, _ in rankings):
        seeds = [ranking for (own, _), ranking in rankings.items() if own == arm]
        verdicts = np.stack([ranking.verdicts for ranking in seeds])
        right[arm.key] = np.array([_right(own, gold) for own in verdicts])
        estimate = Scores.of(right[arm.key], groups).interval(bounds=RATE)
        by_seed = list(map(_mean, right[arm.key]))
        rows.append(
            {"ranking": arm.key, "agreement": estimate.mean}
            | {"agreement_low": estimate.low, "agreement_high": estimate.high}
            | {"commoner_polarity": commoner, "texts": int(verdicts.any(axis=(0, 1)).sum())}
            | {"called_positive": (verdicts == 1).sum() / max(1, np.count_nonzero(verdicts))}
            | {"seeds": len(seeds), "worst_seed": min(by_seed), "best_seed": max(by_seed)}
            | {"criterion": arm.criterion, "reader": arm.reader, "title": arm.title}
        )
        readers += [
            {"criterion": arm.criterion, "reader": reader}
            | {"share_right": _mean(_right(verdicts[:, row], gold))}
            | {"texts": int(verdicts[:, row].any(axis=0).sum())}
            for row, reader in enumerate(seeds[0].readers)
            if reader and not arm.reader
        ]
    tests = [
        {"first": first, "second": second, **_test(right[first] - right[second], groups)}
        for first, second in GAZE_CONTRASTS
        if first in right and second in right
    ]
    return {"agreement": rows, "agreement_tests": with_holm(tests), "readers": readers}


def _test(differences: Floats, groups: Ints) -> Json:
    """Of (seeds, texts)."""
    scores, items = Scores.of(differences, groups), int((~np.isnan(differences).any(axis=0)).sum())
    found = scores.interval(bounds=RATE_DIFFERENCE)
    row: Json = dict(zip(("difference", "low", "high", "p"), found, strict=True))
    return row | {"items": items, "texts": scores.units}


def pairs_findings(tables: Tables, corpus: str, pairs: int) -> list[Json]:
    rows = [row for row in tables["agreement"] if not np.isnan(row["agreement"])]
    if not rows:
        finding = f"There are {count(pairs, 'pair')}, but no gold polarities to check them by."
        return [{"finding": finding}]
    best = max([r for r in rows if r["criterion"] != "ground-truth"] or rows, key=_agreement)
    findings = [
        f"{best['title']}{' does best, and' * (len(rows) > 1)} gives {best['agreement']:.1%} of "
        f"{count(best['texts'], 'text')} of {corpus} their gold polarity; always naming the "
        f"commoner one gives {best['commoner_polarity']:.1%}."
    ]
    findings += [
        f"PLM-AS minus “{CRITERIA[test['second']].title}” is {decimal(100 * test['difference'], 1)}"
        f" points: {verdict_on(test)}."
        for test in tables["agreement_tests"]
        if test["first"] == "plm-as" and test["second"] != "plm-as-plain"
    ]
    return [{"finding": finding} for finding in findings]


def _agreement(row: Json) -> float:
    return float(row["agreement"])
