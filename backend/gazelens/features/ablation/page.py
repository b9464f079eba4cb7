"""Its figures, and all else that its templates need."""

from collections.abc import Sequence

from gazelens.features.ablation.params import AblationChoices, FaithfulnessChoices, default_sources
from gazelens.jobs.forms import LaunchForm
from gazelens.saliency.maps import Maps
from gazelens.saliency.views import View
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.ui.figures import SYMBOLS, axes, error_bars, lines, plot_text, series_of
from gazelens.ui.likeness import likeness_title, on_one_scale


def ablation_figure(curves: Sequence[Json], value: str) -> Json | None:
    if curves[0][value] is None:
        return None
    data = lines(curves, "removed", value)
    y = "Accuracy" if value == "accuracy" else "Probability of the original answer"
    return {"data": data, "layout": {"height": 460, **axes("Share of words removed", y, ".0%")}}


_FAITHFULNESS = {
    "comprehensiveness": "Comprehensiveness; higher is more faithful",
    "sufficiency": "Sufficiency; lower is more faithful",
}


def faithfulness_figure(rows: Sequence[Json], name: str, likeness: str) -> Json | None:
    placed = [row for row in rows if None not in (row["likeness"], row[name])]
    if not placed:
        return None
    data = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": plot_text(own[0]["title"]),
            "x": [own[0]["likeness"]],
            "y": [own[0][name]],
            "error_x": error_bars(own, "likeness", "likeness_low", "likeness_high", colour),
            "error_y": error_bars(own, name, f"{name}_low", f"{name}_high", colour),
            "marker": {"color": colour, "symbol": SYMBOLS[number], "size": 12},
        }
        for own, colour, number in series_of(placed)
    ]
    layout = {
        "height": 400 + 20 * len(data),
        "xaxis": {"title": {"text": plot_text(likeness, 36)}, "hoverformat": ".3f"},
        "yaxis": {"title": {"text": _FAITHFULNESS[name]}, "hoverformat": ".3f"},
    }
    return {"data": data, "layout": layout}


def ablation_page(maps: Maps, choices: AblationChoices, view: View) -> Json:
    curves = view.tables["curves"]
    return {
        "figures": {value: ablation_figure(curves, value) for value in ("probability", "accuracy")}
    }


def faithfulness_page(maps: Maps, choices: FaithfulnessChoices, view: View) -> Json:
    columns = ("likeness", "likeness_low", "likeness_high")
    rows = on_one_scale(plain(view.tables["sources"]), choices.metric, view.facts, columns)
    x = likeness_title(choices.metric, view.facts)
    return {
        "figures": {
            name: faithfulness_figure(rows, name, x)
            for name in ("comprehensiveness", "sufficiency")
        }
    }


def ablation_form(form: LaunchForm) -> None:
    """Ticks the sources that the job would take by itself."""
    form.default_sources(default_sources(form.maps, form.start["model"], form.random_weights))
