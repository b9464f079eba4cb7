"""A study: corpora by models by methods by seeds, from one launch (Ikhwantri 2024, chapter 3)."""

from gazelens.features.study import page, params
from gazelens.jobs.kind import JobKind
from gazelens.papers import READING_STUDY
from gazelens.registry import Feature, Offer
from gazelens.saliency.needs import GAZE
from gazelens.ui.navigation import OTHER_MODELS

FEATURE = Feature(
    jobs=[
        JobKind(
            "Run a study",
            "Compare architectures and methods with gaze on several corpora, from one launch.",
            params.Study,
            run="run_study",
            paper=READING_STUDY,
            form=page.study_form,
            page=page.study_page,
            folds_children=True,
        ),
    ],
    offers=[Offer("train", OTHER_MODELS, [params.Study], [GAZE])],
)
