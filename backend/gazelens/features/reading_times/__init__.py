"""Do integration cost, saliency and surprisal predict reading times?"""

from gazelens.features.reading_times import page, params
from gazelens.jobs.kind import JobKind
from gazelens.papers import GAZE_AND_LANGUAGE
from gazelens.registry import Feature

FEATURE = Feature(
    jobs=[
        JobKind(
            "Predict reading times",
            "Test integration cost, and models' saliency or surprisal, against first-pass time.",
            params.IntegrationCost,
            run="predict_reading_times",
            listed="language",
            paper=GAZE_AND_LANGUAGE,
            form=page.reading_times_form,
            page=page.reading_times_page,
        ),
    ],
)
