"""Do people and models dwell on the answer? Saliency inside against outside the marked span."""

from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Mask
from gazelens.features.answer_spans.compute import inside_and_outside
from gazelens.saliency.choices import Choices
from gazelens.saliency.comparison import few_items_warning, lacking_words_warning, left_out_columns
from gazelens.saliency.findings.sensitivity import Conclusion, Effect, Setting, sensitivity
from gazelens.saliency.findings.significance import with_holm
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.metrics.likeness import PerText
from gazelens.saliency.sources import baseline
from gazelens.saliency.views import View
from gazelens.stats.corrections import ALPHA
from gazelens.stats.intervals import paired_difference_tests
from gazelens.stats.minimum import why_untested
from gazelens.tables import Json
from gazelens.text.align import covered
from gazelens.wording import count, p_value


def _inside(maps: Maps) -> Mask:
    """The words that any of their item's marked spans touches."""

    def compute() -> Mask:
        marked = [
            covered(np.array(item.answer_spans, dtype=int).reshape(-1, 2), item.text.spans)
            for part in maps.parts()
            for item in part.items
        ]
        return np.concatenate([np.zeros(0, dtype=bool), *marked])

    return maps.cached("inside the answer", compute)


def span_rows(maps: Maps, sources: Sequence[SaliencyMap], scaling: str = "alike") -> list[Json]:
    """A row does not depend on the others, so `p` is not corrected."""
    marked = _inside(maps)
    sides = [(PerText.empty(len(maps.rows)), PerText.empty(len(maps.rows))) for _ in sources]
    for part in maps.parts():
        for each, (inside, outside) in zip(sources, sides, strict=True):
            values, words = part.cut(each).importance, marked[part.word_range]
            min_max = scaling == "thesis" and each.source.kind != "gaze"
            within, beyond = inside_and_outside(part.rows, values, words, min_max)
            inside.fill(part.item_range, within)
            outside.fill(part.item_range, beyond)
    differences = np.array([inside.values - outside.values for inside, outside in sides])
    tests = paired_difference_tests(differences, maps.texts)
    return [
        {
            **each.names(),
            "title": each.importance_title,
            "inside": inside.mean(),
            "outside": outside.mean(),
            **test.columns(),
            **left_out_columns(inside),
        }
        for each, (inside, outside), test in zip(sources, sides, tests, strict=True)
    ]


def span_view(maps: Maps, choices: Choices) -> View:
    key = ("span", choices.model_dump_json(), *(run.id for run in maps.runs))
    return maps.cached(key, lambda: _compute(maps, choices))


def _compute(maps: Maps, choices: Choices) -> View:
    length = maps.get(baseline("length"))
    if not _inside(maps).any():
        finding = "No item of this corpus has a marked answer span."
        return View(finding, {"spans": span_rows(maps, [length])}, facts={"has_spans": False})
    reference = choices.reference(maps) if maps.corpus.measures or choices.gaze else None
    subject = choices.subject(maps)
    runs = [*(choices.map(maps, source) for source in maps.run_sources()), subject]
    shown = {each.source: each for each in [reference, *runs, length] if each}
    limited = [each.limited_to(reference) for each in shown.values()]
    rows = with_holm(span_rows(maps, limited, choices.scaling))
    by_source = dict(zip(shown, rows, strict=True))
    named = list(dict.fromkeys(each.source for each in (reference, subject, length) if each))
    real = [by_source[s] for s in shown if s.kind == "run" and not maps.run(s.name).is_control]
    judged = [each.source for each in (reference, subject) if each]
    setting = Setting((reference or length).source, tuple(judged), choices)
    conclusions = [_conclusion(maps, n, by_source[s], rows) for n, s in enumerate(judged)]
    depends = sensitivity(maps, setting, conclusions)
    sentences = [*(_sentence(by_source[source]) for source in named), *_tally(real)]
    return View(
        " ".join([*sentences, depends.sentences]).strip(),
        {"spans": rows, "sensitivity": depends.rows},
        [
            *few_items_warning(max(row["items"] for row in rows)),
            *lacking_words_warning(list(shown.values()), reference or length),
        ],
        {"has_spans": True, "tests": sum(not np.isnan(row["p"]) for row in rows)},
    )


def _conclusion(maps: Maps, subject: int, row: Json, family: Sequence[Json]) -> Conclusion:
    """Of the setting's subject with this number, whose row in the table is `row`."""

    def effect(setting: Setting) -> Effect:
        reference, subjects = setting.maps(maps)
        limited = subjects[subject].limited_to(reference)
        (test,) = span_rows(maps, [limited], setting.choices.scaling)
        return Effect.tested(test, [other for other in family if other is not row])

    who = "gaze" if row["kind"] == "gaze" else f"“{row['title']}”"
    words = {1: "higher", 0: "not clearly different", -1: "lower"}
    says = {verdict: f"{who} is {word} inside" for verdict, word in words.items()}
    return Conclusion(f"Inside minus outside, for {who}", effect, says, 4)


def _sentence(row: Json) -> str:
    if not row["items"]:
        return f"“{row['title']}” has no item with values on both sides of the span."
    means = f"{row['inside']:.4f} per word against {row['outside']:.4f}"
    if np.isnan(row["p_holm"]):
        return (
            f"Inside the answer span, “{row['title']}” has {means}: {why_untested(row['texts'])}."
        )
    verdict = "not clearly different"
    if row["p_holm"] < ALPHA:
        verdict = "higher" if row["difference"] > 0 else "lower"
    test = f"corrected {p_value(row['p_holm'])}"
    return f"“{row['title']}” is {verdict} inside the answer span: {means} ({test})."


def _tally(runs: Sequence[Json]) -> list[str]:
    if len(runs) < 2:
        return []
    clear = [row["difference"] > 0 for row in runs if row["p_holm"] < ALPHA]
    return [
        f"Saliency is clearly higher inside in {sum(clear)} of {count(len(runs), 'run')}, and "
        f"clearly lower in {len(clear) - sum(clear) or 'none'}."
    ]
