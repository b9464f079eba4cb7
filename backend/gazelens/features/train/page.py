"""A training's learning curves, and the training data that launch forms offer."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from gazelens.features.train.params.data import catalogue_data, default_data
from gazelens.features.train.view import PLAN, TrainingTables, training_tables
from gazelens.jobs.forms import LaunchForm, Offer, corpora_where
from gazelens.jobs.progress import JobState
from gazelens.saliency.maps import Maps
from gazelens.tables import AnyRow, TemplateValues
from gazelens.ui.figures import Figure, SourceRow, axes, lines


class _LinePoint(SourceRow):
    epoch: float
    value: float


def training_page(state: JobState[TrainingTables]) -> TemplateValues:
    """The tables and the learning curves so far; nothing until the job has stored its plan."""
    if not state.tables and PLAN not in state.checkpoints:
        return {}
    tables = state.tables or training_tables(state.checkpoints)
    summary, curve = tables["summary"][0], tables["curve"]
    last_epoch = max((row["epoch"] for row in curve), default=0)
    baseline: list[_LinePoint] = [
        {
            "source": "",
            "kind": "baseline",
            "title": "Baseline",
            "epoch": epoch,
            "value": summary["dev_baseline"],
        }
        for epoch in (0, last_epoch)
    ]
    return {
        "tables": tables,
        "loss": _curve_figure(curve, "loss", "Training loss"),
        "score": _curve_figure(curve, "dev_score", f"Development {summary['metric']}", baseline),
    }


def _curve_figure(
    curve: Sequence[AnyRow], column: str, title: str, baseline: Sequence[_LinePoint] = ()
) -> Figure | None:
    """A line of `column` for each seed, or None if no row has a value."""
    points: list[_LinePoint] = [
        {
            "source": str(row["seed"]),
            "kind": "run",
            "title": f"Seed {row['seed']}",
            "epoch": row["epoch"],
            "value": row[column],
        }
        for row in curve
        if row[column] is not None
    ]
    if not points:
        return None
    return {
        "data": lines([*points, *baseline], "epoch", "value"),
        "layout": {"height": 300, **axes("Epoch", title)},
    }


def training_data(session: Session) -> Offer:
    """The corpora with labels or questions, and the catalogue's data for training."""
    to_fetch = {name: f"{name} (will be fetched)" for name in catalogue_data(session)}
    return to_fetch | corpora_where(session, lambda corpus: corpus.labels or corpus.has_questions)


def _other_training_data(maps: Maps) -> Offer:
    offered = training_data(maps.session)
    return {name: title for name, title in offered.items() if name != maps.corpus.name}


def offer_training_data(form: LaunchForm) -> None:
    """Fills a form's field of corpora to learn from. The form's own corpus is not among them."""
    form.offer("training-data", _other_training_data)


def train_form(form: LaunchForm) -> None:
    """Ticks the corpus's usual training data."""
    offer_training_data(form)
    form.start["data"] = form.start.get("data") or default_data(form.session, form.maps.corpus.name)
