"""Its figures, and all else that its templates need."""

from sqlalchemy.orm import Session

from gazelens.features.train.params.data import catalogue_data, default_data
from gazelens.features.train.view import PLAN, training_tables
from gazelens.jobs.forms import LaunchForm, Offer, corpora_where
from gazelens.jobs.progress import JobState
from gazelens.saliency.maps import Maps
from gazelens.tables import Json
from gazelens.ui.figures import axes, lines


def training_data(session: Session) -> Offer:
    fetched = {name: f"{name} (will be fetched)" for name in catalogue_data(session)}
    return fetched | corpora_where(session, lambda corpus: corpus.labels or corpus.has_questions)


def training_page(progress: JobState) -> Json:
    if not progress.tables and PLAN not in progress.checkpoints:
        return {}
    tables = progress.tables or training_tables(progress.checkpoints)
    summary = tables["summary"][0]

    def curve(value: str, title: str, *more: Json) -> Json | None:
        rows = [
            row | {"source": str(row["seed"]), "kind": "run", "title": f"Seed {row['seed']}"}
            for row in tables["curve"]
            if row[value] is not None
        ]
        layout = {"height": 300, **axes("Epoch", title)}
        return {"data": lines([*rows, *more], "epoch", value), "layout": layout} if rows else None

    guess = {"source": "", "kind": "baseline", "title": "Baseline"}
    guess["dev_score"] = summary["dev_baseline"]
    last = max((row["epoch"] for row in tables["curve"]), default=0)
    level = [guess | {"epoch": epoch} for epoch in (0, last)]
    return {
        "tables": tables,
        "loss": curve("loss", "Training loss"),
        "score": curve("dev_score", f"Development {summary['metric']}", *level),
    }


def _other_training_data(maps: Maps) -> Offer:
    offered = training_data(maps.session)
    return {name: title for name, title in offered.items() if name != maps.corpus.name}


def offer_training_data(form: LaunchForm) -> None:
    """For any form with a field of corpora to learn from."""
    form.offer("training-data", _other_training_data)


def train_form(form: LaunchForm) -> None:
    """Ticks the corpus's usual training data."""
    offer_training_data(form)
    form.start["data"] = form.start.get("data") or default_data(form.session, form.maps.corpus.name)
