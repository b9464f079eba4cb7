"""The figure of each source's difference between inside and outside the answer span."""

from collections.abc import Sequence

from gazelens.features.answer_spans.view import CorrectedSpanRow, SpanView
from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps
from gazelens.saliency.sources import Source
from gazelens.store.packing import plain
from gazelens.tables import TemplateValues
from gazelens.ui.figures import difference_figure
from gazelens.ui.run_options import PLOTTED_RUNS


def span_page(maps: Maps, choices: Choices, view: SpanView) -> TemplateValues:
    """The figure, and under `plotted` what its caption must add if it leaves out runs."""
    rows: list[CorrectedSpanRow] = plain(view.tables["spans"]) if view.facts["has_spans"] else []
    plotted = ""
    if len(maps.runs) > PLOTTED_RUNS:
        rows = _without_other_models(maps, choices, rows)
        plotted = " Of the runs, only those of the chosen run's model."
    figure = difference_figure(rows, "Share per word, inside minus outside")
    return {"figure": figure, "plotted": plotted}


def _without_other_models(
    maps: Maps, choices: Choices, rows: Sequence[CorrectedSpanRow]
) -> list[CorrectedSpanRow]:
    """The rows of gaze, of baselines, and of the runs of the chosen run's model."""

    def model_of(source: Source) -> str | None:
        return maps.run(source.name).row.model if source.kind == "run" else None

    subject = choices.subject(maps.without_items)
    chosen_model = model_of(subject.source) if subject else None
    return [row for row in rows if model_of(Source.parse(row["source"])) in (None, chosen_model)]
