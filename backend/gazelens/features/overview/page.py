"""Its figures, and all else that its templates need."""

from gazelens.saliency.choices import MetricChoices
from gazelens.saliency.maps import Maps
from gazelens.saliency.views import View
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.ui import figures
from gazelens.ui.likeness import likeness_title, on_one_scale
from gazelens.ui.run_options import PLOTTED_RUNS


def overview_page(maps: Maps, choices: MetricChoices, view: View) -> Json:
    """What is left beyond length and frequency comes before a plain correlation."""
    table, facts = plain(view.tables["scores"]), view.facts
    plots, note = {}, ""
    for metric in ["partial", "spearman"] if choices.metric == "spearman" else [choices.metric]:
        rows = [row for row in table if row["metric"] == metric]
        runs = [row for row in rows if row["kind"] == "run" and row["mean"] is not None]
        if metric != choices.metric and not runs:
            continue
        if len(runs) > PLOTTED_RUNS:
            note = f" Of {len(runs)} runs, the {PLOTTED_RUNS} closest."
            runs.sort(key=lambda row: -row["direction"] * row["mean"])
            named = [row for row in runs[PLOTTED_RUNS:] if row["source"] == facts["lead"]]
            rows = [*runs[:PLOTTED_RUNS], *named, *(row for row in rows if row["kind"] != "run")]
        points = on_one_scale(rows, metric, facts)
        plots[metric] = figures.dot_plot(points, likeness_title(metric, facts), title_width=36)
    return {"figures": plots, "plotted": note}
