"""A contrast in words, and the facts that its page states."""

import math

from typing_extensions import TypedDict

from gazelens.features.experiments.view.design import Design
from gazelens.features.experiments.view.factors import follows_condition
from gazelens.features.experiments.view.samples import ContrastRow, ContrastTests, Samples
from gazelens.gaze.measures import Skipped, measure_named
from gazelens.saliency.maps import Maps
from gazelens.saliency.sources import EVERY
from gazelens.stats.corrections import ALPHA
from gazelens.stats.minimum import MIN_UNITS, why_untested
from gazelens.tables import Statistic, as_float
from gazelens.wording import count, decimal, p_value

NOTHING_TO_CONTRAST = (
    "There is nothing to contrast: the trials have one condition, and no variable or group "
    "with a few levels. Import trials of another condition, or put readers in groups."
)


class ContrastFacts(TypedDict):
    """What was compared, and on how many trials."""

    measure: str
    what: str  # such as "total time on the region verb"
    filters: dict[str, str]
    skipped: Skipped
    factor: str | None
    takes_every_condition: bool  # whether a filter on the condition is ignored
    levels: tuple[str, ...]
    trials: int  # with a value
    left_out: dict[str, int]  # trials, by reason
    digits: int  # the decimals of a mean


def contrast_facts(maps: Maps, design: Design, samples: Samples) -> ContrastFacts:
    """From a design and the samples that were collected for it."""
    measure, target = measure_named(design.source.name), design.target
    return {
        "measure": design.source.name,
        "what": f"{measure.title} on {target.title}" if target else f"{measure.title} per word",
        "filters": {key: value for key, value in design.source.qualifiers if value != EVERY},
        "skipped": design.skipped,
        "factor": design.factor,
        "takes_every_condition": bool(design.factor and follows_condition(maps, design.factor)),
        "levels": design.levels,
        "trials": samples.with_value,
        "left_out": dict(samples.left_out),
        "digits": 1 if measure.unit == "ms" else 3,
    }


def contrast_warnings(samples: Samples) -> list[str]:
    """About trials without an item unit, and spillover regions that are cut short."""
    warnings = []
    if samples.without_item_unit:
        trials = count(samples.without_item_unit, "trial")
        warnings.append(f"The test by items leaves out {trials} with no item unit.")
    if samples.short_spillovers:
        items = count(samples.short_spillovers, "item")
        warnings.append(f"In {items}, the text ends before the spillover does.")
    return warnings


def contrast_finding(factor_title: str, tests: ContrastTests, facts: ContrastFacts) -> str:
    """The readers' mean at each level and the verdict, or why the contrast is undefined."""
    by_readers, (first, second), left_out = tests.by_readers, facts["levels"], facts["left_out"]
    if math.isnan(as_float(by_readers["difference"])):
        reason = max(left_out, key=lambda reason: left_out[reason], default=None)
        because = f" The usual reason is that {reason}." if reason else ""
        return (
            f"The contrast is undefined: too few trials have a value of {facts['what']} where "
            f"{factor_title} is “{first}” and where it is “{second}”.{because}"
        )
    unit = " ms" if measure_named(facts["measure"]).unit == "ms" else ""
    mean_first = decimal(by_readers["mean_first"], facts["digits"]) + unit
    mean_second = decimal(by_readers["mean_second"], facts["digits"]) + unit
    return (
        f"The readers' mean {facts['what']} is {mean_first} where {factor_title} is “{first}”, and "
        f"{mean_second} where it is “{second}”: {_verdict(tests)}."
    )


def _verdict(tests: ContrastTests) -> str:
    """A difference is clear only if it holds for other readers and other items at once."""
    corrected = "corrected " if tests.min_f["pairs_of_levels"] > 1 else ""

    def p_in_words(p_holm: Statistic) -> str:
        return corrected + p_value(as_float(p_holm))

    def by(test: ContrastRow) -> str:
        return f"by {test['by']} ({p_in_words(test['p_holm'])})"

    f1_and_f2 = (tests.by_readers, tests.by_items)
    clear = [test for test in f1_and_f2 if as_float(test["p_holm"]) < ALPHA]
    unclear = [test for test in f1_and_f2 if as_float(test["p_holm"]) >= ALPHA]
    untested = [test for test in f1_and_f2 if math.isnan(as_float(test["p"]))]
    if untested:
        reason, missing_by = _why_untested(untested[0]), untested[0]["by"]
        if clear:
            return f"{reason}. The difference {by(clear[0])} holds for these {missing_by} only"
        return reason + "".join(f", and no clear difference {by(test)}" for test in unclear)
    if not clear:
        return f"no clear difference {' or '.join(map(by, unclear))}"
    if unclear:
        return f"no clear difference, as it shows {by(clear[0])} but not {by(unclear[0])}"
    if as_float(tests.by_readers["t"]) * as_float(tests.by_items["t"]) < 0:
        return "the tests by readers and by items point in opposite directions"
    separately = " and ".join(map(by, clear))
    at_once = f"both at once (min F', {p_in_words(tests.min_f['p_holm'])})"
    if as_float(tests.min_f["p_holm"]) < ALPHA:
        return f"a clear difference {separately}, and by {at_once}"
    return f"no clear difference, as it shows {separately} but not by {at_once}"


def _why_untested(test: ContrastRow) -> str:
    units = min(test["n_first"], test["n_second"])
    return why_untested(units, f"{test['by']} at a level" if units < MIN_UNITS else test["by"])
