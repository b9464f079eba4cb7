"""What a model writes without the parts of its source that a map ranks first."""

from gazelens.features.rouge import page, params, view
from gazelens.jobs.kind import JobKind
from gazelens.registry import Feature
from gazelens.saliency.view_kinds import ViewKind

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
