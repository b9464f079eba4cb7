"""Single trials: their scanpaths, corrections by hand, exclusions, and the cleaning recipe."""

from gazelens.features.trials import page, params
from gazelens.jobs.kind import JobKind
from gazelens.registry import Feature, Tab
from gazelens.saliency.needs import READERS

FEATURE = Feature(
    jobs=[
        JobKind(
            "Clean and correct",
            "Clean a corpus's fixations, correct their drift and compute its measures again. This "
            "replaces its recipe and always starts from the fixations as they were recorded.",
            params.Process,
            run="clean_corpus",
            form=page.cleaning_form,
        ),
    ],
    tabs=[
        Tab(
            "trials",
            "Look",
            "Trials and cleaning",
            asks="How did one person read one text, and is the recording sound?",
            needs=[READERS],
        ),
    ],
)
