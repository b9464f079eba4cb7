"""Controlled experiments: regions, and the contrast between two levels of a factor."""

from gazelens.features.experiments import page, params
from gazelens.features.experiments.view import contrast
from gazelens.registry import Feature
from gazelens.saliency.view_kinds import ViewKind

FEATURE = Feature(
    views=[
        ViewKind(
            "contrast",
            "Contrast",
            params.ContrastChoices,
            contrast.contrast_view,
            page.contrast_page,
            runs="none",
            follows_gaze=False,
            filters_trials=True,
            defaults=contrast.contrast_defaults,
            dependent_choices=("first", "second"),
            resets={"factor": ("first", "second"), "region": ("spillover",)},
        ),
    ],
)
