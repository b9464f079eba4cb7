"""Which attention heads look like people?"""

from gazelens.features.heads import page, params, view
from gazelens.registry import Feature
from gazelens.saliency.view_kinds import ViewKind

FEATURE = Feature(
    views=[
        ViewKind(
            "heads",
            "Heads",
            params.HeadsChoices,
            view.heads_view,
            page.heads_page,
        ),
    ],
)
