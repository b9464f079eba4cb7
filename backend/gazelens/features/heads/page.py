"""Its figures, and all else that its templates need."""

from collections.abc import Sequence

from gazelens.features.heads.params import HeadsChoices
from gazelens.saliency.maps import Maps
from gazelens.saliency.views import View
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.ui.figures import plot_text
from gazelens.ui.likeness import is_higher_closer, likeness_title, on_one_scale
from gazelens.ui.run_options import runs_by_model

# One hue whose lightness falls steadily, so that it reads in any colour vision and either theme.
_ORANGES = [[0, "#fff6ec"], [0.5, "#f5a054"], [1, "#7a2b04"]]
_LABELLED = 17  # with more columns, the numbers no longer fit their cells


def heads_figure(tables: Json, metric: str, facts: Json) -> Json | None:
    """Layers by heads, above a strip of the baselines on the same scale."""
    cells = tables["heads"]
    if all(cell["mean"] is None for cell in cells):
        return None
    width = facts["heads"] + 1
    grid = [cells[start : start + width] for start in range(0, len(cells), width)]
    rest = [row for row in tables["scores"] if row["kind"] != "run" and row["mean"] is not None]
    beside = on_one_scale(rest, metric, facts)

    def heatmap(rows: Sequence[Sequence[Json]]) -> Json:
        return {
            "type": "heatmap",
            "z": [[cell["mean"] for cell in row] for row in rows],
            "texttemplate": "%{z:.2f}" * (len(rows[0]) <= _LABELLED),
            "coloraxis": "coloraxis",
            "hoverongaps": False,
            "xgap": 1,
            "ygap": 1,
        }

    heads = {
        **heatmap(grid),
        "x": [str(cell["head"] or "mean") for cell in grid[0]],
        "y": [str(row[0]["layer"]) for row in grid],
        "customdata": [[f"cell-{c['layer']}-{c['head'] or 0}" for c in row] for row in grid],
        "hovertemplate": "Layer %{y}, head %{x}: %{z:.3f}<extra></extra>",
    }
    yardsticks = {
        **heatmap([beside]),
        "x": [plot_text(row["title"], 14) for row in beside],
        "xaxis": "x2",
        "yaxis": "y2",
        "hovertemplate": "%{x}: %{z:.3f}<extra></extra>",
    }
    # The colour bar needs some height, however few the layers are.
    rows, axis = max(3, len(grid)), {"type": "category", "showgrid": False, "zeroline": False}
    title = {"text": plot_text(likeness_title(metric, facts), 18 + 4 * rows), "side": "right"}
    layout = {
        "height": 190 + 34 * rows,
        "coloraxis": {
            "colorscale": _ORANGES,
            "reversescale": not is_higher_closer(metric, facts),
            "colorbar": {"title": {**title, "font": {"size": 11}}, "thickness": 12},
        },
        "xaxis": {**axis, "side": "top", "title": {"text": plot_text(f"{facts['title']}: head")}},
        "yaxis": {
            **axis,
            "autorange": "reversed",
            "title": {"text": "Layer"},
            "domain": [1.4 / (rows + 1.4), 1],
        },
        "xaxis2": {**axis, "anchor": "y2"},
        "yaxis2": {"visible": False, "anchor": "x2", "domain": [0, 1 / (rows + 1.4)]},
    }
    return {"data": [heads, *[yardsticks] * bool(beside)], "layout": layout, "wide": width > 4}


def heads_page(maps: Maps, choices: HeadsChoices, view: View) -> Json:
    return {
        "figure": heads_figure(plain(view.tables), choices.metric, view.facts),
        "run_groups": runs_by_model([run for run in maps.runs if run.sizes["layer"]]),
        "chosen_run": f"run:{view.facts['run']}",
    }
