"""Does a model do better where it looks like people? The saliency-distance performance curve."""

from gazelens.features.sdpc import page, params
from gazelens.features.sdpc.view import curve
from gazelens.registry import Feature
from gazelens.saliency.view_kinds import ViewKind

FEATURE = Feature(
    views=[
        ViewKind(
            "sdpc",
            "Distance and performance",
            params.SdpcChoices,
            curve.sdpc_view,
            page.sdpc_page,
            question="Explain",
            defaults=curve.sdpc_defaults,
            dependent_choices=("performance",),
            takes_run=lambda run: run is not None and run.has_answers,
        ),
    ],
)
