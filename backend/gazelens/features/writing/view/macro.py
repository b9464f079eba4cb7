"""The macroscopic analysis: a whole output's map against gaze (Ikhwantri 2024, 4.6.1)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Ints, Mask
from gazelens.features.writing.view.shared import (
    AnalysisFacts,
    ReferenceColumns,
    available_units,
    closest_row,
    without_controls,
)
from gazelens.ragged import Rows
from gazelens.saliency.comparison import direction, few_items_warning
from gazelens.saliency.findings.headline import Headline, pick_closest
from gazelens.saliency.findings.scores import (
    READERS,
    READERS_TITLE,
    Score,
    ScoreRow,
    best_score,
    has_readers,
    scores,
)
from gazelens.saliency.findings.sensitivity import SensitivityRow, Setting, sensitivity
from gazelens.saliency.maps import Maps
from gazelens.saliency.metrics.likeness import Gap, Pair, PerText, Scoring
from gazelens.saliency.metrics.reader_maps import ReaderMaps
from gazelens.saliency.metrics.units import fisher_estimates, fisher_means, unit_means
from gazelens.saliency.run_steps import OverSteps
from gazelens.saliency.saliency_map import SaliencyMap
from gazelens.saliency.sources import CEILING, Source, baseline
from gazelens.saliency.units import edu_origins, segmentations
from gazelens.saliency.views import View
from gazelens.saliency.writings import (
    LEAD_TITLE,
    Before,
    WritingChoices,
    has_writers,
    run_warnings,
    writing_runs,
)
from gazelens.store.corpora.annotations import tagging_id
from gazelens.tables import Statistic, as_float
from gazelens.text.units import Unit, numbered, starts_of
from gazelens.wording import count, decimal

_BASELINES = tuple(map(baseline, ("random", "position", "length", "frequency")))


class MacroScoreRow(ScoreRow, ReferenceColumns):
    """A source's mean correlation with gaze at one unit."""

    unit: Unit


class MacroItemRow(ReferenceColumns):
    """A source's correlation with gaze on one item, at one unit."""

    item_id: str
    source: str
    unit: Unit
    spearman: Statistic


class MacroTables(TypedDict):
    scores: list[MacroScoreRow]
    items: list[MacroItemRow]
    sensitivity: list[SensitivityRow]  # empty without a run


class MacroFacts(AnalysisFacts):
    has_writers: bool  # in the reference's condition


MacroView = View[MacroTables, MacroFacts]


def gaze_while_writing(maps: Maps, source: Source, before: Before) -> Source:
    """A gaze source from the first keystroke on, if `before` leaves out the reading before it.

    A condition without writers has no keystrokes, so all its reading counts.
    """
    if source.kind == "gaze" and before == "omit" and has_writers(maps, source):
        return source.qualified(phase=source.get("phase") or "writing")
    return source


def macro_title(saliency: SaliencyMap) -> str:
    """A map's title. In summarisation, the position baseline is known as Lead."""
    return LEAD_TITLE if saliency.source == baseline("position") else saliency.title


def macro_view(maps: Maps, choices: WritingChoices) -> MacroView:
    """Spearman's correlation of each run and baseline with gaze, over words, discourse units and
    sentences."""
    runs = tuple(run.id for run in maps.runs)
    key = ("macro", choices.model_dump_json(), tagging_id(maps.session, maps.corpus), runs)
    return maps.cached(key, lambda: _compute(maps, choices))


def _compute(maps: Maps, choices: WritingChoices) -> MacroView:
    gaze = gaze_while_writing(maps, choices.reference(maps.without_items).source, choices.before)
    reference, origins, subject = maps.get(gaze), edu_origins(maps), choices.subject(maps)
    compared, units = _compared_maps(maps, choices, subject), available_units(origins)
    by_unit = _scores_by_unit(maps, choices, compared, reference, subject, units)

    runs = [saliency for saliency in compared if _is_trained_run(maps, saliency.source)]
    closest = pick_closest(maps, runs, reference, "spearman", choices)
    metrics = [(reference.source, ["spearman", "partial"])]
    (word_scores,) = scores(maps, [closest] if closest else [], metrics, choices, subject)
    rows = _score_rows(by_unit, best_score(word_scores, CEILING, "spearman"), reference)

    finding = _finding(without_controls(maps, rows), reference.title)
    sensitivity_rows: list[SensitivityRow] = []
    if closest:
        headline = Headline(maps, Setting(reference.source, (closest.source,), choices), len(runs))
        if headline.has_partial:
            name = _name_of_closest(closest, len(runs))
            finding = f"{headline.partial_sentence(name, word_scores)} {finding}"
        varied = sensitivity(maps, headline.chosen, headline.conclusions("spearman")[:1])
        finding, sensitivity_rows = f"{finding} {varied.sentences}".strip(), varied.rows

    tables: MacroTables = {
        "scores": rows,
        "items": _item_rows(maps, by_unit, reference),
        "sensitivity": sensitivity_rows,
    }
    warnings = [
        *few_items_warning(max(row["texts"] for row in rows)),
        *_untimed_trials_warning(maps, reference.source),
        *run_warnings(maps, writing_runs(maps)),
    ]
    facts: MacroFacts = {
        "reference": reference.title,
        "units": units,
        "edus_from": origins,
        "has_writers": has_writers(maps, reference.source),
        "has_runs": bool(writing_runs(maps)),
    }
    return View(finding, tables, warnings, facts)


def _is_trained_run(maps: Maps, source: Source) -> bool:
    return source.kind == "run" and not maps.run(source.name).is_control


def _compared_maps(
    maps: Maps, choices: WritingChoices, subject: SaliencyMap | None
) -> list[SaliencyMap]:
    """Each run under each pooling of its steps, the chosen source, and the baselines on the words
    that the chosen source has."""
    by_source: dict[Source, SaliencyMap] = {}
    for run in writing_runs(maps):
        for pooling in get_args(OverSteps):
            source = Source("run", run.id).qualified(steps=None if pooling == "max" else pooling)
            saliency = choices.map(maps, source)
            by_source[saliency.source] = saliency
    if subject:
        by_source[subject.source] = subject
    return [*by_source.values(), *(maps.get(source).limited_to(subject) for source in _BASELINES)]


class _UnitCorrelator:
    """Correlates maps of a part's texts after averaging them over each unit's words."""

    def __init__(self, part: Maps, unit: Unit) -> None:
        unit_numbers, keys = segmentations(part, unit), part.outline.keys
        # A text without units counts as a single one, and its correlation is dropped afterwards.
        starts_by_text = [
            starts_of(unit_numbers.get(key, np.zeros(length, int)))
            for key, length in zip(keys, part.rows.lengths, strict=True)
        ]
        self._has_units = np.array([key in unit_numbers for key in keys], dtype=bool)
        self._starts_unit = np.concatenate([np.zeros(0, bool), *starts_by_text])
        self._word_rows = part.rows
        self._unit_rows = Rows(np.array([starts.sum() for starts in starts_by_text], int))

    def spearman(self, values: Floats, reference: Floats) -> PerText:
        """Of two maps, each averaged over the words that both have."""
        missing = np.isnan(values + reference)
        values = self._means(np.where(missing, np.nan, values))
        reference = self._means(np.where(missing, np.nan, reference))
        return self._only_with_units(Pair(self._unit_rows, values, reference).spearman())

    def one_reader(self, readers: ReaderMaps) -> PerText:
        """Of each reader with the others, averaged over a text's readers by Fisher's z."""
        values = self._means(readers.values, self._word_rows.picking(readers.item)[1])
        by_unit = replace(readers, items=self._unit_rows, values=values)
        scoring = Scoring("spearman")
        by_reader = by_unit.against_others(scoring).values
        by_text = fisher_means(by_reader, by_unit.item, len(self._unit_rows))
        return self._only_with_units(replace(by_unit.agreement(scoring), values=by_text))

    def _means(self, values: Floats, words: Ints | slice = slice(None)) -> Floats:
        return unit_means(values, numbered(self._starts_unit[words]))

    def _only_with_units(self, correlations: PerText) -> PerText:
        gaps = np.where(self._has_units, correlations.gaps, Gap.NO_UNITS)
        return PerText(np.where(self._has_units, correlations.values, np.nan), gaps)


def _scores_by_unit(
    maps: Maps,
    choices: WritingChoices,
    compared: Sequence[SaliencyMap],
    reference: SaliencyMap,
    subject: SaliencyMap | None,
    units: Sequence[Unit],
) -> dict[Unit, list[Score]]:
    """At each unit, a score for each compared map, and then for one reader against the others."""
    names = [
        (str(saliency.source), saliency.source.kind, macro_title(saliency)) for saliency in compared
    ]
    directions = [direction("spearman", saliency, reference) for saliency in compared]
    with_readers = has_readers(reference.source)
    if with_readers:
        names.append((READERS, READERS, READERS_TITLE))
        directions.append(1)

    correlations = {unit: [PerText.empty(len(maps.rows)) for _ in names] for unit in units}
    for part in maps.parts():
        gaze = choices.compared(part.cut(reference), "spearman")
        for unit in units:
            correlator = _UnitCorrelator(part, unit)
            for saliency, per_text in zip(compared, correlations[unit], strict=False):
                values = choices.compared(part.cut(saliency), "spearman")
                per_text.fill(part.item_range, correlator.spearman(values, gaze))
            if with_readers:
                known = ~np.isnan(part.cut(reference.limited_to(subject)).values)
                readers = part.reader_maps(reference.source).only(known)
                correlations[unit][-1].fill(part.item_range, correlator.one_reader(readers))

    by_unit = {}
    for unit, per_texts in correlations.items():
        matrix = np.array([per_text.values for per_text in per_texts])
        columns = zip(
            names, per_texts, fisher_estimates(matrix, maps.texts), directions, strict=True
        )
        by_unit[unit] = [
            Score(*name, "spearman", per_text, estimate, sign)
            for name, per_text, estimate, sign in columns
        ]
    return by_unit


def _reference_columns(reference: SaliencyMap) -> ReferenceColumns:
    return {"reference": str(reference.source), "reference_title": reference.title}


def _score_rows(
    by_unit: Mapping[Unit, Sequence[Score]], ceiling: Score | None, reference: SaliencyMap
) -> list[MacroScoreRow]:
    """Only words have a ceiling, and only one whose interval leaves out 0 gives shares."""
    columns = _reference_columns(reference)
    rows: list[MacroScoreRow] = [
        {**score.row(), "unit": unit, **columns}
        for unit, unit_scores in by_unit.items()
        for score in unit_scores
    ]
    if ceiling is None:
        return rows
    if ceiling.estimate.low * ceiling.estimate.high > 0:
        for row in rows:
            if row["unit"] == "word":
                closeness = row["direction"] * as_float(row["mean"])
                row["share_of_ceiling"] = closeness / ceiling.closeness
    rows.append({**ceiling.row(), "unit": "word", **columns})
    return rows


def _item_rows(
    maps: Maps, by_unit: Mapping[Unit, Sequence[Score]], reference: SaliencyMap
) -> list[MacroItemRow]:
    columns = _reference_columns(reference)
    return [
        {"item_id": key, "source": score.source, "unit": unit, "spearman": value, **columns}
        for unit, unit_scores in by_unit.items()
        for score in unit_scores
        for key, value in zip(maps.outline.keys, score.per_text.values.tolist(), strict=True)
    ]


def _trials_with_values(part: Maps, gaze: Source) -> Mask:
    rows, values = part.trial_maps(gaze, "zero")
    return rows.sum(~np.isnan(values)) > 0


def _untimed_trials_warning(maps: Maps, gaze: Source) -> list[str]:
    """About trials that have gaze, but none that can be placed before or after the first key."""
    if not gaze.get("phase"):
        return []
    untimed = 0
    for part in maps.parts():
        has_gaze = _trials_with_values(part, gaze.qualified(phase=None))
        untimed += int((has_gaze & ~_trials_with_values(part, gaze)).sum())
    if not untimed:
        return []
    return [
        f"Left out for lack of keystrokes or of fixations' times: {count(untimed, 'trial')}. "
        "Let the reading before the first key count, to have them."
    ]


def _name_of_closest(closest: SaliencyMap, candidates: int) -> str:
    if candidates > 1:
        return f"“{closest.title}”, the closest of {candidates} maps,"
    return f"“{closest.title}”"


def _finding(rows: Sequence[MacroScoreRow], reference: str) -> str:
    word_rows = [row for row in rows if row["unit"] == "word"]
    run, best_baseline = closest_row(word_rows, "run"), closest_row(word_rows, "baseline")
    if best_baseline is None:
        return f"No text has values of “{reference}” to compare with."
    opening = f"Word by word, over {count((run or best_baseline)['texts'], 'item')}, "
    baseline_score = f"“{best_baseline['title']}” ({decimal(best_baseline['mean'])})"
    ceiling = closest_row(word_rows, CEILING)
    ending = f" A perfect map could expect {decimal(ceiling['mean'])}." if ceiling else ""
    if run is None:
        return f"{opening}the baseline closest to “{reference}” is {baseline_score}.{ending}"
    return (
        f"{opening}the run with the closest plain correlation to “{reference}” is “{run['title']}” "
        f"(ρ = {decimal(run['mean'])}). The best baseline is {baseline_score}.{ending}"
    )
