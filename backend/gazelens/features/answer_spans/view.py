"""Do people and models dwell on the answer? Saliency inside against outside the marked span."""

from collections.abc import Sequence
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Mask
from gazelens.features.answer_spans.compute import inside_and_outside
from gazelens.saliency.choices import Choices
from gazelens.saliency.comparison import (
    LeftOutColumns,
    few_items_warning,
    lacking_words_warning,
    left_out_columns,
)
from gazelens.saliency.findings.sensitivity import (
    Conclusion,
    Effect,
    SensitivityRow,
    Setting,
    sensitivity,
)
from gazelens.saliency.findings.significance import with_holm
from gazelens.saliency.maps import Maps
from gazelens.saliency.metrics.likeness import PerText
from gazelens.saliency.saliency_map import SaliencyMap, SourceColumns
from gazelens.saliency.sources import Source, baseline
from gazelens.saliency.views import View
from gazelens.stats.corrections import ALPHA
from gazelens.stats.intervals import PairedTestColumns, paired_difference_tests
from gazelens.stats.minimum import why_untested
from gazelens.text.align import covered
from gazelens.wording import count, p_value

_VERDICTS = {1: "higher", 0: "not clearly different", -1: "lower"}


class SpanRow(SourceColumns, PairedTestColumns, LeftOutColumns):
    """A source's mean share per word on either side of the span, and the test of inside minus
    outside. NaN where undefined."""

    inside: float
    outside: float


class CorrectedSpanRow(SpanRow):
    """With the p-value after Holm's correction over its table."""

    p_holm: float


class SpanTables(TypedDict):
    """If the corpus has spans, the rows are `CorrectedSpanRow`s, and there is a `sensitivity`."""

    spans: Sequence[SpanRow]
    sensitivity: NotRequired[list[SensitivityRow]]


class SpanFacts(TypedDict):
    """Whether any item has a marked span, and if so the number of rows with a p-value."""

    has_spans: bool
    tests: NotRequired[int]


SpanView = View[SpanTables, SpanFacts]


def span_view(maps: Maps, choices: Choices) -> SpanView:
    """A row for gaze, each run and word length, as in Ikhwantri (2024, Table 3.5)."""
    key = ("span", choices.model_dump_json(), *(run.id for run in maps.runs))
    return maps.cached(key, lambda: _uncached_view(maps, choices))


def span_rows(maps: Maps, compared: Sequence[SaliencyMap], scaling: str = "alike") -> list[SpanRow]:
    """A row for each map. It does not depend on the other rows, so `p` is not corrected.

    With the scaling "thesis", all maps but those of gaze are min-max scaled first.
    """
    means = _mean_shares(maps, compared, scaling)
    differences = np.array([inside.values - outside.values for inside, outside in means])
    tests = paired_difference_tests(differences, maps.texts)
    return [
        {
            **saliency.names(),
            "title": saliency.importance_title,
            "inside": inside.mean(),
            "outside": outside.mean(),
            **test.columns(),
            **left_out_columns(inside),
        }
        for saliency, (inside, outside), test in zip(compared, means, tests, strict=True)
    ]


def _answer_mask(maps: Maps) -> Mask:
    """(words,): those that any of their item's marked spans touches."""

    def compute() -> Mask:
        by_item = [
            covered(np.array(item.answer_spans, dtype=int).reshape(-1, 2), item.text.spans)
            for part in maps.parts()
            for item in part.items
        ]
        return np.concatenate([np.zeros(0, dtype=bool), *by_item])

    return maps.cached("inside the answer", compute)


def _mean_shares(
    maps: Maps, compared: Sequence[SaliencyMap], scaling: str
) -> list[tuple[PerText, PerText]]:
    """`inside_and_outside` of each map, in one pass over the corpus."""
    in_answer, n_items = _answer_mask(maps), len(maps.rows)
    means = [(PerText.empty(n_items), PerText.empty(n_items)) for _ in compared]
    for part in maps.parts():
        for saliency, (inside, outside) in zip(compared, means, strict=True):
            min_max = scaling == "thesis" and saliency.source.kind != "gaze"
            part_inside, part_outside = inside_and_outside(
                part.rows, part.cut(saliency).importance, in_answer[part.word_range], min_max
            )
            inside.fill(part.item_range, part_inside)
            outside.fill(part.item_range, part_outside)
    return means


def _uncached_view(maps: Maps, choices: Choices) -> SpanView:
    length = maps.get(baseline("length"))
    if not _answer_mask(maps).any():
        finding = "No item of this corpus has a marked answer span."
        return View(finding, {"spans": span_rows(maps, [length])}, facts={"has_spans": False})
    reference = choices.reference(maps) if maps.corpus.measures or choices.gaze else None
    subject = choices.subject(maps)
    runs = [choices.map(maps, source) for source in maps.run_sources()]
    shown = {
        saliency.source: saliency for saliency in (reference, *runs, subject, length) if saliency
    }
    rows = _corrected_rows(maps, list(shown.values()), reference, choices.scaling)
    by_source = dict(zip(shown, rows, strict=True))

    # The finding draws a conclusion about each of these, and sets word length beside them.
    judged = tuple(saliency.source for saliency in (reference, subject) if saliency)
    conclusions = [
        _conclusion(maps, number, by_source[source], rows) for number, source in enumerate(judged)
    ]
    checked = sensitivity(maps, Setting((reference or length).source, judged, choices), conclusions)
    sentences = [_sentence(by_source[source]) for source in dict.fromkeys([*judged, length.source])]
    sentences += _tally_of_runs(maps, by_source)
    return View(
        " ".join([*sentences, checked.sentences]).strip(),
        {"spans": rows, "sensitivity": checked.rows},
        [
            *few_items_warning(max(row["items"] for row in rows)),
            *lacking_words_warning(list(shown.values()), reference or length),
        ],
        {"has_spans": True, "tests": sum(not np.isnan(row["p"]) for row in rows)},
    )


def _corrected_rows(
    maps: Maps, shown: Sequence[SaliencyMap], reference: SaliencyMap | None, scaling: str
) -> list[CorrectedSpanRow]:
    """One family of tests, all on the words that the reference has."""
    limited = [saliency.limited_to(reference) for saliency in shown]
    rows: list[CorrectedSpanRow] = [
        {**row, "p_holm": np.nan} for row in span_rows(maps, limited, scaling)
    ]
    return with_holm(rows)


def _conclusion(
    maps: Maps, subject_number: int, row: SpanRow, family: Sequence[SpanRow]
) -> Conclusion:
    """Of the setting's subject with this number, whose row in the table `family` is `row`."""
    other_tests = [test for test in family if test is not row]

    def effect(setting: Setting) -> Effect:
        reference, subjects = setting.maps(maps)
        limited = subjects[subject_number].limited_to(reference)
        (test,) = span_rows(maps, [limited], setting.choices.scaling)
        return Effect.tested(test, other_tests)

    name = "gaze" if row["kind"] == "gaze" else f"“{row['title']}”"
    clauses = {sign: f"{name} is {verdict} inside" for sign, verdict in _VERDICTS.items()}
    return Conclusion(f"Inside minus outside, for {name}", effect, clauses, digits=4)


def _sentence(row: CorrectedSpanRow) -> str:
    if not row["items"]:
        return f"“{row['title']}” has no item with values on both sides of the span."
    means = f"{row['inside']:.4f} per word against {row['outside']:.4f}"
    if np.isnan(row["p_holm"]):
        return (
            f"Inside the answer span, “{row['title']}” has {means}: {why_untested(row['texts'])}."
        )
    sign = 0
    if row["p_holm"] < ALPHA:
        sign = 1 if row["difference"] > 0 else -1
    test = f"corrected {p_value(row['p_holm'])}"
    return f"“{row['title']}” is {_VERDICTS[sign]} inside the answer span: {means} ({test})."


def _tally_of_runs(maps: Maps, by_source: dict[Source, CorrectedSpanRow]) -> list[str]:
    """A sentence on how many runs differ either way, if there are several. Controls with random
    weights do not count."""
    rows = [
        row
        for source, row in by_source.items()
        if source.kind == "run" and not maps.run(source.name).is_control
    ]
    if len(rows) < 2:
        return []
    clear = [row for row in rows if row["p_holm"] < ALPHA]
    higher = sum(row["difference"] > 0 for row in clear)
    lower = len(clear) - higher
    return [
        f"Saliency is clearly higher inside in {higher} of {count(len(rows), 'run')}, and "
        f"clearly lower in {lower or 'none'}."
    ]
