"""The job pages. Training with attention that gaze guides."""

from collections.abc import Sequence

from gazelens.learning.guided.presets import GUIDANCE_TITLES, GUIDED_QUERIES
from gazelens.store.schema import Json
from gazelens.views.guided import MODEL_TITLES, PLAN, SOURCE_TITLES, progress_tables
from gazelens.web.figures import axes, dot_plot, line
from gazelens.web.results.progress import Progress, Show

# Colour and style. A model that gaze guided has the colour of people.
_STYLES = {"none": ("--model", 0), "frequency": ("--baseline", 1), "gaze": ("--people", 2)}


def _curves(curve: Sequence[Json], value: str, title: str) -> Json | None:
    """A line for each model, and an entry in the legend for each guidance."""
    runs: dict[tuple[str, int], list[Json]] = {}
    for row in (row for row in curve if row[value] is not None):
        own = runs.setdefault((row["guidance"], row["seed"]), [])
        own.append(row | {"title": SOURCE_TITLES[row["guidance"]]})
    data: list[Json] = []
    for (guidance, _), rows in runs.items():
        trace = line(rows, "epoch", value, *_STYLES[guidance])
        is_first = all(other["legendgroup"] != guidance for other in data)
        trace["line"]["width"], trace["marker"]["size"] = 1.4, 5 if value == "dev_score" else 2
        data.append(trace | {"legendgroup": guidance, "showlegend": is_first})
    return {"data": data, "layout": {"height": 320, **axes("Epoch", title)}} if data else None


def _guided(progress: Progress) -> Json:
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
    return {
        "tables": tables,
        "TITLES": SOURCE_TITLES,
        "MODELS": MODEL_TITLES,
        "query": GUIDED_QUERIES[tables["summary"][0]["architecture"]],
        "gains": dot_plot(gains, "Difference in test accuracy"),
        "likeness": dot_plot(titled, "Spearman correlation with held-out gaze"),
        "loss": _curves(tables["curve"], "loss", "Training loss of the task"),
        "score": _curves(tables["curve"], "dev_score", "Development accuracy"),
    }


SHOWN: dict[str, Show] = {"guided-attention": _guided}
