"""Every run against every gaze measure, beside the baselines and the ceiling."""

from gazelens.features.overview import page, view
from gazelens.registry import Feature
from gazelens.saliency.choices import MetricChoices
from gazelens.saliency.view_kinds import ViewKind

FEATURE = Feature(
    views=[
        ViewKind(
            "overview",
            "Overview",
            MetricChoices,
            view.overview_view,
            page.overview_page,
            runs="all",
            defaults=view.overview_defaults,
            dependent_choices=("run",),
        ),
    ],
)
