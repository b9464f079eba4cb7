"""A study: corpora by models by methods by seeds, from one launch (Ikhwantri 2024, chapter 3)."""

from gazelens.features.study import page, params
from gazelens.jobs.kind import JobKind
from gazelens.papers import READING_STUDY
from gazelens.registry import Feature

FEATURE = Feature(
    jobs=[
        JobKind(
            "Run a study",
            "Compare architectures and methods with gaze on several corpora, from one launch.",
            params.Study,
            run="run_study",
            listed="train",
            paper=READING_STUDY,
            form=page.study_form,
            page=page.study_page,
            folds_children=True,
        ),
    ],
)
