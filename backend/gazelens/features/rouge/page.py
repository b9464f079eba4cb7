"""The ROUGE curves' figures, one case's ablated source, and the defaults of the launch forms."""

from collections.abc import Sequence
from itertools import zip_longest

from gazelens.attribution.models.defaults import SUMMARY_MODEL
from gazelens.features.rouge.params import MacroAblation, MicroAblation, RougeChoices
from gazelens.features.rouge.view import RougeView, chosen_point
from gazelens.features.rouge.view.tables import CurveRow, OutputRow
from gazelens.features.writing.page import words_with_gaps
from gazelens.jobs.forms import LaunchForm, can_write
from gazelens.saliency.maps import Maps
from gazelens.saliency.writings import step_titles, writing_runs
from gazelens.tables import TemplateValues
from gazelens.text.rouge import ROUGE_TITLES
from gazelens.text.units import UNIT_TITLES
from gazelens.ui.figures import Figure, Layout, axes, error_bars, line, plot_text, series_of

_MEASURE_TITLES = ROUGE_TITLES | {"log_probability": "Log-probability per token"}


def rouge_page(maps: Maps, choices: RougeChoices, view: RougeView) -> TemplateValues:
    """A figure for each measure, and the chosen case at the chosen point beside its unablated text.

    `ablated` has each word of its source with how often it was removed, or is None if the item has
    been deleted.
    """
    unit = view.facts["unit"]
    curves = [row for row in view.tables["curves"] if row["unit"] == unit]
    point, output = chosen_point(view, choices)
    measures = {measure: title for measure, title in _MEASURE_TITLES.items() if measure in point}
    cases = [row for row in view.tables["cases"] if not row["left_out_because"]]
    ablated = None
    if items := maps.only([output["item_id"]]).items:
        text = items[0].text
        words_read = len(text) - cases[output["case"]]["unread_words"]
        # A word that the model never read gets None.
        ablated = list(zip_longest(words_with_gaps(text), _removed_shares(output, words_read)))
    return {
        "UNIT_TITLES": UNIT_TITLES,
        "MEASURES_SHOWN": measures,
        "curves": curves,
        "figures": {
            measure: _curves_figure(curves, measure, title, f"{UNIT_TITLES[unit]}s")
            for measure, title in measures.items()
        },
        "point": point,
        "output": output,
        "unablated": next(row for row in view.tables["outputs"] if row["case"] == output["case"]),
        "cases": cases,
        "ablated": ablated,
    }


def _curves_figure(curves: Sequence[CurveRow], measure: str, title: str, units: str) -> Figure:
    """A click on a point follows the link in the page's table that shows it in full."""
    series = list(series_of(curves))
    ks = sorted({row["k"] for row in curves})
    traces = []
    for position, (rows, colour, number) in enumerate(series):
        # The curves are shifted a little, or their intervals would hide each other.
        shift = 0.008 * ks[-1] * (position - (len(series) - 1) / 2)
        trace = line(rows, "k", measure, colour, number)
        trace["name"] = plot_text(rows[0]["title"], 52)
        trace["x"] = [row["k"] + shift for row in rows]
        trace["error_y"] = error_bars(rows, measure, f"{measure}_low", f"{measure}_high", colour)
        trace["customdata"] = [f"point-{position}-{row['k']}" for row in rows]
        trace["hovertemplate"] = "%{y:.3f}"
        traces.append(trace)
    layout: Layout = {
        "height": 400 + 24 * len(series),
        **axes(f"Number of {units} removed (k)", title),
        "hovermode": "closest",
    }
    layout["xaxis"]["tickvals"] = ks
    return {"data": traces, "layout": layout}


def _removed_shares(output: OutputRow, words: int) -> list[float | None]:
    """For each of the source's first `words`, the share of the steps at which it was removed."""
    shares: list[float | None]
    if "hidden_for_steps" in output:
        shares = [int(steps) / output["steps"] for steps in output["hidden_for_steps"].split()]
    else:
        shares = [0.0] * words
        for word_range in output.get("removed_words", "").split():
            ends = word_range.split("-")
            for word in range(int(ends[0]), min(words, int(ends[-1]) + 1)):
                shares[word] = 1.0
    padding = [None] * (words - len(shares))
    return [*shares[:words], *padding]


def macro_form(form: LaunchForm) -> None:
    """Offers models that write, and ticks the sources that the job would take by itself."""
    form.offer_models(writing_runs(form.maps), SUMMARY_MODEL, serves=can_write)
    model = form.start["model"]
    form.default_sources(MacroAblation.default_sources(form.maps, model, form.random_weights))


def micro_form(form: LaunchForm) -> None:
    """As `macro_form`, with the sources that have a map for each written word."""
    form.offer_models(writing_runs(form.maps), SUMMARY_MODEL, serves=can_write)
    form.sources = {"Steps": step_titles(form.maps)}
    model = form.start["model"]
    form.default_sources(MicroAblation.default_sources(form.maps, model, form.random_weights))
