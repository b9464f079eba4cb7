"""Runs: a model's saliency on every item of a corpus, and the models that there are to run."""

from gazelens.features.attribute import page, params
from gazelens.jobs.kind import JobKind
from gazelens.registry import Feature

FEATURE = Feature(
    jobs=[
        JobKind(
            "Run a model",
            "Find which words a model relies on, for every item of a corpus.",
            params.Attribute,
            run="run_attribution",
            form=page.attribute_form,
        ),
        JobKind(
            "Part of a run",
            "Score some of a run's items.",
            params.AttributePart,
            run="run_attribution",
            offered=False,
        ),
    ],
)
