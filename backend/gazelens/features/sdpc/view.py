"""Does a model do better where it looks like people? The SDPC, and right against wrong."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.attribution.scores import Prediction
from gazelens.errors import GazelensError
from gazelens.features.sdpc import compute as sdpc
from gazelens.features.sdpc.params import SdpcChoices
from gazelens.saliency.answers import run_answers
from gazelens.saliency.choices import NothingToShow
from gazelens.saliency.comparison import few_items_warning, likeness
from gazelens.saliency.defaults import run_defaults
from gazelens.saliency.findings.sensitivity import (
    Conclusion,
    Effect,
    Setting,
    sensitivity,
    varied_for,
)
from gazelens.saliency.findings.significance import clear_sign, with_holm
from gazelens.saliency.maps import Maps
from gazelens.saliency.runs import Run
from gazelens.saliency.sources import STANDARD_BASELINES
from gazelens.saliency.views import View
from gazelens.stats.intervals import mean_estimates
from gazelens.stats.minimum import why_untested
from gazelens.stats.permutation import random_band
from gazelens.stats.relations import group_difference_test, rank_correlation_test
from gazelens.store.runs.scores import load_predictions
from gazelens.tables import Json
from gazelens.text.align import covered
from gazelens.text.words import Item
from gazelens.wording import count, decimal, p_value

_TOO_FEW_ANSWERS = (
    "Fewer than two items have both a distance and an answer that counts as right or wrong. Run a "
    "model whose labels map to this corpus's, or switch smoothing on."
)
_RELATED = {-1: "falls with", 0: "is not clearly related to", 1: "rises with"}
Judged = Iterator[tuple[Item, Prediction]]


def sdpc_view(maps: Maps, choices: SdpcChoices) -> View:
    view, subject = sdpc_alone(maps, choices), choices.subject(maps.without_items)
    assert subject is not None
    setting = Setting(choices.reference(maps.without_items).source, (subject.source,), choices)
    depends = maps.cached(
        ("sdpc sensitivity", choices.model_dump_json(), subject.source),
        lambda: sensitivity(maps, setting, [_conclusion(maps, view)], varied_for("sd")),
    )
    finding = f"{view.finding} {depends.sentences}"
    return replace(view, finding=finding, tables=view.tables | {"sensitivity": depends.rows})


def _conclusion(maps: Maps, view: View) -> Conclusion:
    """Whichever test the finding rests on."""
    chosen, *baselines = view.tables["right_against_wrong"]
    by_groups = _compares_groups(chosen, view.facts["performance"])

    def effect(setting: Setting) -> Effect:
        reference, (subject,) = setting.maps(maps)
        answers = run_answers(maps, maps.run(subject.source.name))
        distances = likeness(maps, subject, reference, "sd", setting.choices).values
        used = (answers.are("right") | answers.are("wrong")) & ~np.isnan(distances)
        distances, texts = distances[used], maps.texts[used]
        if by_groups:
            found = group_difference_test(distances, answers.are("right")[used], texts).columns()
            return Effect.tested(found, baselines)
        correlation, p = rank_correlation_test(distances, answers.gold_probability[used], texts)
        found = {"difference": correlation, "low": np.nan, "high": np.nan, "p": p}
        return Effect.tested(found, [{"p": row["spearman_p"]} for row in baselines])

    if by_groups:
        says = {-1: "right answers are closer", 0: "neither is clearly closer"}
        return Conclusion(
            "Distance of right minus wrong answers", effect, says | {1: "wrong ones are closer"}
        )
    says = {sign: f"the probability {words} the distance" for sign, words in _RELATED.items()}
    return Conclusion("Correlation of distance and probability", effect, says)


def sdpc_alone(maps: Maps, choices: SdpcChoices) -> View:
    """Under these choices only."""
    reference, subject = choices.reference(maps.without_items), choices.subject(maps.without_items)
    if subject is None:
        raise NothingToShow("run", "No model that gives answers has been run on this corpus yet.")
    if subject.source.kind != "run":
        raise GazelensError("The curve needs a model's answers. Choose a run.")
    if not maps.run(subject.source.name).has_answers:
        raise NothingToShow(
            "answers",
            f"{subject.title} comes from a language model with no task, so it has no answers to "
            "judge. Choose another run, or run a model with a task or a prompt.",
        )
    key = (
        "sdpc",
        subject.source,
        subject.title,
        reference.source,
        choices.smoothing,
        choices.scaling,
        choices.performance,
    )
    return maps.cached(key, lambda: _compute(maps, choices))


def _compute(maps: Maps, choices: SdpcChoices) -> View:
    reference, subject = choices.reference(maps), choices.subject(maps)
    assert subject is not None
    run = maps.run(subject.source.name)
    answers = run_answers(maps, run)
    has_answer = answers.are("right") | answers.are("wrong")
    distance = likeness(maps, subject, reference, "sd", choices)
    used = has_answer & ~np.isnan(distance.values)
    if used.sum() < 2:
        raise NothingToShow(
            "answers",
            " ".join([*answers.left_out_sentences, _TOO_FEW_ANSWERS]),
        )
    right, probability = answers.are("right")[used], answers.gold_probability[used]
    # Accuracy that never varies would draw a flat line.
    name = choices.performance or ("accuracy" if 0 < right.sum() < len(right) else "probability")
    has_f1 = run.is_span or bool(run.row.label_map)  # options differ from item to item
    replaced = name == "f1" and not has_f1
    name = "accuracy" if replaced else name
    if name == "f1":
        judged = _judged(maps, run, used)
        performance = _span_f1(judged) if run.is_span else _label_f1(judged)
    else:
        performance = sdpc.mean_of(right.astype(float) if name == "accuracy" else probability)

    sizes, texts = sdpc.cutoff_sizes(len(right)), maps.texts[used]
    band = random_band(lambda order: performance(order, sizes), texts)
    curves: list[Json] = []
    tests: list[Json] = []
    for each in [subject, *(maps.get(source).limited_to(subject) for source in STANDARD_BASELINES)]:
        values = likeness(maps, each, reference, "sd", choices).values[used]
        if np.isnan(values).any():
            continue
        who = each.names()
        points = zip(sizes, sdpc.curve(values, performance), band.low, band.high, strict=True)
        curves += [
            {
                **who,
                "cutoff": step / 10,
                "items": size,
                name: value,
                "random_low": low,
                "random_high": high,
            }
            for step, (size, value, low, high) in enumerate(points, start=1)
        ]
        tests.append({**who, **_right_against_wrong(values, right, probability, texts)})
    tests = with_holm(with_holm(tests), "spearman_p")
    return View(
        _finding(tests[0], name, reference.title),
        {"curve": curves, "right_against_wrong": tests},
        answers.left_out_sentences
        + few_items_warning(len(right))
        + ["Multiple choice has no classes and so no F1. This is accuracy."] * replaced,
        {
            "performance": name,
            "reference": reference.title,
            "is_span": run.is_span,
            "has_f1": has_f1,
            "items": len(right),
            "untested_because": _why_untested(tests[0]) if np.isnan(tests[0]["p"]) else None,
            "neither_right_nor_wrong": int((~has_answer & ~answers.are("left_out")).sum()),
            "without_distance": int((has_answer & ~used).sum()),
        },
    )


def _judged(maps: Maps, run: Run, used: Mask) -> Judged:
    for part in maps.parts():
        found = load_predictions(maps.session, run.row, part.outline.keys)
        for item in compress(part.items, used[part.item_range]):
            yield item, found[item.key]


def _span_f1(judged: Judged) -> sdpc.Performance:
    def words(item: Item, span: tuple[int, int] | None) -> Mask:
        return covered(np.array([span or (0, 0)]), item.text.spans)

    return sdpc.mean_of(
        np.array(
            [
                max(
                    sdpc.overlap_f1(words(item, p.span), words(item, span))
                    for span in item.answer_spans
                )
                for item, p in judged
            ]
        )
    )


def _label_f1(judged: Judged) -> sdpc.Performance:
    """Where several labels are right, the gold class is the predicted one if it is among them."""
    pairs = [(p.label if p.correct else item.labels[0], p.label) for item, p in judged]
    gold, predicted = zip(*pairs, strict=True)
    classes = {label: n for n, label in enumerate(sorted(filter(None, {*gold, *predicted})))}
    gold_numbers, predicted_numbers = (
        np.array([classes.get(label or "", -1) for label in labels]) for labels in (gold, predicted)
    )
    return sdpc.macro_f1(gold_numbers, predicted_numbers)


def _right_against_wrong(distances: Floats, right: Mask, probability: Floats, texts: Ints) -> Json:
    row: Json = {}
    for group, members in (("right", right), ("wrong", ~right)):
        (estimate,) = mean_estimates(distances[members][None], texts[members])
        row |= {
            group: estimate.texts,
            f"texts_{group}": estimate.units,
            f"sd_{group}": estimate.mean,
            f"sd_{group}_low": estimate.low,
            f"sd_{group}_high": estimate.high,
        }
    correlation, correlation_p = rank_correlation_test(distances, probability, texts)
    difference = group_difference_test(distances, right, texts)
    return {
        **row,
        "difference": row["sd_right"] - row["sd_wrong"],
        "difference_low": difference.low,
        "difference_high": difference.high,
        "p": difference.p,
        "texts": len(np.unique(texts)),
        "spearman_with_probability": correlation,
        "spearman_p": correlation_p,
    }


def _compares_groups(test: Json, performance: str) -> bool:
    return bool(performance != "probability" and test["right"] and test["wrong"])


def _finding(test: Json, performance: str, reference: str) -> str:
    right, wrong = test["right"], test["wrong"]
    if _compares_groups(test, performance):
        return (
            f"For {test['title']}, the mean saliency distance (SD) from “{reference}” is "
            f"{decimal(test['sd_right'])} on {count(right, 'right answer')} and "
            f"{decimal(test['sd_wrong'])} on {count(wrong, 'wrong one')}: {_verdict(test)}."
        )
    share = f"{right} of {right + wrong}" if wrong else f"all {right}"
    opening = f"The model gets {share} items right."
    correlation, p = test["spearman_with_probability"], test["spearman_p_holm"]
    if np.isnan(correlation):
        return f"{opening} There is too little variation to relate that to the saliency distance."
    if (sign := clear_sign(correlation, p)) is None:
        verdict, tested = "is not tested against", why_untested(test["texts"])
    else:
        verdict = _RELATED[sign]
        tested = f"corrected {p_value(p)}"
    return (
        f"{opening} The probability that it gives to the right answer {verdict} the saliency "
        f"distance (SD) of {test['title']} from “{reference}” (Spearman {decimal(correlation)}; "
        f"{tested})."
    )


def _why_untested(test: Json) -> str:
    rarer = min(("wrong", "right"), key=lambda group: test[f"texts_{group}"])
    return why_untested(test[f"texts_{rarer}"], f"texts with a {rarer} answer")


def _verdict(test: Json) -> str:
    if (sign := clear_sign(test["difference"], test["p_holm"])) is None:
        return _why_untested(test)
    verdict = "no clear difference"
    if sign:
        verdict = f"it looks {'more' if sign < 0 else 'less'} like people when it is right"
    return f"{verdict} (corrected {p_value(test['p_holm'])})"


def sdpc_defaults(maps: Maps, choices: SdpcChoices, view: View) -> Json:
    performance = choices.performance or view.facts["performance"]
    return run_defaults(maps, choices, view) | {"performance": performance}
