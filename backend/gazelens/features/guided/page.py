"""The figures of guided attention: learning curves, and at the end what each guidance gained."""

from collections.abc import Sequence

from gazelens.features.guided.compute.comparison import DifferenceRow, MeanRow
from gazelens.features.guided.compute.presets import GUIDANCE_TITLES, GUIDED_QUERIES
from gazelens.features.guided.view import MODEL_TITLES, SOURCE_TITLES, GuidedTables, progress_tables
from gazelens.features.train.view import PLAN
from gazelens.jobs.progress import JobState
from gazelens.tables import TemplateValues
from gazelens.ui.figures import Estimate, Figure, dot_plot, training_curves

# Each line's colour and dash. A model that gaze guided has the colour of people.
_STYLES = {"none": ("--model", 0), "frequency": ("--baseline", 1), "gaze": ("--people", 2)}


def guided_page(state: JobState[GuidedTables]) -> TemplateValues:
    """The tables and figures so far; nothing until the job has stored its plan."""
    final = state.tables
    if not final and PLAN not in state.checkpoints:
        return {}
    tables = final or progress_tables(state.checkpoints)
    curve = [
        {**row, "title": SOURCE_TITLES[row["guidance"]], "style": _STYLES[row["guidance"]]}
        for row in tables["curve"]
    ]
    return {
        "tables": tables,
        "TITLES": SOURCE_TITLES,
        "MODELS": MODEL_TITLES,
        "query": GUIDED_QUERIES[tables["summary"][0]["architecture"]],
        "gains": _gains_figure(final["differences"]) if final else None,
        "likeness": _likeness_figure(final["scores"]) if final else None,
        "loss": training_curves(curve, "loss", "Training loss of the task"),
        "score": training_curves(curve, "dev_score", "Development accuracy"),
    }


def _point(row: MeanRow, title: str, kind: str) -> Estimate:
    return {
        "title": title,
        "kind": kind,
        "mean": row["mean"],
        "low": row["low"],
        "high": row["high"],
    }


def _gains_figure(differences: Sequence[DifferenceRow]) -> Figure | None:
    points = []
    for row in differences:
        if row["measure"] == "accuracy" and row["against"] in GUIDANCE_TITLES:
            against = "no guidance" if row["against"] == "none" else row["against"]
            points.append(_point(row, f"{row['source'].title()} − {against}", "run"))
    return dot_plot(points, "Difference in test accuracy")


def _likeness_figure(scores: Sequence[MeanRow]) -> Figure | None:
    points = []
    for row in scores:
        if row["measure"] == "spearman":
            kind = "run" if row["source"] in MODEL_TITLES else "baseline"
            points.append(_point(row, SOURCE_TITLES[row["source"]], kind))
    return dot_plot(points, "Spearman correlation with held-out gaze")
