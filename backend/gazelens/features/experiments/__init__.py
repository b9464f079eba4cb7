"""Controlled experiments: regions, and the contrast between two levels of a factor."""

from gazelens.features.experiments import page, params
from gazelens.features.experiments.view import contrast
from gazelens.registry import Feature
from gazelens.saliency.needs import GAZE, Need, has_factor, upload
from gazelens.saliency.view_kinds import ViewKind

_FACTOR = Need("two conditions, groups or labels", has_factor, [upload("Add trials or variables")])
FEATURE = Feature(
    views=[
        ViewKind(
            "contrast",
            "Contrast",
            params.ContrastChoices,
            contrast.contrast_view,
            page.contrast_page,
            question="Reading",
            asks="Does reading differ between two conditions?",
            needs=[GAZE, _FACTOR],
            runs="none",
            follows_gaze=False,
            filters_trials=True,
            defaults=contrast.contrast_defaults,
            dependent_choices=("first", "second"),
            resets={"factor": ("first", "second"), "region": ("spillover",)},
        ),
    ],
)
