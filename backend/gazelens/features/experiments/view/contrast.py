"""A controlled experiment: one measure at two levels of a factor, by readers and by items."""

import math
from array import array
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import get_args

import numpy as np

from gazelens.errors import GazelensError
from gazelens.features.experiments.params import ContrastChoices
from gazelens.features.experiments.view.factors import (
    Factor,
    factors,
    follows_condition,
    item_units,
)
from gazelens.features.experiments.view.region_values import (
    Place,
    measure_place,
    region_names,
    region_value,
    text_values,
)
from gazelens.gaze.measures import FIXATED, MEASURES, Skipped, measure_named
from gazelens.saliency.choices import Choices
from gazelens.saliency.findings.sensitivity import (
    GAZE_CHOICES,
    Conclusion,
    Effect,
    Setting,
    alternatives,
    sensitivity,
)
from gazelens.saliency.findings.significance import clear_sign, with_holm
from gazelens.saliency.maps import Maps
from gazelens.saliency.selection import gaze_source, no_trials
from gazelens.saliency.sources import EVERY, Source
from gazelens.saliency.views import Streamed, View
from gazelens.stats.contrast import Contrast, contrast, min_f
from gazelens.stats.corrections import ALPHA
from gazelens.stats.minimum import MIN_UNITS, why_untested
from gazelens.store.corpora.items import has_versions
from gazelens.store.corpora.measured import TrialFacts
from gazelens.tables import Json
from gazelens.text.words import Item
from gazelens.wording import count, decimal, p_value

# A factor's own filter would leave it one level.
_UNFILTERED = {"condition": EVERY, "repetition": EVERY, "group": None}


@dataclass(frozen=True)
class _Design:
    """The choices, checked against the corpus and with their defaults filled in."""

    source: Source
    skipped: Skipped
    place: Place | None
    factor: str | None
    levels: tuple[str, ...]
    unit: str


def _chosen(what: str, written: str | None, options: Sequence[str]) -> str:
    if written is not None and written not in options:
        known = ", ".join(options[:30]) or "none yet"
        raise GazelensError(f"There is no {what} {written!r}. Choose from: {known}.")
    return options[0] if written is None else written


def _two_levels(factor: Factor, choices: ContrastChoices) -> tuple[str, str]:
    levels = sorted(factor.levels, key=lambda level: level == choices.second)
    first = _chosen("level", choices.first, levels)
    # On the way to swapping the levels, a form has the same one twice.
    second = None if choices.second == first else choices.second
    return first, _chosen("level", second, [level for level in factor.levels if level != first])


def _usual_rule(measure: str) -> Skipped:
    return "zero" if measure == "fixation_count" else "omit"


def _design(maps: Maps, choices: ContrastChoices) -> _Design:
    source, offered = choices.applied(maps, written := gaze_source(maps, choices)), factors(maps)
    if len(maps.corpus.repetitions) > 1 and source.get("repetition") is None:
        source = source.qualified(repetition=maps.corpus.repetitions[0])  # so that it is reported
    factor = _chosen("factor", choices.factor, list(offered)) if offered or choices.factor else None
    if factor in _UNFILTERED:
        source = source.qualified(**{factor: _UNFILTERED[factor]})
    if factor and follows_condition(maps, factor):
        source = source.qualified(condition=EVERY)
    asked = written.get("skipped") or choices.skipped or _usual_rule(source.name)
    omit = _chosen("rule for skipped words", asked, get_args(Skipped)) == "omit"
    region = choices.region and _chosen("region", choices.region, region_names(maps))
    return _Design(
        source.qualified(skipped=None),
        "omit" if omit else "zero",
        Place(region, choices.spillover) if region else None,
        factor,
        _two_levels(offered[factor], choices) if factor else (),
        _chosen("item unit", choices.unit, list(item_units(maps))),
    )


def contrast_view(maps: Maps, choices: ContrastChoices) -> View:
    design = _design(maps, choices)
    view = maps.cached((design, choices.skipped), lambda: _compute(maps, design, choices))
    trials = Streamed(
        lambda: (row for part in maps.parts() for row in _trial_rows(maps, part, design))
    )
    return replace(view, tables={**view.tables, "trials": trials})


class _Sample:
    """The trials of one test, as three columns of numbers."""

    def __init__(self, column: str, levels: Sequence[str]) -> None:
        self._column, self._levels = column, levels
        self._units: dict[str, int] = {}
        self._unit, self._level, self._value = array("i"), array("b"), array("d")

    def add(self, rows: Sequence[Json]) -> None:
        for row in rows:
            # An item without the region is a filler, and no part of the design.
            if (unit := row[self._column]) is not None and row.get("words", "") is not None:
                self._unit.append(self._units.setdefault(unit, len(self._units)))
                self._level.append(self._levels.index(row["level"]))
                self._value.append(row["value"])

    def contrasts(self) -> list[Contrast]:
        """Of every pair of levels, beginning with the first two."""
        in_order = np.argsort(np.argsort(np.array(list(self._units), dtype=object)))
        unit, level = in_order[np.asarray(self._unit)], np.asarray(self._level)
        found = []
        for first, second in combinations(range(len(self._levels)), 2):
            kept = (level == first) | (level == second)
            is_second = (level[kept] == second).astype(int)
            found.append(contrast(unit[kept], is_second, np.asarray(self._value)[kept]))
        return found


def _tests(samples: Mapping[str, _Sample], levels: Sequence[str]) -> dict[str, list[Json]]:
    """Of the chosen levels. Any two could have been chosen, so all pairs are a family."""
    found = {by: sample.contrasts() for by, sample in samples.items()}
    names = {"first": levels[0], "second": levels[1]}
    joint = [
        dict(zip(("f", "df", "p"), min_f(*pair), strict=True))
        for pair in zip(found["readers"], found["items"], strict=True)
    ]
    return {
        "tests": [
            {"by": by, **names, **with_holm(list(map(asdict, family)))[0]}
            for by, family in found.items()
        ],
        "min_f": [{**names, **with_holm(joint)[0], "pairs_of_levels": len(joint)}],
    }


class _Trials:
    """What a pass over the corpus gathers for one design."""

    def __init__(self, maps: Maps, design: _Design) -> None:
        self._maps, self.design = maps, design
        others = factors(maps)[design.factor].levels if design.factor else ()
        self._levels = list(dict.fromkeys([*design.levels, *others]))
        columns = {"readers": "reader", "items": "item_unit"}
        self._samples = {by: _Sample(column, self._levels) for by, column in columns.items()}
        self.reasons: Counter[str] = Counter()  # "" for a trial with a value
        self.selected = self.unitless = self.short = 0

    def add(self, part: Maps) -> None:
        rows = _trial_rows(self._maps, part, self.design)
        compared = [row for row in rows if row["level"] in self.design.levels]
        for sample in self._samples.values():
            sample.add([row for row in rows if row["level"] in self._levels])
        self.reasons.update(row["missing_because"] for row in compared)
        self.selected += len(rows)
        self.unitless += sum(r["item_unit"] is None and not r["missing_because"] for r in compared)
        self.short += _short_spillovers(part, self.design.place, compared)

    def tables(self) -> dict[str, list[Json]]:
        return _tests(self._samples, self._levels) if self.design.factor else {}


def _under(design: _Design, source: Source) -> _Design:
    skipped: Skipped = "omit" if source.get("skipped") == "omit" else "zero"
    return replace(design, source=source.qualified(skipped=None), skipped=skipped)


def _effect(tables: Mapping[str, Sequence[Json]]) -> Effect:
    """In percent of the first level, which puts times and counts on one scale."""
    readers, (joint,) = tables["tests"][0], tables["min_f"]
    first = abs(readers["mean_first"]) or math.nan
    mean, low, high = (100 * readers[name] / first for name in ("difference", "low", "high"))
    p = np.max([test["p_holm"] for test in (*tables["tests"], joint)])
    return Effect(mean, low, high, clear_sign(readers["difference"], p))


def _compute(maps: Maps, design: _Design, choices: ContrastChoices) -> View:
    rule = "omit" if design.skipped == "omit" else None
    usual = None if choices.skipped else _usual_rule
    setting = Setting(design.source.qualified(skipped=rule), (), choices, usual)
    others = (
        [each for *_, each in alternatives(maps, setting, GAZE_CHOICES)] if design.factor else []
    )
    gathered = {s.reference: _Trials(maps, _under(design, s.reference)) for s in (setting, *others)}
    for part in maps.parts():
        for each in gathered.values():
            each.add(part)
    trials = gathered[setting.reference]
    if not trials.selected:
        raise no_trials()
    tables, reasons = trials.tables(), trials.reasons
    measure = measure_named(design.source.name)
    facts = {
        "measure": design.source.name,
        "what": _what(design),
        "filters": {key: value for key, value in design.source.qualifiers if value != EVERY},
        "skipped": design.skipped,
        "factor": design.factor,
        "takes_every_condition": bool(design.factor and follows_condition(maps, design.factor)),
        "levels": design.levels,
        "trials": reasons[""],
        "left_out": {reason: trials for reason, trials in reasons.items() if reason},
        "digits": 1 if measure.unit == "ms" else 3,
    }
    finding = _finding(maps, design, tables, facts)
    if design.factor and not math.isnan(tables["tests"][0]["difference"]):
        first, second = design.levels
        conclusion = Conclusion(
            f"Percent difference by readers, {second} minus {first}",
            lambda setting: _effect(gathered[setting.reference].tables()),
            {1: f"{second} is higher", 0: "there is no clear difference", -1: f"{first} is higher"},
            digits=1,
        )
        depends = sensitivity(maps, setting, [conclusion], GAZE_CHOICES, reads_trials=True)
        finding, tables["sensitivity"] = f"{finding} {depends.sentences}".strip(), depends.rows
    return View(finding, tables, _warnings(trials.unitless, trials.short), facts)


def _trial_rows(maps: Maps, part: Maps, design: _Design) -> list[Json]:
    """Tidy, for a mixed model: a row per trial, with the tested value and the region's measures."""
    trials, place = part.selected_trials(design.source), design.place
    measured = measure_place(part, place) if place else {}
    values = (
        [region_value(measured.get(t.id), design.source.name, design.skipped) for t in trials]
        if place
        else text_values(part, design.source, design.skipped)
    )
    items = {item.key: item for item in part.items}
    factor = factors(maps)[design.factor] if design.factor else None
    unit, with_version = item_units(maps)[design.unit], has_versions(maps.session, maps.corpus.id)
    return [
        {
            **_identity(trial, item := items[trial.item]),
            "level": factor.of(trial, item) if factor else None,
            "item_unit": unit.of(trial, item),
            "measure": design.source.name,
            "value": value,
            "missing_because": reason,
            **(_region_columns(place, item, measured.get(trial.id, {})) if place else {}),
            **{f"trial_{name}": trial.variables.get(name) for name in maps.corpus.variables},
            **({"version": item.version} if with_version else {}),
        }
        for trial, (value, reason) in zip(trials, values, strict=True)
    ]


def _identity(trial: TrialFacts, item: Item) -> Json:
    own = ("reader", "group", "condition", "repetition", "correct")
    return {"text_id": item.text.key, "item_id": item.id} | {n: getattr(trial, n) for n in own}


def _region_columns(place: Place, item: Item, measures: Mapping[str, float]) -> Json:
    region, fixated = place.within(item), measures.get(FIXATED, math.nan)
    return {
        "region": place.region + f"+{place.spillover}" * bool(place.spillover),
        "words": region and " ".join(item.text.words[region[0] : region[1] + 1]),
        "skipped": None if math.isnan(fixated) else not fixated,
        **{name: measures.get(name, math.nan) for name in MEASURES},
    }


def _short_spillovers(part: Maps, place: Place | None, rows: Sequence[Json]) -> int:
    if not place or not place.spillover:
        return 0
    read = {row["text_id"] for row in rows}
    regions = [place.within(item) for item in part.items if item.text.key in read]
    return sum(last - first + 1 < place.spillover for first, last in filter(None, regions))


def _warnings(unitless: int, short: int) -> list[str]:
    warnings = []
    if unitless:
        warnings.append(
            f"The test by items leaves out {count(unitless, 'trial')} with no item unit."
        )
    if short:
        warnings.append(f"In {count(short, 'item')}, the text ends before the spillover does.")
    return warnings


def _what(design: _Design) -> str:
    title = measure_named(design.source.name).title
    return f"{title} on {design.place.title}" if design.place else f"{title} per word"


def _finding(maps: Maps, design: _Design, tables: Mapping[str, Sequence[Json]], facts: Json) -> str:
    if design.factor is None:
        return (
            "There is nothing to contrast: the trials have one condition, and no variable or group "
            "with a few levels. Import trials of another condition, or put readers in groups."
        )
    factor, (first, second) = factors(maps)[design.factor].title, design.levels
    readers, verdict = tables["tests"][0], _verdict(tables["tests"], tables["min_f"][0])
    if math.isnan(readers["difference"]):
        reason = max(facts["left_out"], key=facts["left_out"].get, default=None)
        because = f" The usual reason is that {reason}." if reason else ""
        return (
            f"The contrast is undefined: too few trials have a value of {facts['what']} where "
            f"{factor} is “{first}” and where it is “{second}”.{because}"
        )
    a, b = (decimal(readers[key], facts["digits"]) for key in ("mean_first", "mean_second"))
    unit = " ms" * (measure_named(design.source.name).unit == "ms")
    return (
        f"The readers' mean {facts['what']} is {a}{unit} where {factor} is “{first}”, and "
        f"{b}{unit} where it is “{second}”: {verdict}."
    )


def _verdict(tests: Sequence[Json], joint: Json) -> str:
    """A difference is clear only if it holds for other readers and other items at once."""
    corrected = "corrected " if joint["pairs_of_levels"] > 1 else ""

    def said(test: Json) -> str:
        return f"by {test['by']} ({corrected}{p_value(test['p_holm'])})"

    clear = [test for test in tests if test["p_holm"] < ALPHA]
    unclear = [test for test in tests if test["p_holm"] >= ALPHA]
    if untested := [test for test in tests if math.isnan(test["p"])]:
        test = untested[0]
        units = min(test["n_first"], test["n_second"])
        verdict = why_untested(
            units, f"{test['by']} at a level" if units < MIN_UNITS else test["by"]
        )
        if clear:
            return f"{verdict}. The difference {said(clear[0])} holds for these {test['by']} only"
        return verdict + "".join(f", and no clear difference {said(each)}" for each in unclear)
    if not clear:
        return f"no clear difference {' or '.join(map(said, unclear))}"
    if unclear:
        return f"no clear difference, as it shows {said(clear[0])} but not {said(unclear[0])}"
    if clear[0]["t"] * clear[1]["t"] < 0:
        return "the tests by readers and by items point in opposite directions"
    both = " and ".join(map(said, clear))
    at_once = f"both at once (min F', {corrected}{p_value(joint['p_holm'])})"
    if joint["p_holm"] < ALPHA:
        return f"a clear difference {both}, and by {at_once}"
    return f"no clear difference, as it shows {both} but not by {at_once}"


def contrast_defaults(maps: Maps, choices: Choices, view: View) -> Json:
    levels = dict(zip(("first", "second"), view.facts["levels"], strict=False))
    return {"factor": view.facts["factor"], **levels}
