"""What a model writes without the parts of its source that a map ranks first."""

from gazelens.features.rouge import page, params, view
from gazelens.jobs.kind import JobKind
from gazelens.registry import Feature
from gazelens.saliency.needs import Need, has_results, launch
from gazelens.saliency.view_kinds import ViewKind

_ABLATION = Need(
    "an ablation of a model that writes",
    lambda maps: has_results(maps, params.MacroAblation.kind, params.MicroAblation.kind),
    [
        launch("Run a macro ablation", params.MacroAblation.kind),
        launch("Run a micro ablation", params.MicroAblation.kind),
    ],
    missing="curves",
)
FEATURE = Feature(
    jobs=[
        JobKind(
            "Macro ablation",
            "Remove the top words, discourse units or sentences by each source, let the model "
            "write again, and score its text by ROUGE.",
            params.MacroAblation,
            run="ablate_macro",
            form=page.macro_form,
            provenance_table="summary",
        ),
        JobKind(
            "Micro ablation",
            "For each word that a person wrote, hide the units that each source ranks highest at "
            "that word, and score what the model then predicts by ROUGE.",
            params.MicroAblation,
            run="ablate_micro",
            form=page.micro_form,
            provenance_table="summary",
        ),
    ],
    views=[
        ViewKind(
            "rouge",
            "ROUGE curves",
            params.RougeChoices,
            view.rouge_view,
            page.rouge_page,
            asks="Does a summary suffer without the parts that a map ranks first?",
            needs=[_ABLATION],
            runs="none",
            names_model=True,
            question="Explain",
            follows_gaze=False,
            defaults=view.rouge_defaults,
            resets={"result": ("point", "k", "case"), "unit": ("k",)},
            unshared_choices=("result",),
        ),
    ],
)
