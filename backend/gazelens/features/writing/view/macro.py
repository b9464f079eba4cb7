"""The macroscopic analysis: a whole output's map against gaze (Ikhwantri 2024, 4.6.1)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.ragged import Rows
from gazelens.saliency.comparison import direction, few_items_warning
from gazelens.saliency.findings.headline import Headline, pick_closest
from gazelens.saliency.findings.scores import (
    READERS,
    READERS_TITLE,
    Score,
    best_score,
    has_readers,
    scores,
)
from gazelens.saliency.findings.sensitivity import Setting, sensitivity
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.metrics.likeness import Gap, Pair, PerText, Scoring
from gazelens.saliency.metrics.reader_maps import ReaderMaps
from gazelens.saliency.metrics.units import fisher_estimates, fisher_means, unit_means
from gazelens.saliency.run_steps import OverSteps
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
from gazelens.tables import Json
from gazelens.text.units import UNIT_TITLES, Unit, numbered, starts_of
from gazelens.wording import count, decimal

_BASELINES = tuple(map(baseline, ("random", "position", "length", "frequency")))


def gaze_while_writing(maps: Maps, source: Source, before: Before) -> Source:
    """A condition without writers has no keystrokes, so all its reading counts."""
    timed = source.kind == "gaze" and before == "omit" and has_writers(maps, source)
    return source.qualified(phase=source.get("phase") or "writing") if timed else source


def macro_title(saliency: SaliencyMap) -> str:
    return LEAD_TITLE if saliency.source == baseline("position") else saliency.title


class _Units:
    """A part's texts as rows of units."""

    def __init__(self, part: Maps, unit: Unit) -> None:
        found, keys = segmentations(part, unit), part.outline.keys
        self.present = np.array([key in found for key in keys], dtype=bool)
        pairs = zip(keys, part.rows.lengths, strict=True)
        starts = [starts_of(found.get(key, np.zeros(length, int))) for key, length in pairs]
        self.starts = np.concatenate([np.zeros(0, bool), *starts])
        self.words, self.rows = part.rows, Rows(np.array([own.sum() for own in starts], int))

    def means(self, values: Floats, words: Ints | slice = slice(None)) -> Floats:
        return unit_means(values, numbered(self.starts[words]))

    def _only_present(self, found: PerText) -> PerText:
        gaps = np.where(self.present, found.gaps, Gap.NO_UNITS)
        return PerText(np.where(self.present, found.values, np.nan), gaps)

    def spearman(self, first: Floats, reference: Floats) -> PerText:
        """Both are averaged over the words that both have."""
        lacking = np.isnan(first + reference)
        first = self.means(np.where(lacking, np.nan, first))
        reference = self.means(np.where(lacking, np.nan, reference))
        return self._only_present(Pair(self.rows, first, reference).spearman())

    def one_reader(self, readers: ReaderMaps) -> PerText:
        values = self.means(readers.values, self.words.picking(readers.item)[1])
        by_unit, scoring = replace(readers, items=self.rows, values=values), Scoring("spearman")
        means = fisher_means(by_unit.against_others(scoring).values, by_unit.item, len(self.rows))
        return self._only_present(replace(by_unit.agreement(scoring), values=means))


def macro_view(maps: Maps, choices: WritingChoices) -> View:
    runs = tuple(run.id for run in maps.runs)
    key = ("macro", choices.model_dump_json(), tagging_id(maps.session, maps.corpus), runs)
    return maps.cached(key, lambda: _compute(maps, choices))


def _compute(maps: Maps, choices: WritingChoices) -> View:
    reference = maps.get(
        gaze_while_writing(maps, choices.reference(maps.without_items).source, choices.before)
    )
    origins, subject = edu_origins(maps), choices.subject(maps)
    shown = [
        choices.map(maps, Source("run", run.id).qualified(steps=None if how == "max" else how))
        for run in writing_runs(maps)
        for how in get_args(OverSteps)
    ]
    shown = list({each.source: each for each in [*shown, *filter(None, [subject])]}.values())
    shown += [maps.get(source).limited_to(subject) for source in _BASELINES]
    units = [unit for unit in UNIT_TITLES if unit != "edu" or origins]
    with_readers = has_readers(reference.source)
    names = [(str(each.source), each.source.kind, macro_title(each)) for each in shown]
    signs = [direction("spearman", each, reference) for each in shown]
    if with_readers:
        names.append((READERS, READERS, READERS_TITLE))
        signs.append(1)
    found = {unit: [PerText.empty(len(maps.rows)) for _ in names] for unit in units}
    for part in maps.parts():
        gaze = choices.compared(part.cut(reference), "spearman")
        for unit in units:
            own = _Units(part, unit)
            for each, per_text in zip(shown, found[unit], strict=False):
                values = choices.compared(part.cut(each), "spearman")
                per_text.fill(part.item_range, own.spearman(values, gaze))
            if with_readers:
                known = ~np.isnan(part.cut(reference.limited_to(subject)).values)
                readers = part.reader_maps(reference.source).only(known)
                found[unit][-1].fill(part.item_range, own.one_reader(readers))
    against = {"reference": str(reference.source), "reference_title": reference.title}
    rows = [
        {**Score(*name, "spearman", per_text, estimate, sign).row(), "unit": unit, **against}
        for unit, every in found.items()
        for name, sign, per_text, estimate in zip(
            names,
            signs,
            every,
            fisher_estimates(np.array([each.values for each in every]), maps.texts),
            strict=True,
        )
    ]
    runs = [m for m in shown if m.source.kind == "run" and not maps.run(m.source.name).is_control]
    lead = pick_closest(maps, runs, reference, "spearman", choices)
    metrics = [(reference.source, ["spearman", "partial"])]
    (by_word,) = scores(maps, [lead] if lead else [], metrics, choices, subject)
    if ceiling := best_score(by_word, CEILING, "spearman"):
        rows = [_with_share(row, ceiling) for row in rows]
        rows.append({**ceiling.row(), "unit": "word", **against})
    finding, depends = _finding(without_controls(maps, rows), reference.title), []
    if lead:
        headline = Headline(maps, Setting(reference.source, (lead.source,), choices), len(runs))
        if headline.has_partial:
            name = f"“{lead.title}”" + (f", the closest of {len(runs)} maps," if runs[1:] else "")
            finding = f"{headline.partial_sentence(name, by_word)} {finding}"
        varied = sensitivity(maps, headline.chosen, headline.conclusions("spearman")[:1])
        finding, depends = f"{finding} {varied.sentences}".strip(), varied.rows
    items = [
        {"item_id": key, "source": name[0], "unit": unit, "spearman": value, **against}
        for unit, every in found.items()
        for name, per_text in zip(names, every, strict=True)
        for key, value in zip(maps.outline.keys, per_text.values.tolist(), strict=True)
    ]
    facts = {"reference": reference.title, "units": units, "edus_from": origins}
    return View(
        finding,
        {"scores": rows, "items": items, "sensitivity": depends},
        few_items_warning(max(row["texts"] for row in rows))
        + _keyless_warning(maps, reference.source)
        + run_warnings(maps, writing_runs(maps)),
        facts
        | {
            "has_writers": has_writers(maps, reference.source),
            "has_runs": bool(writing_runs(maps)),
        },
    )


def _with_share(row: Json, ceiling: Score) -> Json:
    """Only words have a ceiling, and only one that is clear of 0 gives shares."""
    if row["unit"] != "word" or not ceiling.estimate.low * ceiling.estimate.high > 0:
        return row
    return row | {"share_of_ceiling": row["direction"] * row["mean"] / ceiling.closeness}


def _keyless_warning(maps: Maps, gaze: Source) -> list[str]:
    if not gaze.get("phase"):
        return []
    keyless = 0
    for part in maps.parts():
        whole, own = (part.trial_maps(s, "zero") for s in (gaze.qualified(phase=None), gaze))
        had, has = (rows.sum(~np.isnan(values)) > 0 for rows, values in (whole, own))
        keyless += int((had & ~has).sum())
    warning = f"Left out for lack of keystrokes or of fixations' times: {count(keyless, 'trial')}."
    return [f"{warning} Let the reading before the first key count, to have them."] * bool(keyless)


def without_controls(maps: Maps, rows: Sequence[Json]) -> list[Json]:
    """A run with random weights is never the closest."""
    controls = {f"run:{run.id}" for run in maps.runs if run.is_control}
    return [row for row in rows if row["source"].partition(",")[0] not in controls]


def best_row(rows: Sequence[Json], kind: str) -> Json | None:
    fitting = [row for row in rows if row["kind"] == kind and not np.isnan(row["mean"])]
    return max(fitting, key=lambda row: row.get("direction", 1) * row["mean"], default=None)


def _finding(rows: Sequence[Json], reference: str) -> str:
    words = [row for row in rows if row["unit"] == "word"]
    run, plain, top = (best_row(words, kind) for kind in ("run", "baseline", CEILING))
    if plain is None:
        return f"No text has values of “{reference}” to compare with."
    opening = f"Word by word, over {count((run or plain)['texts'], 'item')}, "
    rest = f"“{plain['title']}” ({decimal(plain['mean'])})"
    ceiling = f" A perfect map could expect {decimal(top['mean'])}." if top else ""
    if run is None:
        return f"{opening}the baseline closest to “{reference}” is {rest}.{ceiling}"
    return (
        f"{opening}the run with the closest plain correlation to “{reference}” is “{run['title']}” "
        f"(ρ = {decimal(run['mean'])}). The best baseline is {rest}.{ceiling}"
    )
