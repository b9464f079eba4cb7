"""Is one run more like people than another?"""

from gazelens.features.compare import page, params, view
from gazelens.registry import Feature
from gazelens.saliency.needs import GAZE, RUN
from gazelens.saliency.view_kinds import ViewKind

FEATURE = Feature(
    views=[
        ViewKind(
            "compare",
            "Run against run",
            params.CompareChoices,
            view.compare_view,
            page.compare_page,
            asks="Is one model or method more like people than another?",
            needs=[GAZE, RUN],
            runs="all",
            defaults=view.compare_defaults,
            dependent_choices=("other",),
        ),
    ],
)
