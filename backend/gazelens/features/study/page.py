"""A study's launch form, and the figures of its result."""

from collections.abc import Sequence

from typing_extensions import TypedDict

from gazelens.features.parts_of_speech.page import pos_figure
from gazelens.features.study.params import ENCODERS
from gazelens.features.study.view.analyses import MeanCurveRow
from gazelens.features.study.view.tables import StudyTables
from gazelens.features.train.page import training_data
from gazelens.features.train.params.data import default_data
from gazelens.jobs.forms import LaunchForm, corpora_where
from gazelens.jobs.progress import JobState
from gazelens.tables import TemplateValues
from gazelens.training.recipes import ARCHITECTURE_TITLES
from gazelens.ui.figures import SYMBOLS, Figure, Layout, axes, line, sensitivity_figure

_ACCURACY_MARGIN = 0.04  # above and below the curves


class _CorpusFigures(TypedDict):
    pos: Figure | None
    sensitivity: Figure | None
    sdpc: dict[str, Figure]  # by the method's title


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


def study_page(state: JobState[StudyTables]) -> TemplateValues:
    """The figures of each corpus, by its name. Nothing until the study is done."""
    if not (tables := state.tables):
        return {}
    figures = {row["corpus"]: _corpus_figures(tables, row["corpus"]) for row in tables["corpora"]}
    return {"figures": figures, "ARCHITECTURE_TITLES": ARCHITECTURE_TITLES}


def _corpus_figures(tables: StudyTables, corpus: str) -> _CorpusFigures:
    tags = [row for row in tables.get("pos", []) if row["corpus"] == corpus]
    sensitivity = [row for row in tables.get("sensitivity", []) if row["corpus"] == corpus]
    curves = [row for row in tables.get("sdpc", []) if row["corpus"] == corpus]
    return {
        "pos": pos_figure(tags, "share") if tags else None,
        "sensitivity": sensitivity_figure(sensitivity),
        "sdpc": _sdpc_by_method(curves),
    }


def _sdpc_by_method(rows: Sequence[MeanCurveRow]) -> dict[str, Figure]:
    """On one scale and with one style for each model, so that the methods can be compared."""
    if not rows:
        return {}
    x_title = "Share of items, most like people first"
    layout: Layout = {"height": 300, **axes(x_title, "Accuracy", ".0%")}
    accuracies = [row["accuracy"] for row in rows]
    lowest, highest = min(accuracies), max(accuracies)
    layout["yaxis"]["range"] = [lowest - _ACCURACY_MARGIN, highest + _ACCURACY_MARGIN]
    curves: dict[tuple[str, str], list[MeanCurveRow]] = {}
    for row in rows:
        points = curves.setdefault((row["method_title"], row["model"]), [])
        points.append({**row, "title": row["model"]})
    models = list(dict.fromkeys(model for _, model in curves))
    figures: dict[str, Figure] = {}
    for (method, model), points in curves.items():
        style = models.index(model) % len(SYMBOLS)
        figure = figures.setdefault(method, {"data": [], "layout": layout})
        figure["data"].append(line(points, "cutoff", "accuracy", "--model", style))
    return figures
