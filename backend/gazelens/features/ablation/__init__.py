"""Remove each source's top words and follow the model's answer."""

from gazelens.features.ablation import page, params
from gazelens.features.ablation.view import curves, faithfulness
from gazelens.jobs.kind import JobKind
from gazelens.registry import Feature
from gazelens.saliency.needs import GAZE, Need, has_results, launch
from gazelens.saliency.view_kinds import ViewKind

_ABLATION = Need(
    "an ablation",
    lambda maps: has_results(maps, params.Ablation.kind),
    [launch("Run an ablation", params.Ablation.kind)],
    missing="ablation",
)
FEATURE = Feature(
    jobs=[
        JobKind(
            "Ablate words",
            "Remove the top words by each source and see how far the model's answer suffers.",
            params.Ablation,
            run="run_ablation",
            form=page.ablation_form,
            provenance_table="summary",
        ),
    ],
    views=[
        ViewKind(
            "ablation",
            "Ablation",
            params.AblationChoices,
            curves.ablation_view,
            page.ablation_page,
            asks="Does the model's answer suffer without the words that a map ranks first?",
            needs=[_ABLATION],
            runs="none",
            names_model=True,
            question="Explain",
            follows_gaze=False,
            defaults=curves.ablation_defaults,
        ),
        ViewKind(
            "faithfulness",
            "Faithfulness",
            params.FaithfulnessChoices,
            faithfulness.faithfulness_view,
            page.faithfulness_page,
            asks="Are the maps that are most like gaze also those that the model relies on?",
            needs=[GAZE, _ABLATION],
            runs="none",
            names_model=True,
            question="Explain",
            defaults=curves.ablation_defaults,
        ),
    ],
)
