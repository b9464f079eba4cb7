"""The figures of the ablation and faithfulness pages, and the defaults of the launch form."""

from collections.abc import Sequence
from typing import Literal

from gazelens.features.ablation.params import (
    AblationChoices,
    FaithfulnessChoices,
    default_sources,
    has_answer,
)
from gazelens.features.ablation.view.curves import AblationView, CurveRow
from gazelens.features.ablation.view.faithfulness import FaithfulnessRow, FaithfulnessView
from gazelens.jobs.forms import LaunchForm
from gazelens.saliency.maps import Maps
from gazelens.store.packing import plain
from gazelens.tables import TemplateValues
from gazelens.ui.figures import (
    SYMBOLS,
    Figure,
    Layout,
    Trace,
    axes,
    error_bars,
    lines,
    plot_text,
    series_of,
)
from gazelens.ui.likeness import likeness_title, on_one_scale

_Curve = Literal["probability", "accuracy"]
_Score = Literal["comprehensiveness", "sufficiency"]
_CURVE_TITLES: dict[_Curve, str] = {
    "probability": "Probability of the original answer",
    "accuracy": "Accuracy",
}
_SCORE_TITLES: dict[_Score, str] = {
    "comprehensiveness": "Comprehensiveness; higher is more faithful",
    "sufficiency": "Sufficiency; lower is more faithful",
}


def ablation_page(maps: Maps, choices: AblationChoices, view: AblationView) -> TemplateValues:
    """The curves of probability and of accuracy. A figure is None if its values are undefined."""
    rows = view.tables["curves"]
    return {"figures": {curve: _curve_figure(rows, curve) for curve in _CURVE_TITLES}}


def _curve_figure(rows: Sequence[CurveRow], curve: _Curve) -> Figure | None:
    if rows[0][curve] is None:
        return None
    layout: Layout = {"height": 460, **axes("Share of words removed", _CURVE_TITLES[curve], ".0%")}
    return {"data": lines(rows, "removed", curve), "layout": layout}


def faithfulness_page(
    maps: Maps, choices: FaithfulnessChoices, view: FaithfulnessView
) -> TemplateValues:
    """Comprehensiveness and sufficiency against likeness, with a point for each source."""
    rows: list[FaithfulnessRow] = plain(view.tables["sources"])
    columns = ("likeness", "likeness_low", "likeness_high")
    rows = on_one_scale(rows, choices.metric, view.facts, columns)
    x_title = likeness_title(choices.metric, view.facts)
    return {"figures": {score: _score_figure(rows, score, x_title) for score in _SCORE_TITLES}}


def _score_figure(rows: Sequence[FaithfulnessRow], score: _Score, x_title: str) -> Figure | None:
    defined = [row for row in rows if None not in (row["likeness"], row[score])]
    if not defined:
        return None
    traces: list[Trace] = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": plot_text(series[0]["title"]),
            "x": [series[0]["likeness"]],
            "y": [series[0][score]],
            "error_x": error_bars(series, "likeness", "likeness_low", "likeness_high", colour),
            "error_y": error_bars(series, score, f"{score}_low", f"{score}_high", colour),
            "marker": {"color": colour, "symbol": SYMBOLS[number], "size": 12},
        }
        for series, colour, number in series_of(defined)
    ]
    layout: Layout = {
        "height": 400 + 20 * len(traces),
        "xaxis": {"title": {"text": plot_text(x_title, 36)}, "hoverformat": ".3f"},
        "yaxis": {"title": {"text": _SCORE_TITLES[score]}, "hoverformat": ".3f"},
    }
    return {"data": traces, "layout": layout}


def ablation_form(form: LaunchForm) -> None:
    """Starts with a model that answers, and ticks the sources that the job would take by itself."""
    runs = [run for run in form.maps.runs if run.has_answers]
    form.offer_models(runs, form.usual_model, serves=has_answer)
    form.default_sources(default_sources(form.maps, form.start["model"], form.random_weights))
