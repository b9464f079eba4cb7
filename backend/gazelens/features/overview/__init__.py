"""Every run against every gaze measure, beside the baselines and the ceiling."""

from gazelens.features.overview import page, view
from gazelens.registry import Feature
from gazelens.saliency.choices import MetricChoices
from gazelens.saliency.needs import GAZE
from gazelens.saliency.view_kinds import ViewKind

FEATURE = Feature(
    views=[
        ViewKind(
            "overview",
            "Overview",
            MetricChoices,
            view.overview_view,
            page.overview_page,
            asks="Do models look where people look, beyond what word length gives?",
            needs=[GAZE],
            runs="all",
            defaults=view.overview_defaults,
            dependent_choices=("run",),
        ),
    ],
)
