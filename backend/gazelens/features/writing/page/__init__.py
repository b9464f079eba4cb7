"""What the pages about writing show beyond their views' tables: menus, figures and the replay."""

import math
from collections.abc import Sequence

from gazelens.arrays import Floats
from gazelens.features.writing.page.figures import matrix_figure, timeline_figure
from gazelens.features.writing.page.replay import replay_events
from gazelens.features.writing.params import StepsChoices
from gazelens.features.writing.view.macro import MacroScoreRow, MacroView
from gazelens.features.writing.view.micro import MicroScoreRow, MicroView
from gazelens.features.writing.view.steps import (
    StepsView,
    WrittenWordRow,
    author_names,
    chosen_steps,
    written_items,
)
from gazelens.features.writing.view.writers import WritersView
from gazelens.gaze.writing import SEGMENTATION_TITLES
from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps
from gazelens.saliency.metrics.units import MAX_CORRELATION
from gazelens.saliency.writings import BEFORE_TITLES, WritingChoices, writing_runs
from gazelens.store.packing import plain
from gazelens.tables import TemplateValues
from gazelens.text.units import UNIT_TITLES
from gazelens.text.words import Text
from gazelens.ui.figures import Estimate, Figure, dot_plot

# The constants that the templates about writing use.
TEMPLATE_CONSTANTS: TemplateValues = {
    "UNIT_TITLES": UNIT_TITLES,
    "BEFORE_TITLES": BEFORE_TITLES,
    "MAX_CORRELATION": MAX_CORRELATION,
}
_ITEMS_IN_MENU = 300  # around the chosen one
_STATISTIC_TITLES = {
    "duration": "Duration (min)",
    "source_time": "On the source (min)",
    "target_time": "On their own text (min)",
    "source_fixations": "Source fixations per text",
    "target_fixations": "Own-text fixations per text",
    "inserted": "Characters inserted",
    "deleted": "Characters deleted",
    "words": "Final words",
    "characters": "Final characters",
}


def steps_page(maps: Maps, choices: StepsChoices, view: StepsView) -> TemplateValues:
    """The two texts, a figure for each matrix, the timeline, and the data for steps.js."""
    steps = chosen_steps(maps, choices)
    words: list[WrittenWordRow] = plain(view.tables["words"])
    keys = written_items(maps, choices)
    first = max(0, keys.index(steps.item.key) - _ITEMS_IN_MENU // 2)
    events = replay_events(steps.trial, steps.item.text)
    return {
        **TEMPLATE_CONSTANTS,
        "writing_runs": _run_options(maps),
        "steps": steps,
        "item_keys": keys[first : first + _ITEMS_IN_MENU],
        "authors": {written.author: name for written, name in author_names(steps.authors).items()},
        "source_words": words_with_gaps(steps.item.text),
        "written_words": words_with_gaps(steps.text),
        "figures": [matrix_figure(steps, matrix) for matrix in steps.matrices],
        "timeline": timeline_figure(events, words) if events else None,
        "script": {
            "matrices": [_to_three_digits(matrix.values) for matrix in steps.matrices],
            "words": words,
            "events": events,
        },
    }


def macro_page(maps: Maps, choices: WritingChoices, view: MacroView) -> TemplateValues:
    """A dot plot of the scores for each unit."""
    rows: list[MacroScoreRow] = plain(view.tables["scores"])
    figures = {
        unit: _correlation_plot([row for row in rows if row["unit"] == unit])
        for unit in view.facts["units"]
    }
    return {**TEMPLATE_CONSTANTS, "writing_runs": _run_options(maps), "figures": figures}


def micro_page(maps: Maps, choices: WritingChoices, view: MicroView) -> TemplateValues:
    """A dot plot of the scores on single words for each segmentation."""
    rows: list[MicroScoreRow] = plain(view.tables["scores"])
    word_rows = [row for row in rows if row["unit"] == "word"]
    figures = {
        name: _correlation_plot([row for row in word_rows if row["segmentation"] == name])
        for name in SEGMENTATION_TITLES
    }
    return {**TEMPLATE_CONSTANTS, "writing_runs": _run_options(maps, "forced"), "figures": figures}


def writers_page(maps: Maps, choices: Choices, view: WritersView) -> TemplateValues:
    """The headings of the table."""
    return {"STATISTIC_TITLES": _STATISTIC_TITLES}


def words_with_gaps(text: Text) -> list[tuple[str, str]]:
    """Each word, and what stands between it and the next."""
    pairs = zip(text.spans[:-1, 1].tolist(), text.spans[1:, 0].tolist(), strict=True)
    gaps = [*(text.content[start:end] for start, end in pairs), ""]
    return list(zip(text.words, gaps, strict=False))


def _run_options(maps: Maps, decoding: str | None = None) -> dict[str, str]:
    return {f"run:{run.id}": run.title for run in writing_runs(maps, decoding)}


def _correlation_plot(scores: Sequence[Estimate]) -> Figure | None:
    return dot_plot(scores, "Mean Spearman correlation (ρ)")


def _to_three_digits(matrix: Floats) -> list[list[float | None]]:
    """Rounded to three significant digits, which keeps the page small. NaN becomes None."""
    return [
        [None if math.isnan(value) else float(f"{value:.3g}") for value in row]
        for row in matrix.tolist()
    ]
