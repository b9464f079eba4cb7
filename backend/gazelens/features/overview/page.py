"""The overview's dot plots: runs, baselines and the ceiling on one axis."""

from gazelens.features.overview.view import OverviewView, ReferenceScoreRow
from gazelens.saliency.choices import MetricChoices
from gazelens.saliency.maps import Maps
from gazelens.store.packing import plain
from gazelens.tables import TemplateValues, as_float
from gazelens.ui.figures import Figure, dot_plot
from gazelens.ui.likeness import likeness_title, on_one_scale
from gazelens.ui.run_options import PLOTTED_RUNS


def overview_page(maps: Maps, choices: MetricChoices, view: OverviewView) -> TemplateValues:
    """A dot plot for the chosen metric. Before that of a plain correlation comes that of the
    partial correlation, if any run has one."""
    table: list[ReferenceScoreRow] = plain(view.tables["scores"])
    metrics = ["partial", "spearman"] if choices.metric == "spearman" else [choices.metric]
    figures: dict[str, Figure | None] = {}
    caption_note = ""
    for metric in metrics:
        rows = [row for row in table if row["metric"] == metric]
        runs = [row for row in rows if row["kind"] == "run" and row["mean"] is not None]
        if metric != choices.metric and not runs:
            continue
        if len(runs) > PLOTTED_RUNS:
            caption_note = f" Of {len(runs)} runs, the {PLOTTED_RUNS} closest."
            yardsticks = [row for row in rows if row["kind"] != "run"]
            rows = _closest_runs(runs, view.facts["lead"]) + yardsticks
        points = on_one_scale(rows, metric, view.facts)
        figures[metric] = dot_plot(points, likeness_title(metric, view.facts), title_width=36)
    return {"figures": figures, "caption_note": caption_note}


def _closest_runs(runs: list[ReferenceScoreRow], lead: str | None) -> list[ReferenceScoreRow]:
    """As many as fit a plot, the closest first, and the finding's run if it is not among them."""
    ranked = sorted(runs, key=lambda row: -row["direction"] * as_float(row["mean"]))
    return ranked[:PLOTTED_RUNS] + [row for row in ranked[PLOTTED_RUNS:] if row["source"] == lead]
