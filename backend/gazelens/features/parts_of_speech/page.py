"""Its figures, and all else that its templates need."""

from collections.abc import Sequence

from gazelens.features.parts_of_speech.params import PosChoices
from gazelens.saliency.maps import Maps
from gazelens.saliency.views import View
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.ui.figures import PATTERNS, axes, error_bars, plot_text, series_of


def pos_figure(distribution: Sequence[Json], scale: str) -> Json:
    data: list[Json] = []
    for rows, colour, number in series_of(distribution):
        trace: Json = {
            "name": plot_text(rows[0]["title"]),
            "x": [r["tag"] for r in rows],
            "y": [r[scale] for r in rows],
        }
        if colour == "--baseline":
            marker: Json = {
                "color": "--ink",
                "symbol": ("line-ew-open", "diamond-open", "x-thin-open")[number % 3],
                "size": 9,
            }
            data.append({**trace, "type": "scatter", "mode": "markers", "marker": marker})
        else:
            marker = {"color": colour, "pattern": {"shape": PATTERNS[number % len(PATTERNS)]}}
            error = error_bars(rows, scale, f"{scale}_low", f"{scale}_high", "--muted")
            data.append({**trace, "type": "bar", "marker": marker, "error_y": error})
    share = scale == "share"
    y = "Share of a text's saliency" if share else "Saliency per word (1 is the average word)"
    return {
        "data": data,
        "layout": {"height": 440, **axes("Part of speech", y, "", ".0%" * share)},
    }


def pos_page(maps: Maps, choices: PosChoices, view: View) -> Json:
    return {"figure": pos_figure(plain(view.tables["distribution"]), choices.scale)}
