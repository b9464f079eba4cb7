"""The predictors that the form offers, and the figures of the result page."""

from collections.abc import Sequence

from gazelens.features.language.page.figures import effect_point, estimates_figure
from gazelens.features.language.view.tables import grouped
from gazelens.features.reading_times.view import CoefficientRow, EffectRow, ReadingTimeTables
from gazelens.jobs.forms import LaunchForm, Offer
from gazelens.jobs.progress import JobState
from gazelens.saliency.maps import Maps
from gazelens.saliency.sources import baseline
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.items import item_keys
from gazelens.tables import TemplateValues
from gazelens.text.baselines import BASELINES
from gazelens.ui.figures import Figure

_AXIS_TITLE = "Milliseconds per standard deviation"


def reading_times_form(form: LaunchForm) -> None:
    """Offers the runs and baselines that may predict reading times."""
    form.offer("predictors", _predictors)


def _predictors(maps: Maps) -> Offer:
    baselines = [baseline(name) for name in BASELINES if name in ("position", "random")]
    return {str(source): maps.get(source).title for source in [*maps.run_sources(), *baselines]}


def reading_times_page(state: JobState[ReadingTimeTables]) -> TemplateValues:
    """A figure for each full model and for each predictor; nothing until the job is done."""
    tables = state.tables
    if not tables:
        return {}
    corpus = corpus_row(state.session, state.job.parameters["corpus"])
    models = grouped(tables.get("coefficients", []), "model")
    return {
        "example_item": next(iter(item_keys(state.session, corpus.id)), None),
        "coefficients": {title: _coefficients_figure(rows) for title, rows in models.items()},
        "effects": [
            {
                "title": title,
                "rows": [{**row, "title": _model_title(row)} for row in rows],
                "figure": _effects_figure(rows),
            }
            for title, rows in grouped(tables["effects"], "predictor").items()
        ],
    }


def _coefficients_figure(rows: Sequence[CoefficientRow]) -> Figure | None:
    points = [effect_point(row, "effect", row["term"].capitalize()) for row in rows]
    return estimates_figure(points, _AXIS_TITLE)


def _effects_figure(rows: Sequence[EffectRow]) -> Figure | None:
    points = [effect_point(row, "effect", _model_title(row), _kind_of(row)) for row in rows]
    return estimates_figure(points, _AXIS_TITLE)


def _model_title(row: EffectRow) -> str:
    if row["shuffled_with_seed"] is not None:
        return f"Shuffled, seed {row['shuffled_with_seed']}"
    return "Alone" if row["beyond"] == "nothing" else f"Beyond {row['beyond']}"


def _kind_of(row: EffectRow) -> str:
    """The kind of source whose colour the row's point gets."""
    if row["shuffled_with_seed"] is not None:
        return "baseline"
    return "run" if row["is_model"] else "gaze"
