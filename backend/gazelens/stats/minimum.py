"""When data is too thin for an interval or a test, and how a page says so."""

MIN_UNITS = 5


def why_untested(units: int, plural: str = "texts") -> str:
    """The reason for a missing interval or p-value, given the number of independent units."""
    if units < MIN_UNITS:
        return f"too few {plural} for an interval or a test (at least {MIN_UNITS} are needed)"
    return f"no variation among the {plural}, so no interval or test"
