"""The page of a training with attention that gaze guides."""

from gazelens.features.guided.compute.presets import GUIDANCE_TITLES, GUIDED_QUERIES
from gazelens.features.guided.view import MODEL_TITLES, PLAN, SOURCE_TITLES, progress_tables
from gazelens.jobs.progress import JobState
from gazelens.tables import Json
from gazelens.ui.figures import dot_plot, training_curves

# Colour and style. A model that gaze guided has the colour of people.
_STYLES = {"none": ("--model", 0), "frequency": ("--baseline", 1), "gaze": ("--people", 2)}


def guided_page(progress: JobState) -> Json:
    if not progress.tables and PLAN not in progress.checkpoints:
        return {}
    tables = progress.tables or progress_tables(progress.checkpoints)
    gains = [
        row | {"kind": "run", "title": f"{row['source'].title()} − {against.lower()}"}
        for row in tables.get("differences", ())
        if row["measure"] == "accuracy" and row["against"] in GUIDANCE_TITLES
        for against in ["No guidance" if row["against"] == "none" else row["against"]]
    ]
    alike = [
        row | {"kind": "run" if row["source"] in MODEL_TITLES else "baseline"}
        for row in tables.get("scores", ())
        if row["measure"] == "spearman"
    ]
    titled = [row | {"title": SOURCE_TITLES[row["source"]]} for row in alike]
    curve = [
        row | {"title": SOURCE_TITLES[row["guidance"]], "style": _STYLES[row["guidance"]]}
        for row in tables["curve"]
    ]
    return {
        "tables": tables,
        "TITLES": SOURCE_TITLES,
        "MODELS": MODEL_TITLES,
        "query": GUIDED_QUERIES[tables["summary"][0]["architecture"]],
        "gains": dot_plot(gains, "Difference in test accuracy"),
        "likeness": dot_plot(titled, "Spearman correlation with held-out gaze"),
        "loss": training_curves(curve, "loss", "Training loss of the task"),
        "score": training_curves(curve, "dev_score", "Development accuracy"),
    }
