"""Where do they differ? Every word of a corpus, a model against people."""

from gazelens.features.words import params
from gazelens.features.words.page import values
from gazelens.features.words.view import words
from gazelens.registry import Feature
from gazelens.saliency.needs import GAZE, RUN
from gazelens.saliency.view_kinds import ViewKind

FEATURE = Feature(
    views=[
        ViewKind(
            "words",
            "Where do they differ?",
            params.WordsChoices,
            words.words_view,
            values.words_page,
            asks="Which words does a model overrate or underrate?",
            needs=[GAZE, RUN],
            after="overview",
            defaults=words.words_defaults,
            resets={"by": ("level",), "taken_out": params.BRUSH},
        ),
    ],
)
