"""The table of views. Each has a page, a JSON twin and a CSV twin."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from gazelens.views.ablation import AblationChoices, ablation_view
from gazelens.views.choices import Choices
from gazelens.views.comparison import View
from gazelens.views.contrast import ContrastChoices, contrast_view
from gazelens.views.maps import Maps
from gazelens.views.overview import OverviewChoices, overview
from gazelens.views.pos import PosChoices, pos_distribution
from gazelens.views.readers import readers_view
from gazelens.views.sdpc import SdpcChoices, sdpc_view
from gazelens.views.span import span_view
from gazelens.views.text import TextChoices, text_view
from gazelens.views.texts import TextsChoices, texts_view
from gazelens.wording import count


@dataclass(frozen=True)
class ViewKind:
    title: str
    choices: type[Choices]
    compute: Callable[[Maps, Any], View]
    runs: Literal["none", "chosen", "all"] = "chosen"  # those that it shows
    scans: bool = True  # whether it needs the whole corpus

    def view(self, maps: Maps, choices: Choices) -> View:
        view = self.compute(maps, choices)
        subject = choices.subject(maps.nothing) if self.runs == "chosen" else None
        outdated = [
            f"{run.title} is out of date: {count(newer, 'item')} came or got a label or question "
            "after it. Run it again, and delete this run on its page."
            for run in maps.runs
            if self.runs == "all" or (subject and subject.source.name == run.id)
            if (newer := maps.description.items_newer_than(run.row.corpus_revision))
        ]
        return replace(view, warnings=[*view.warnings, *outdated])


VIEWS = {
    "overview": ViewKind("Overview", OverviewChoices, overview, "all"),
    "texts": ViewKind("Texts", TextsChoices, texts_view, scans=False),
    "text": ViewKind("Text", TextChoices, text_view, scans=False),
    "pos": ViewKind("Parts of speech", PosChoices, pos_distribution),
    "span": ViewKind("Answer span", Choices, span_view, "all"),
    "sdpc": ViewKind("Distance and performance", SdpcChoices, sdpc_view),
    "ablation": ViewKind("Ablation", AblationChoices, ablation_view, "none"),
    "readers": ViewKind("Readers", Choices, readers_view, "none"),
    "contrast": ViewKind("Contrast", ContrastChoices, contrast_view, "none"),
}
