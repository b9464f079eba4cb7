"""What the pages about writing show beyond their views' tables."""

import numpy as np

from gazelens.features.writing.page.figures import matrix_figure, timeline_figure
from gazelens.features.writing.params import StepsChoices
from gazelens.features.writing.view.steps import author_names, chosen_steps, written_items
from gazelens.features.writing.view.writers import STATISTICS
from gazelens.gaze.measures import fixated_words
from gazelens.gaze.trials import Trial
from gazelens.gaze.writing import TARGET, timed_fixations
from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps
from gazelens.saliency.metrics.units import MAX_CORRELATION
from gazelens.saliency.views import View
from gazelens.saliency.writings import BEFORE_TITLES, WritingChoices, writing_runs
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.text.units import UNIT_TITLES
from gazelens.text.words import Text
from gazelens.ui.figures import dot_plot

_OFFERED = 300  # items in a select, around the chosen one
SHARED = {"UNIT_TITLES": UNIT_TITLES, "BEFORE_TITLES": BEFORE_TITLES, "CLIP": MAX_CORRELATION}


def spaced(text: Text) -> list[tuple[str, str]]:
    """Each word, and what stands between it and the next."""
    pairs = zip(text.spans[:-1, 1].tolist(), text.spans[1:, 0].tolist(), strict=True)
    gaps = [*(text.content[start:end] for start, end in pairs), ""]
    return list(zip(text.words, gaps, strict=False))


def _run_options(maps: Maps, decoding: str | None = None) -> Json:
    return {"writing_runs": {f"run:{r.id}": r.title for r in writing_runs(maps, decoding)}}


def _events(trial: Trial, source: Text) -> Json:
    """For the replay."""
    keys, fixations, looks = trial.keystrokes, timed_fixations(trial), []
    assert keys is not None
    if fixations is not None and fixations.onset is not None:
        on_own = (
            np.zeros(len(fixations)) if fixations.screen is None else fixations.screen == TARGET
        )
        ends = fixations.onset + np.nan_to_num(fixations.duration)
        rows = np.column_stack(
            [fixations.onset, ends, fixated_words(fixations, source.spans), on_own]
        )
        looks = rows[~np.isnan(fixations.onset)].round().astype(int).tolist()
    return {
        "fixations": looks,
        "keys": np.column_stack([keys.time, keys.position, keys.character, keys.deleted]).tolist(),
        "initial": str(trial.variables.get("initial_target", "")),
    }


def steps_page(maps: Maps, choices: StepsChoices, view: View) -> Json:
    steps, words = chosen_steps(maps, choices), plain(view.tables["words"])
    keys = written_items(maps, choices)
    first = max(0, keys.index(steps.item.key) - _OFFERED // 2)
    events = (
        _events(steps.trial, steps.item.text) if steps.trial and steps.trial.keystrokes else None
    )
    return {
        **SHARED,
        **_run_options(maps),
        "steps": steps,
        "item_keys": keys[first : first + _OFFERED],
        "authors": {each.author: name for each, name in author_names(steps.authors).items()},
        "source_words": spaced(steps.item.text),
        "written_words": spaced(steps.text),
        "figures": [matrix_figure(steps, side) for side in steps.sides],
        "timeline": events and timeline_figure(events, words),
        "script": {
            "matrices": [
                [
                    [float(f"{v:.3g}") if v == v else None for v in row]
                    for row in side.values.tolist()
                ]
                for side in steps.sides
            ],
            "words": words,
            "events": events,
        },
    }


def macro_page(maps: Maps, choices: WritingChoices, view: View) -> Json:
    rows = plain(view.tables["scores"])
    figures = {
        unit: dot_plot(
            [row for row in rows if row["unit"] == unit], "Mean Spearman correlation (ρ)"
        )
        for unit in view.facts["units"]
    }
    return {**SHARED, **_run_options(maps), "figures": figures}


def micro_page(maps: Maps, choices: WritingChoices, view: View) -> Json:
    rows = [row for row in plain(view.tables["scores"]) if row["unit"] == "word"]
    figures = {
        name: dot_plot(
            [r for r in rows if r["segmentation"] == name], "Mean Spearman correlation (ρ)"
        )
        for name in ("key", "fix")
    }
    return {**SHARED, **_run_options(maps, "forced"), "figures": figures}


def writers_page(maps: Maps, choices: Choices, view: View) -> Json:
    return {"STATISTICS": STATISTICS}
