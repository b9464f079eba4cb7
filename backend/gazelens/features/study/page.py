"""The figures on the pages of trainings and studies."""

from collections.abc import Sequence

from gazelens.features.parts_of_speech.page import pos_figure
from gazelens.features.study.params import ENCODERS
from gazelens.features.train.page import training_data
from gazelens.features.train.params.data import default_data
from gazelens.jobs.forms import LaunchForm, corpora_where
from gazelens.jobs.progress import JobState
from gazelens.tables import Json
from gazelens.training.recipes import ARCHITECTURE_TITLES
from gazelens.ui.figures import SYMBOLS, axes, line, sensitivity_figure


def study_page(progress: JobState) -> Json:
    if not (tables := progress.tables):
        return {}

    def own(table: str, corpus: str) -> list[Json]:
        return [row for row in tables.get(table, []) if row["corpus"] == corpus]

    figures = {
        name: {
            "pos": pos_figure(rows, "share") if (rows := own("pos", name)) else None,
            "sensitivity": sensitivity_figure(own("sensitivity", name)),
            "sdpc": _sdpc_by_method(own("sdpc", name)),
        }
        for name in (row["corpus"] for row in tables["corpora"])
    }
    return {"figures": figures, "ARCHITECTURE_TITLES": ARCHITECTURE_TITLES}


def _sdpc_by_method(rows: Sequence[Json]) -> dict[str, Json]:
    """On one scale and with one style for each model, so that the methods can be compared."""
    layout = {"height": 300, **axes("Share of items, most like people first", "Accuracy", ".0%")}
    values = [row["accuracy"] for row in rows] or [0]
    layout["yaxis"]["range"] = [min(values) - 0.04, max(values) + 0.04]
    curves: dict[tuple[str, str], list[Json]] = {}
    for row in rows:
        own = curves.setdefault((row["method_title"], row["model"]), [])
        own.append(row | {"title": row["model"]})
    models = list(dict.fromkeys(model for _, model in curves))
    figures: dict[str, Json] = {}
    for (method, model), own in curves.items():
        style = models.index(model) % len(SYMBOLS)
        figure = figures.setdefault(method, {"data": [], "layout": layout})
        figure["data"].append(line(own, "cutoff", "accuracy", "--model", style))
    return figures


def study_form(form: LaunchForm) -> None:
    """Offers the corpora with gaze, and ticks those that have training data by default."""
    corpora = corpora_where(form.session, lambda corpus: corpus.measures)
    form.corpora = list(corpora)
    form.start = {
        "corpus": [name for name in corpora if default_data(form.session, name)],
        "architecture": [] if form.given.get("model") else ENCODERS,
        **form.given,
    }
    form.offers = {"corpora": corpora, "training-data": training_data(form.session)}
