"""How a pin's intervals and p-values were made; see docs/reference/statistics.md."""

from collections.abc import Iterator

from gazelens.features.report.view.origin import Origin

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
_BY_VIEW = {
    "sdpc": "The band holds 95% of the curves of 1,000 random orders at all cutoffs at once.",
    "micro": _WRITERS,
    "rouge": _WRITERS,
}


def inference(origin: Origin) -> Iterator[tuple[str, str]]:
    """As `analysis`. A job's tables may be an earlier version's, so its page speaks for them."""
    if origin.state is None:
        return
    page = origin.state.page
    filled = {name for row in origin.shown for name, value in row.items() if value is not None}
    if page == "contrast":
        if origin.facts["factor"]:
            yield "inference", _CONTRAST
        return
    if page in ("ablation", "rouge") and origin.facts["outdated"]:
        yield "inference", "Intervals are the 95% bootstrap intervals that Gazelens 0.1.0 stored."
    elif any(name in ("low", "p") or name.endswith("_low") for name in filled):
        yield "inference", _INTERVALS
        if page in _BY_VIEW:
            yield "", _BY_VIEW[page]
    if page == "overview" and origin.facts["picked_from"] > 1:
        runs = origin.facts["picked_from"]
        yield "", f"The intervals of the finding hold for all {runs} runs at once (Bonferroni)."
    if origin.table == "groups":
        yield "", "Agreement within and between groups was compared by permuting readers."
    if any(name.endswith("p_holm") for name in filled):
        yield "", "Corrected p-values are by Holm's (1979) method."
