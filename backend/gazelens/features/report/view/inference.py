"""How a pin's intervals and p-values were made; see docs/reference/statistics.md."""

from collections.abc import Iterator

from gazelens.features.report.view.origin import Origin
from gazelens.features.report.view.passages import Passage, analysis_passage

_INTERVALS = (
    "Intervals over texts are 95% Student's t intervals, with jackknife standard errors, Bell and "
    "McCaffrey's (2002) degrees of freedom and a Cornish-Fisher allowance for skewness. A p-value "
    "is the level at which that interval reaches 0, and neither is given for fewer than five texts."
)
_WRITERS = "Where several people wrote on each text, intervals allow for both texts and writers."
_CONTRAST = (
    "Differences were tested by readers (F1) and by items (F2) with paired or Welch's t-tests, and "
    "by min F' (Clark 1973), with Holm's correction over all pairs of levels."
)
_FIRST_RELEASE = "Intervals are the 95% bootstrap intervals that Gazelens 0.1.0 stored."
_INTERVALS_BY_VIEW = {
    "sdpc": "The band holds 95% of the curves of 1,000 random orders at all cutoffs at once.",
    "micro": _WRITERS,
    "rouge": _WRITERS,
}


def inference_passages(origin: Origin) -> Iterator[Passage]:
    """The passages on the intervals and tests in a view's pinned table.

    A job has none: its tables may be an earlier version's, so its page describes them.
    """
    if origin.state is None:
        return
    page, facts = origin.state.page, origin.facts
    if page == "contrast":
        if facts["factor"]:
            yield analysis_passage(_CONTRAST, about="inference")
        return
    filled_columns = {
        name for row in origin.first_rows for name, value in row.items() if value is not None
    }
    if page in ("ablation", "rouge") and facts["outdated"]:
        yield analysis_passage(_FIRST_RELEASE, about="inference")
    elif any(name in ("low", "p") or name.endswith("_low") for name in filled_columns):
        yield analysis_passage(_INTERVALS, about="inference")
        if page in _INTERVALS_BY_VIEW:
            yield analysis_passage(_INTERVALS_BY_VIEW[page])
    if page == "overview" and facts["picked_from"] > 1:
        runs = facts["picked_from"]
        yield analysis_passage(
            f"The intervals of the finding hold for all {runs} runs at once (Bonferroni)."
        )
    if origin.table == "groups":
        yield analysis_passage(
            "Agreement within and between groups was compared by permuting readers."
        )
    if any(name.endswith("p_holm") for name in filled_columns):
        yield analysis_passage("Corrected p-values are by Holm's (1979) method.")
