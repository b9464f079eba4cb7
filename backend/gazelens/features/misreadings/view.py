"""How well each system finds misread words."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazelens.arrays import Floats, Ints
from gazelens.features.misreadings.compute.detection import Detections
from gazelens.features.misreadings.compute.presets import (
    BASIC,
    PERSONAL,
    POOLED,
    RULES,
    TEXT_ONLY,
    TITLES,
)
from gazelens.saliency.findings.significance import verdict_on, with_holm
from gazelens.tables import Json
from gazelens.wording import count, decimal

PLAN, CURVE = "plan", "curve-"  # the key of a checkpoint, and the start of others'


def curve_rows(checkpoints: Mapping[str, Json]) -> list[Json]:
    curves = (own for key, own in sorted(checkpoints.items()) if key.startswith(CURVE))
    return [{"title": own["title"], **point} for own in curves for point in own["curve"]]


def learned_tables(
    found: Mapping[tuple[str, str | None], Floats],
    labels: Floats,
    units: Ints,
    readers: NDArray[Any],
) -> dict[str, list[Json]]:
    """`found` has the risks and flags of each system, as it was trained for all or for a reader."""
    shared = {name: own for (name, reader), own in found.items() if reader is None}
    counted = {name: Detections.of(own, labels, units) for name, own in shared.items()}

    def versus(first: str, second: str) -> Json:
        difference = counted[first].f1_scores - counted[second].f1_scores
        return {"gain": difference.mean, "p": difference.interval().p}

    others = [name for name in shared if name != BASIC]
    gains = dict(zip(others, with_holm([versus(name, BASIC) for name in others]), strict=True))
    scores = [
        {"system": name, **counted[name].columns()}
        | gains.get(name, dict.fromkeys(("gain", "p", "p_holm")))
        | {"title": TITLES[name]}
        for name in sorted(shared, key=lambda name: name not in RULES)
    ]
    contrasts = [(POOLED, TEXT_ONLY), (POOLED, "total-time"), ("multi-task", POOLED)]
    tests = [{"first": a, "second": b} | versus(a, b) for a, b in contrasts if {a, b} <= {*shared}]
    personal = []
    for reader in dict.fromkeys(reader for _, reader in found if reader):
        systems = {
            name: found.get((name, reader), shared.get(name)) for name in (*PERSONAL, POOLED)
        }
        known = {name: own for name, own in systems.items() if own is not None}
        # All are judged on the words for which each had something to learn from.
        common = (readers == reader) & ~np.isnan([own[1] for own in known.values()]).any(axis=0)
        personal += [
            {"reader": reader, "system": name}
            | Detections.of(own, np.where(common, labels, np.nan), units).columns()
            | {"title": "All readers, pooled" if name == POOLED else TITLES[name]}
            for name, own in known.items()
        ]
    tables = {"scores": scores, "tests": with_holm(tests), "readers": personal}
    return {"findings": [{"finding": each} for each in _findings(tables)], **tables}


def _findings(tables: Mapping[str, list[Json]]) -> list[str]:
    scores = {row["system"]: row for row in tables["scores"]}
    tests = {(row["first"], row["second"]): row for row in tables["tests"]}
    own = scores[POOLED]
    findings = [
        f"With all features, the ensemble finds the {own['positives']:,} misread words among "
        f"{own['words']:,} with an F1 of {decimal(own['f1'])}, against "
        f"{decimal(scores[TEXT_ONLY]['f1'])} without gaze: {verdict_on(tests[POOLED, TEXT_ONLY])}."
    ]
    if test := tests.get((POOLED, "total-time")):
        findings.append(
            f"A threshold on total reading time alone reaches {decimal(scores['total-time']['f1'])}"
            f": {verdict_on(test)}."
        )
    if test := tests.get(("multi-task", POOLED)):
        findings.append(
            f"A head for each reader changes F1 by {decimal(test['gain'])}: {verdict_on(test)}."
        )
    return findings


def risk_findings(flags: Floats, readings: int, note: Json) -> list[Json]:
    return [
        {
            "finding": f"The model flags {int(np.nansum(flags)):,} of "
            f"{count(int((~np.isnan(flags)).sum()), 'word')} in {count(readings, 'reading')}. On "
            f"the corpus that it learned from, its F1 was {decimal(note['score'])}, so a flag says "
            "where to listen again, and not that the word was misread."
        }
    ]
