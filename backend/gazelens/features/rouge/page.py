"""Its figures, and all else that its templates need."""

from collections.abc import Sequence
from itertools import zip_longest

from gazelens.attribution.models.defaults import SUMMARY_MODEL
from gazelens.features.rouge.params import MacroAblation, MicroAblation, RougeChoices
from gazelens.features.rouge.view import chosen_point
from gazelens.features.writing.page import SHARED, spaced
from gazelens.jobs.forms import LaunchForm
from gazelens.saliency.maps import Maps
from gazelens.saliency.views import View
from gazelens.saliency.writings import step_titles, writing_runs
from gazelens.tables import Json
from gazelens.text.rouge import ROUGE_TITLES
from gazelens.text.units import UNIT_TITLES
from gazelens.ui.figures import axes, error_bars, line, plot_text, series_of


def rouge_figure(curves: Sequence[Json], measure: str, title: str, units: str) -> Json:
    """A point names the link in the table that shows it in full."""
    groups, reach = list(series_of(curves)), max(row["k"] for row in curves)
    data = []
    for place, (rows, colour, number) in enumerate(groups):
        trace = line(rows, "k", measure, colour, number)
        # A little apart, or the intervals would hide each other.
        shift = 0.008 * reach * (place - (len(groups) - 1) / 2)
        trace |= {
            "name": plot_text(rows[0]["title"], 52),
            "x": [row["k"] + shift for row in rows],
            "error_y": error_bars(rows, measure, f"{measure}_low", f"{measure}_high", colour),
            "customdata": [f"point-{place}-{row['k']}" for row in rows],
            "hovertemplate": "%{y:.3f}",
        }
        data.append(trace)
    layout = {"height": 400 + 24 * len(groups), **axes(f"Number of {units} removed (k)", title)}
    layout["xaxis"]["tickvals"] = sorted({row["k"] for row in curves})
    return {"data": data, "layout": {**layout, "hovermode": "closest"}}


def _removed(output: Json, words: int) -> list[float | None]:
    """For each word, at what share of the steps it was gone. None if the model never read it."""
    if "hidden_for_steps" in output:
        shares: list[float | None] = [
            int(n) / output["steps"] for n in output["hidden_for_steps"].split()
        ]
    else:
        shares = [0.0] * words
        for ends in (each.split("-") for each in output.get("removed_words", "").split()):
            for word in range(int(ends[0]), min(words, int(ends[-1]) + 1)):
                shares[word] = 1.0
    return shares[:words] + [None] * (words - len(shares))


def rouge_page(maps: Maps, choices: RougeChoices, view: View) -> Json:
    unit = view.facts["unit"]
    curves = [row for row in view.tables["curves"] if row["unit"] == unit]
    point, output = chosen_point(view, choices)
    cases = [row for row in view.tables["cases"] if not row["left_out_because"]]
    case = cases[output["case"]]
    item = next(iter(maps.only([output["item_id"]]).items), None)
    removed = _removed(output, len(item.text) - case["unread_words"]) if item else []
    titles = ROUGE_TITLES | {"log_probability": "Log-probability per token"}
    return {
        **SHARED,
        "MEASURES_SHOWN": {name: title for name, title in titles.items() if name in point},
        "curves": curves,
        "figures": {
            name: rouge_figure(curves, name, title, f"{UNIT_TITLES[unit]}s")
            for name, title in titles.items()
            if name in point
        },
        "point": point,
        "output": output,
        "unablated": next(r for r in view.tables["outputs"] if r["case"] == output["case"]),
        "cases": cases,
        "ablated": item and list(zip_longest(spaced(item.text), removed)),
    }


def macro_form(form: LaunchForm) -> None:
    """Offers models that write, and ticks the sources that the job would take by itself."""
    form.offer_models(writing_runs(form.maps), SUMMARY_MODEL)
    model = form.start["model"]
    form.default_sources(MacroAblation.usual_sources(form.maps, model, form.random_weights))


def micro_form(form: LaunchForm) -> None:
    """As `macro_form`, with the sources that have a map for each written word."""
    form.offer_models(writing_runs(form.maps), SUMMARY_MODEL)
    form.sources = {"Steps": step_titles(form.maps)}
    model = form.start["model"]
    form.default_sources(MicroAblation.usual_sources(form.maps, model, form.random_weights))
