"""The plot of how much closer to people one run is than each other source."""

from gazelens.features.compare.params import CompareChoices
from gazelens.features.compare.view import CompareView
from gazelens.features.compare.view.pairs import PairRow
from gazelens.saliency.maps import Maps
from gazelens.store.packing import plain
from gazelens.tables import TemplateValues
from gazelens.ui.figures import DifferenceRow, difference_figure
from gazelens.ui.likeness import likeness_title


def compare_page(maps: Maps, choices: CompareChoices, view: CompareView) -> TemplateValues:
    """A dot plot of the pairs that have the chosen run. The others are only in the table."""
    pairs: list[PairRow] = plain(view.tables["pairs"])
    differences: list[DifferenceRow] = [
        {
            "title": f"Minus {pair['second_title']}",
            "kind": "run",
            "difference": pair["difference"],
            "low": pair["low"],
            "high": pair["high"],
            "p_holm": pair["p_holm"],
        }
        for pair in pairs
        if pair["first"] == pairs[0]["first"]
    ]
    quantity = f"{pairs[0]['first_title']} minus each: difference in mean"
    axis_title = likeness_title(choices.metric, view.facts, quantity)
    return {"figure": difference_figure(differences, axis_title)}
