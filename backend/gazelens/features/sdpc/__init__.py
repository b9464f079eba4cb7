"""Does a model do better where it looks like people? The saliency-distance performance curve."""

from gazelens.features.sdpc import page, params
from gazelens.features.sdpc.view import curve
from gazelens.registry import Feature
from gazelens.saliency.needs import GAZE, Need, launch, upload
from gazelens.saliency.view_kinds import ViewKind

_ANSWERS = Need(
    "a run of a model that gives answers",
    lambda maps: any(run.has_answers and not run.is_control for run in maps.runs),
    [launch("Run a model", "attribute")],
    missing="answers",
)
_TASK = Need(
    "labels or questions with their right answers",
    lambda maps: bool(maps.corpus.labels) or maps.corpus.has_questions,
    [upload("Add labels or questions")],
)
FEATURE = Feature(
    views=[
        ViewKind(
            "sdpc",
            "Distance and performance",
            params.SdpcChoices,
            curve.sdpc_view,
            page.sdpc_page,
            asks="Is the model right more often where it looks like people?",
            needs=[GAZE, _TASK, _ANSWERS],
            question="Explain",
            defaults=curve.sdpc_defaults,
            dependent_choices=("performance",),
            takes_run=lambda run: run is not None and run.has_answers,
        ),
    ],
)
