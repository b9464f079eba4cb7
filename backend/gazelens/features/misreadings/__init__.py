"""Which words a reader misread, from their gaze (Barrett 2018, chapter 10)."""

from gazelens.features.misreadings import page, params
from gazelens.jobs.kind import JobKind
from gazelens.papers import GAZE_AND_LANGUAGE
from gazelens.registry import Feature, Offer
from gazelens.saliency.needs import GAZE
from gazelens.ui.navigation import MODELS_OF_READERS

FEATURE = Feature(
    jobs=[
        JobKind(
            "Predict misreadings",
            "Learn from readings whose misread words are labelled, and see how well gaze finds "
            "them, by feature group and by reader.",
            params.Misreadings,
            run="learn",
            paper=GAZE_AND_LANGUAGE,
            page=page.misreadings_page,
        ),
        JobKind(
            "Look for misreadings",
            "A trained model marks the words that a teacher should check, in readings without "
            "labels.",
            params.MisreadingRisk,
            run="predict",
            paper=GAZE_AND_LANGUAGE,
            form=page.risk_form,
            page=page.risks_page,
        ),
    ],
    offers=[Offer("train", MODELS_OF_READERS, [params.Misreadings, params.MisreadingRisk], [GAZE])],
)
