"""Its figures, and all else that its templates need."""

from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps
from gazelens.saliency.views import View
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.ui.figures import difference_figure
from gazelens.ui.run_options import PLOTTED_RUNS


def span_page(maps: Maps, choices: Choices, view: View) -> Json:
    title = "Share per word, inside minus outside"
    rows = plain(view.tables["spans"]) if view.facts["has_spans"] else []
    if crowded := len(maps.runs) > PLOTTED_RUNS:
        subject = choices.subject(maps.without_items)
        models = {f"run:{run.id}": run.row.model for run in maps.runs}
        chosen = None, models.get(f"run:{subject and subject.source.name}")
        rows = [row for row in rows if models.get(row["source"].split(",")[0]) in chosen]
    return {
        "figure": difference_figure(rows, title),
        "plotted": " Of the runs, only those of the chosen run's model." * crowded,
    }
