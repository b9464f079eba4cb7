"""Do integration cost, saliency and surprisal predict reading times?"""

from gazelens.features.reading_times import page, params
from gazelens.jobs.kind import JobKind
from gazelens.papers import GAZE_AND_LANGUAGE
from gazelens.registry import Feature, Offer, Tab
from gazelens.saliency.needs import Need, upload

_ASKS = "Do surprisal, saliency or syntax predict how long a word is read?"
_FIRST_PASS = Need(
    "first-pass times of several readers",
    lambda maps: (
        len(maps.corpus.readers) > 1
        and bool({"first_run_time", "gaze_duration"} & set(maps.corpus.measures))
    ),
    [upload("Add fixations or gaze durations")],
)
FEATURE = Feature(
    jobs=[
        JobKind(
            "Predict reading times",
            "Test integration cost, and models' saliency or surprisal, against first-pass time.",
            params.IntegrationCost,
            run="predict_reading_times",
            paper=GAZE_AND_LANGUAGE,
            form=page.reading_times_form,
            page=page.reading_times_page,
        ),
    ],
    tabs=[
        Tab(
            "reading-times",
            "Reading",
            "Reading times",
            asks=_ASKS,
            needs=[_FIRST_PASS],
            after="contrast",
            introduction="What makes a word slow to read? Each run on this corpus can be tested "
            "as a predictor, so run a language model's surprisal first to include it.",
        ),
    ],
    offers=[Offer("reading-times", _ASKS, [params.IntegrationCost])],
)
