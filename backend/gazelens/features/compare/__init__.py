"""Is one run more like people than another?"""

from gazelens.features.compare import page, params, view
from gazelens.registry import Feature
from gazelens.saliency.view_kinds import ViewKind

FEATURE = Feature(
    views=[
        ViewKind(
            "compare",
            "Run against run",
            params.CompareChoices,
            view.compare_view,
            page.compare_page,
            runs="all",
            defaults=view.compare_defaults,
            dependent_choices=("other",),
        ),
    ],
)
