"""Its figures, and all else that its templates need."""

from gazelens.features.compare.params import CompareChoices
from gazelens.saliency.maps import Maps
from gazelens.saliency.views import View
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.ui.figures import difference_figure
from gazelens.ui.likeness import likeness_title


def compare_page(maps: Maps, choices: CompareChoices, view: View) -> Json:
    pairs = plain(view.tables["pairs"])
    own = [
        {**row, "kind": "run", "title": f"Minus {row['second_title']}"}
        for row in pairs
        if row["first"] == pairs[0]["first"]
    ]
    of = f"{pairs[0]['first_title']} minus each: difference in mean"
    likeness = likeness_title(choices.metric, view.facts, of)
    return {"figure": difference_figure(own, likeness)}
