"""Do the readers look at the same words?"""

from gazelens.features.readers import page, params, view
from gazelens.registry import Feature
from gazelens.saliency.defaults import no_defaults
from gazelens.saliency.needs import READERS
from gazelens.saliency.view_kinds import ViewKind

FEATURE = Feature(
    views=[
        ViewKind(
            "readers",
            "Readers",
            params.ReadersChoices,
            view.readers_view,
            page.readers_page,
            question="Reading",
            asks="Do the readers look at the same words?",
            needs=[READERS],
            runs="none",
            defaults=no_defaults,
            empty_page=page.empty_readers_page,
        ),
    ],
)
