"""For figures of likeness: which way a metric is closer, and how an axis says so."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, cast

from gazelens.saliency.metrics.likeness import METRICS
from gazelens.tables import AnyRow

ScoreRow = TypeVar("ScoreRow", bound=AnyRow)


def is_higher_closer(metric: str, facts: Mapping[str, Any]) -> bool:
    """Whether a higher score means that a map is more like the reference in a view's `facts`.

    Against skipping, a lower correlation is closer.
    """
    return METRICS[metric].higher_is_closer and facts.get("reference_direction", 1) > 0


def on_one_scale(
    scores: Sequence[ScoreRow],
    metric: str,
    facts: Mapping[str, Any],
    columns: tuple[str, str, str] = ("mean", "low", "high"),
) -> list[ScoreRow]:
    """Negate the rows whose `direction` is the other way round, as one reader's skipping is.

    `columns` name the score and its two bounds.
    """
    usual_direction = 1 if is_higher_closer(metric, facts) else -1
    mean, low, high = columns

    def negated(row: ScoreRow) -> ScoreRow:
        swapped = {mean: row[mean], low: row[high], high: row[low]}
        changes = {name: -value if value else value for name, value in swapped.items()}
        return cast(ScoreRow, {**row, **changes, "title": f"{row['title']}, sign reversed"})

    return [row if row["direction"] == usual_direction else negated(row) for row in scores]


def likeness_title(metric: str, facts: Mapping[str, Any], of: str = "Mean") -> str:
    """An axis title that names the metric, the reference and which way is closer."""
    closer = "higher" if is_higher_closer(metric, facts) else "lower"
    held_fixed = f", {facts['held_fixed']}" if metric == "partial" else ""
    title = METRICS[metric].title
    return f"{of} {title} with {facts['reference']}{held_fixed}; {closer} is closer"
