"""Figures of writing: matrices, a timeline of gaze and keys, and ROUGE curves."""

from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Floats, divide
from gazelens.features.writing.view.steps import Side, Steps
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.ui.figures import axes, plot_text

_TICKS = 24
# On white in both themes, since a colour scale cannot follow the style sheet.
_SCALES = {
    "run": ["#ffffff", "#f0a264", "#9c4308"],
    "gaze": ["#ffffff", "#74b0e0", "#124d80"],
    "signed": ["#5d3b96", "#bba4e0", "#ffffff", "#f0a264", "#9c4308"],
}


def scaled_rows(values: Floats) -> Floats:
    """Each by its largest magnitude; a row of zeros stays so."""
    largest = np.fmax.reduce(np.abs(values), axis=1)[:, None]
    return divide(values, np.where(largest == 0, 1, largest))


def _word_axis(words: Sequence[str], title: str) -> Json:
    ticks = list(range(0, len(words), -(-len(words) // _TICKS)))
    return {
        "title": {"text": title},
        "tickvals": ticks,
        "ticktext": [plot_text(words[index][:16]) for index in ticks],
        "tickfont": {"size": 10},
        "showgrid": False,
        "zeroline": False,
    }


def matrix_figure(steps: Steps, side: Side) -> Json:
    """As in the thesis's Figure 4.11, the source runs down and the written text across."""
    colours = _SCALES["signed" if side.signed else side.source.kind]
    heatmap = {
        "type": "heatmap",
        "z": plain(np.round(scaled_rows(side.values).T, 2)),
        "zmin": -1 if side.signed else 0,
        "zmax": 1,
        "colorscale": [[n / (len(colours) - 1), colour] for n, colour in enumerate(colours)],
        "colorbar": {"thickness": 10, "outlinewidth": 0, "tickfont": {"size": 10}},
        "hoverinfo": "none",
    }
    layout = {
        "height": 480,
        "plot_bgcolor": "--line",
        "xaxis": {**_word_axis(steps.text.words, "Written text"), "tickangle": -60},
        "yaxis": {**_word_axis(steps.item.text.words, "Source"), "autorange": "reversed"},
    }
    return {"data": [heatmap], "layout": layout}


def timeline_figure(events: Json, words: Sequence[Json]) -> Json:
    """Times in seconds and words from 1."""

    def bars(name: str, colour: str, rows: Sequence[Sequence[float]], width: float) -> Json:
        return {
            "type": "scatter",
            "mode": "lines+markers",
            "name": name,
            "x": [x for start, end, _ in rows for x in (start / 1000, end / 1000, None)],
            "y": [y for *_, word in rows for y in (word + 1, word + 1, None)],
            "line": {"color": colour, "width": width},
            "marker": {"color": colour, "size": width + 1},
            "hovertemplate": "%{x:.1f} s, word %{y}<extra></extra>",
        }

    typed = [
        (w["first_key"], w["last_key"], w["step"]) for w in words if w["first_key"] is not None
    ]
    looks = [(start, end, word) for start, end, word, _ in events["fixations"] if word >= 0]
    low = -0.04 * max((word + 1 for *_, word in [*typed, *looks]), default=1)
    data = [
        bars("Fixations on source words", "--people", looks, 3),
        bars("Written words, first key to last", "--ink", typed, 1.5),
    ]
    for row, (name, colour) in enumerate((("Insertions", "--baseline"), ("Deletions", "--bad"))):
        times = sorted({time / 1000 for time, _, _, deleted in events["keys"] if deleted == row})
        marker = {"symbol": "line-ns-open", "color": colour, "size": 7}
        trace = {"type": "scatter", "mode": "markers", "name": name, "hoverinfo": "x"}
        data.append({**trace, "x": times, "y": [low * (row + 1)] * len(times), "marker": marker})
    return {
        "data": data,
        "layout": {"height": 380, **axes("Time (s)", "Place in the text (words)")},
    }
