"""A tuning job's tables, from the models that it has judged so far."""

from collections.abc import Mapping, Sequence

import numpy as np

from gazelens.arrays import Ints
from gazelens.features.preferences.compute.criteria import POLARITIES
from gazelens.features.preferences.compute.measures import (
    diversity,
    macro_f1,
    mean_of,
    reading_ease,
)
from gazelens.features.preferences.view.agreement import (
    FINE_TUNED,
    GAZE_CONTRASTS,
    Tables,
    held_out_loss,
)
from gazelens.saliency.findings.significance import verdict_on, with_holm
from gazelens.stats.corrections import ALPHA
from gazelens.stats.intervals import RATE, RATE_DIFFERENCE
from gazelens.stats.systems import Scores
from gazelens.tables import Json
from gazelens.wording import count, decimal

_CONTROL = ("ground-truth", "random")


def tags_of(prompts: Sequence[object]) -> Ints:
    """In turn, since the prefixes are in random order."""
    return 1 - 2 * (np.arange(len(prompts)) % 2)


def _judged(models: Sequence[Json]) -> Ints:
    return np.where(np.array([own["odds"] for own in models]) > 0, 1, -1)


def score_note(own: Json, fine_tuned: Json | None) -> Json:
    """What the models page shows."""
    tags = tags_of(own["odds"])
    f1 = macro_f1(tags, _judged([own]))
    score, low, high, _ = f1.interval(bounds=RATE)
    note = {"metric": "F1", "score": score, "score_low": low, "score_high": high}
    note |= {"baseline": 0.5, "baseline_name": "chance", "beats_baseline": low > 0.5}
    if fine_tuned:
        before = macro_f1(tags, _judged([fine_tuned]))
        note |= {"baseline": before.mean, "baseline_name": "fine-tuning alone"}
        note |= {"beats_baseline": (f1 - before).interval(bounds=RATE_DIFFERENCE).low > 0}
    return note | {"exact_match": None}


def judged_models(checkpoints: Mapping[str, Json]) -> list[Json]:
    models = [own for own in checkpoints.values() if "odds" in own]
    return sorted(models, key=lambda own: (own.get("place", -1), own["seed"]))


def model_rows(models: Sequence[Json]) -> list[Json]:
    """The first is the fine-tuned one, which has the prefixes."""
    rows = []
    for own, judged in zip(models, _judged(models), strict=True):
        tags = tags_of(prefixes := models[0]["prefixes"])
        texts = [a + b for a, b in zip(prefixes, own["continuations"], strict=True)]
        checks = [x for point in own["curve"] if (x := held_out_loss(own, point)) is not None]
        rows.append(
            {
                "ranking": own["ranking"],
                "seed": own["seed"],
                "f1": macro_f1(tags, judged[None]).mean,
            }
            | {"accuracy": float(np.mean(tags == judged))}
            | {"flesch": mean_of(list(map(reading_ease, texts)))}
            | {"diversity": mean_of(list(map(diversity, texts)))}
            | {"pairs": own.get("pairs"), "held_out_loss": min(checks, default=None)}
            | {"title": own["title"], "model": own["model"]}
        )
    return rows


def tuning_tables(checkpoints: Mapping[str, Json]) -> Tables:
    models = judged_models(checkpoints)
    rows, tags = model_rows(models), tags_of(prefixes := models[0]["prefixes"])
    f1 = {
        name: macro_f1(tags, _judged([own for own in models if own["ranking"] == name]))
        for name in dict.fromkeys(own["ranking"] for own in models)
    }
    scores = {
        name: _score([row for row in rows if row["ranking"] == name], own)
        for name, own in f1.items()
    }
    tests = _tests(f1)
    generations = [
        {"prompt": n + 1, "tag": POLARITIES[sign], "prefix": prefixes[n]}
        | {"ranking": own["ranking"], "seed": own["seed"], "continuation": own["continuations"][n]}
        | {"judged": POLARITIES[1 if own["odds"][n] > 0 else -1], "log_odds": own["odds"][n]}
        for n, sign in enumerate(tags.tolist())
        for own in models
    ]
    return {
        "findings": [{"finding": finding} for finding in _findings(scores, tests)],
        "scores": list(scores.values()),
        "tests": tests,
        "models": rows,
        "generations": generations,
    }


def _score(seeds: Sequence[Json], f1: Scores) -> Json:
    mean, low, high, _ = f1.interval(bounds=RATE)
    return (
        {"ranking": seeds[0]["ranking"], "f1": mean, "f1_low": low, "f1_high": high}
        | {"standard_error": f1.seed_error if len(seeds) > 1 else None, "seeds": len(seeds)}
        | {n: mean_of([row[n] for row in seeds]) for n in ("accuracy", "flesch", "diversity")}
        | {"prompts": f1.units, "title": seeds[0]["title"]}
    )


def _tests(f1: Mapping[str, Scores]) -> list[Json]:
    """Each question is a family of its own for Holm's correction."""
    tuned = [name for name in f1 if name != FINE_TUNED]
    families: dict[str, Sequence[tuple[str, str]]] = {
        "tuning": [(name, FINE_TUNED) for name in tuned],
        "control": [_CONTROL],
        "criteria": [(name, "random") for name in tuned if name not in _CONTROL],
        "gaze": GAZE_CONTRASTS,
    }

    def test(first: str, second: str) -> Json:
        found = (f1[first] - f1[second]).interval(bounds=RATE_DIFFERENCE)
        row: Json = dict(zip(("difference", "low", "high", "p"), found, strict=True))
        return {"first": first, "second": second, **row}

    return [
        row | {"family": family}
        for family, pairs in families.items()
        for row in with_holm([test(a, b) for a, b in pairs if a in f1 and b in f1])
    ]


def _findings(scores: Mapping[str, Json], tests: Sequence[Json]) -> list[str]:
    test = {(row["first"], row["second"]): row for row in tests}
    tuned = [row for name, row in scores.items() if name != FINE_TUNED]
    best = max(tuned, key=lambda row: row["f1"])
    findings = [
        f"Tuned by “{best['title']}”{', the best here' * (len(tuned) > 1)}, the model follows its "
        f"tag with an F1 of {decimal(best['f1'])} on {count(best['prompts'], 'prompt')}, against "
        f"{decimal(scores[FINE_TUNED]['f1'])} after fine-tuning alone: "
        f"{verdict_on(test[best['ranking'], FINE_TUNED])}."
    ]
    if (control := test.get(_CONTROL)) is None:
        findings.append("Without both ground truth and random, this job has no control.")
    elif not (control["difference"] > 0 and control["p_holm"] < ALPHA):
        findings.append("Ground truth does not clearly beat random, so the other rows say little.")
    if gaze := test.get(("plm-as", "bert")):
        findings.append(
            f"Adding scanpaths to the text changes F1 by {decimal(gaze['difference'])}: "
            f"{verdict_on(gaze)}."
        )
    if best["seeds"] == 1:
        findings.append("With one seed, that holds for these trainings, not for their criteria.")
    return findings
