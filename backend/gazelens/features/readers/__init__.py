"""Do the readers look at the same words?"""

from gazelens.features.readers import page, params, view
from gazelens.registry import Feature
from gazelens.saliency.defaults import of_nothing
from gazelens.saliency.view_kinds import ViewKind

FEATURE = Feature(
    views=[
        ViewKind(
            "readers",
            "Readers",
            params.ReadersChoices,
            view.readers_view,
            page.readers_page,
            runs="none",
            defaults=of_nothing,
            empty_page=page.empty_readers_page,
        ),
    ],
)
