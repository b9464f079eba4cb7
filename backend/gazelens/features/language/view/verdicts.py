"""Whether gaze helped, in words, from contrasts whose p-values have been corrected."""

from gazelens.features.language.view.tables import ContrastRow
from gazelens.saliency.findings.significance import clear_sign, interval_in_words
from gazelens.stats.minimum import MIN_UNITS
from gazelens.tables import as_float
from gazelens.wording import decimal


def in_points(contrast: ContrastRow) -> str:
    """Such as "1.20 points (95% interval 0.40 to 2.00)", in percentage points."""
    difference = 100 * as_float(contrast["difference"])
    low, high = 100 * as_float(contrast["low"]), 100 * as_float(contrast["high"])
    interval = interval_in_words(low, high, contrast["units"], "test texts", digits=2)
    return f"{decimal(difference, 2)} points ({interval})"


def is_gain(contrast: ContrastRow) -> bool:
    """Whether the difference is clearly above 0."""
    return clear_sign(contrast["difference"], contrast["p_holm"]) == 1


def why_no_verdict(contrast: ContrastRow) -> str:
    """Why the contrast cannot tell whether gaze helped; empty if it can."""
    if contrast["units"] < MIN_UNITS:
        return "So few test texts cannot tell whether gaze helped"
    if contrast["seeds"] == 1:
        return "One seed cannot tell whether gaze helped"
    return ""


def verdict_on_gaze(over_lexical: ContrastRow, over_shuffled: ContrastRow) -> str:
    """Gaze helps only if it adds to length and frequency, and also beats shuffled gaze."""
    if reason := why_no_verdict(over_lexical):
        opening = reason
    elif is_gain(over_lexical) and is_gain(over_shuffled):
        opening = "Gaze helped"
    elif clear_sign(over_lexical["difference"], over_lexical["p_holm"]) == -1:
        opening = "Gaze did not help, and did harm"
    elif is_gain(over_shuffled):
        opening = "Gaze did not clearly help beyond length and frequency"
    else:
        opening = "Gaze did not clearly help"
    return (
        f"{opening}: added to length and frequency it changes the score by "
        f"{in_points(over_lexical)}, and alone it differs from shuffled gaze by "
        f"{in_points(over_shuffled)}."
    )
