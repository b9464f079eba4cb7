"""Which attention heads look like people?"""

from gazelens.features.heads import page, params, view
from gazelens.registry import Feature
from gazelens.saliency.needs import GAZE, Need, launch
from gazelens.saliency.view_kinds import ViewKind

_LAYERS = Need(
    "a run of attention",
    lambda maps: any(run.sizes["layer"] and not run.is_control for run in maps.runs),
    [launch("Run attention by head", "attribute", "method=attention-heads")],
    missing="heads",
)
FEATURE = Feature(
    views=[
        ViewKind(
            "heads",
            "Heads",
            params.HeadsChoices,
            view.heads_view,
            page.heads_page,
            asks="Which layers and heads look like people?",
            needs=[GAZE, _LAYERS],
        ),
    ],
)
