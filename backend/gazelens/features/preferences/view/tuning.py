"""The result of tuning: how well each model follows its tags, and which differences are clear."""

from collections.abc import Iterator, Mapping, Sequence
from typing import cast

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Ints
from gazelens.features.preferences.compute.criteria import POLARITIES
from gazelens.features.preferences.compute.measures import (
    lexical_diversity,
    mean_of_defined,
    reading_ease,
)
from gazelens.features.preferences.view.agreement import GAZE_CONTRASTS, AgreementTables
from gazelens.features.preferences.view.checkpoints import (
    FINE_TUNED,
    Checkpoints,
    CheckpointTables,
    DpoModel,
    Evaluation,
    FineTunedModel,
    held_out_loss,
)
from gazelens.saliency.findings.significance import (
    DifferenceColumns,
    clear_sign,
    verdict_on,
    with_holm,
)
from gazelens.stats.intervals import RATE, RATE_DIFFERENCE
from gazelens.stats.systems import Scores, binary_macro_f1
from gazelens.tables import FindingRow, Statistic, as_float
from gazelens.wording import count, decimal

_CONTROL = ("ground-truth", "random")
_CHANCE_F1 = 0.5

JudgedModel = FineTunedModel | DpoModel


class ModelRow(TypedDict):
    """One trained model, on all prompts. Prefix and continuation count as one text."""

    ranking: str  # `Arm.key`, or `FINE_TUNED`
    seed: int
    f1: float  # of the judged polarity against the tag
    accuracy: float
    flesch: Statistic
    diversity: Statistic
    pairs: int | None  # that it was trained on; None for the fine-tuned model
    held_out_loss: Statistic  # the lowest; None for the fine-tuned model
    title: str
    model: str  # its name, as models/NAME


class ScoreRow(TypedDict):
    """The mean over an arm's models. Its interval is over prompts and seeds."""

    ranking: str
    f1: float
    f1_low: Statistic
    f1_high: Statistic
    standard_error: Statistic  # of F1 over seeds; None for one seed
    seeds: int
    accuracy: float
    flesch: Statistic
    diversity: Statistic
    prompts: int
    title: str


class F1TestRow(DifferenceColumns):
    """The F1 of one ranking minus that of another, paired by prompt and seed."""

    first: str
    second: str
    family: str  # within which Holm's correction runs


class GenerationRow(TypedDict):
    """What one model wrote for one prompt."""

    prompt: int  # its number, from 1
    tag: str  # positive or negative
    prefix: str
    ranking: str
    seed: int
    continuation: str
    judged: str  # positive or negative
    log_odds: float  # the judge's, of positive


class EvaluationTables(TypedDict):
    """What the trained models wrote, and how that was judged."""

    findings: list[FindingRow]
    scores: list[ScoreRow]
    tests: list[F1TestRow]
    models: list[ModelRow]
    generations: list[GenerationRow]


class TuningTables(EvaluationTables, AgreementTables, CheckpointTables):
    """The result of `preference-tuning`."""


class NoteScore(TypedDict):
    """The part of a model's note that the models page shows as its score."""

    metric: str
    score: Statistic
    score_low: Statistic
    score_high: Statistic
    baseline: Statistic
    baseline_name: str
    beats_baseline: bool
    exact_match: None


def prompt_polarities(prompt_count: int) -> Ints:
    """The tag of each prompt: 1 and -1 in turn, since the prefixes are in random order."""
    return np.where(np.arange(prompt_count) % 2 == 0, 1, -1)


def _judged_polarities(model: Evaluation) -> Ints:
    return np.where(np.array(model["odds"]) > 0, 1, -1)


def _f1(models: Sequence[Evaluation]) -> Scores:
    """Of models that differ only in their seed."""
    judged = np.array([_judged_polarities(model) for model in models])
    return binary_macro_f1(prompt_polarities(judged.shape[1]), judged)


def note_score(model: Evaluation, fine_tuned: Evaluation | None) -> NoteScore:
    """A model's F1 against the fine-tuned model that it started from, or else against chance."""
    f1 = _f1([model])
    interval = f1.interval(bounds=RATE)
    if fine_tuned is None:
        baseline, baseline_name, beats_baseline = _CHANCE_F1, "chance", interval.low > _CHANCE_F1
    else:
        before = _f1([fine_tuned])
        baseline, baseline_name = before.mean, "fine-tuning alone"
        beats_baseline = (f1 - before).interval(bounds=RATE_DIFFERENCE).low > 0
    return {
        "metric": "F1",
        "score": interval.mean,
        "score_low": interval.low,
        "score_high": interval.high,
        "baseline": baseline,
        "baseline_name": baseline_name,
        "beats_baseline": beats_baseline,
        "exact_match": None,
    }


def _judged_models(checkpoints: Checkpoints) -> tuple[FineTunedModel, list[DpoModel]]:
    """The fine-tuned model, and the others that are done, by arm and seed."""
    tuned = [
        cast(DpoModel, checkpoint)
        for key, checkpoint in checkpoints.items()
        if key != FINE_TUNED and "odds" in checkpoint
    ]
    tuned.sort(key=lambda model: (model["place"], model["seed"]))
    return cast(FineTunedModel, checkpoints[FINE_TUNED]), tuned


def model_rows(checkpoints: Checkpoints) -> list[ModelRow]:
    """One for each model that has been judged so far, the fine-tuned one first."""
    if "odds" not in checkpoints.get(FINE_TUNED, {}):
        return []
    fine_tuned, tuned = _judged_models(checkpoints)
    prefixes = fine_tuned["prefixes"]
    rows = [_model_row(fine_tuned, prefixes, pairs=None, lowest_loss=None)]
    for model in tuned:
        losses = [held_out_loss(point) for point in model["curve"]]
        lowest_loss = min((loss for loss in losses if loss is not None), default=None)
        rows.append(_model_row(model, prefixes, model["pairs"], lowest_loss))
    return rows


def _model_row(
    model: JudgedModel, prefixes: Sequence[str], pairs: int | None, lowest_loss: float | None
) -> ModelRow:
    texts = [
        prefix + continuation
        for prefix, continuation in zip(prefixes, model["continuations"], strict=True)
    ]
    return {
        "ranking": model["ranking"],
        "seed": model["seed"],
        "f1": _f1([model]).mean,
        "accuracy": float(np.mean(prompt_polarities(len(texts)) == _judged_polarities(model))),
        "flesch": mean_of_defined(map(reading_ease, texts)),
        "diversity": mean_of_defined(map(lexical_diversity, texts)),
        "pairs": pairs,
        "held_out_loss": lowest_loss,
        "title": model["title"],
        "model": model["model"],
    }


def evaluation_tables(checkpoints: Checkpoints) -> EvaluationTables:
    """From the checkpoints of a job that has judged all its models."""
    fine_tuned, tuned = _judged_models(checkpoints)
    models: list[JudgedModel] = [fine_tuned, *tuned]
    rows = model_rows(checkpoints)
    f1: dict[str, Scores] = {}
    scores: dict[str, ScoreRow] = {}
    for ranking in dict.fromkeys(model["ranking"] for model in models):
        f1[ranking] = _f1([model for model in models if model["ranking"] == ranking])
        scores[ranking] = _score_row(
            [row for row in rows if row["ranking"] == ranking], f1[ranking]
        )
    tests = _test_rows(f1)
    return {
        "findings": [{"finding": finding} for finding in _findings(scores, tests)],
        "scores": list(scores.values()),
        "tests": tests,
        "models": rows,
        "generations": list(_generation_rows(models, fine_tuned["prefixes"])),
    }


def _score_row(by_seed: Sequence[ModelRow], f1: Scores) -> ScoreRow:
    interval = f1.interval(bounds=RATE)
    return {
        "ranking": by_seed[0]["ranking"],
        "f1": interval.mean,
        "f1_low": interval.low,
        "f1_high": interval.high,
        "standard_error": f1.seed_error if len(by_seed) > 1 else None,
        "seeds": len(by_seed),
        "accuracy": mean_of_defined(row["accuracy"] for row in by_seed),
        "flesch": mean_of_defined(as_float(row["flesch"]) for row in by_seed),
        "diversity": mean_of_defined(as_float(row["diversity"]) for row in by_seed),
        "prompts": f1.units,
        "title": by_seed[0]["title"],
    }


def _test_rows(f1: Mapping[str, Scores]) -> list[F1TestRow]:
    """Each question is a family of its own for Holm's correction."""
    tuned = [ranking for ranking in f1 if ranking != FINE_TUNED]
    families: dict[str, Sequence[tuple[str, str]]] = {
        "tuning": [(ranking, FINE_TUNED) for ranking in tuned],
        "control": [_CONTROL],
        "criteria": [(ranking, "random") for ranking in tuned if ranking not in _CONTROL],
        "gaze": GAZE_CONTRASTS,
    }

    def test(first: str, second: str, family: str) -> F1TestRow:
        interval = (f1[first] - f1[second]).interval(bounds=RATE_DIFFERENCE)
        return {
            "first": first,
            "second": second,
            "difference": interval.mean,
            "low": interval.low,
            "high": interval.high,
            "p": interval.p,
            "p_holm": None,  # `with_holm` fills it in
            "family": family,
        }

    rows = []
    for family, contrasts in families.items():
        available = [(first, second) for first, second in contrasts if first in f1 and second in f1]
        rows += with_holm([test(first, second, family) for first, second in available])
    return rows


def _generation_rows(
    models: Sequence[JudgedModel], prefixes: Sequence[str]
) -> Iterator[GenerationRow]:
    for index, polarity in enumerate(prompt_polarities(len(prefixes)).tolist()):
        for model in models:
            log_odds = model["odds"][index]
            yield {
                "prompt": index + 1,
                "tag": POLARITIES[polarity],
                "prefix": prefixes[index],
                "ranking": model["ranking"],
                "seed": model["seed"],
                "continuation": model["continuations"][index],
                "judged": POLARITIES[1 if log_odds > 0 else -1],
                "log_odds": log_odds,
            }


def _findings(scores: Mapping[str, ScoreRow], tests: Sequence[F1TestRow]) -> list[str]:
    test_of = {(test["first"], test["second"]): test for test in tests}
    tuned = [row for ranking, row in scores.items() if ranking != FINE_TUNED]
    best = max(tuned, key=lambda row: row["f1"])
    aside = ", the best here" if len(tuned) > 1 else ""
    findings = [
        f"Tuned by “{best['title']}”{aside}, the model follows its tag with an F1 of "
        f"{decimal(best['f1'])} on {count(best['prompts'], 'prompt')}, against "
        f"{decimal(scores[FINE_TUNED]['f1'])} after fine-tuning alone: "
        f"{verdict_on(test_of[best['ranking'], FINE_TUNED])}."
    ]
    control = test_of.get(_CONTROL)
    if control is None:
        findings.append("Without both ground truth and random, this job has no control.")
    elif clear_sign(control["difference"], control["p_holm"]) != 1:
        findings.append("Ground truth does not clearly beat random, so the other rows say little.")
    if gaze := test_of.get(("plm-as", "bert")):
        findings.append(
            f"Adding scanpaths to the text changes F1 by {decimal(gaze['difference'])}: "
            f"{verdict_on(gaze)}."
        )
    if best["seeds"] == 1:
        findings.append("With one seed, that holds for these trainings, not for their criteria.")
    return findings
