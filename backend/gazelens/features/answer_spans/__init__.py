"""Do people and models dwell on the answer to a question?"""

from gazelens.features.answer_spans import page, view
from gazelens.registry import Feature
from gazelens.saliency.choices import Choices
from gazelens.saliency.needs import Need, has_answer_spans, upload
from gazelens.saliency.view_kinds import ViewKind

_SPANS = Need(
    "questions whose answers are marked in the text",
    has_answer_spans,
    [upload("Add texts with answers")],
)
FEATURE = Feature(
    views=[
        ViewKind(
            "span",
            "Answer span",
            Choices,
            view.span_view,
            page.span_page,
            asks="Do people and models dwell on the answer?",
            needs=[_SPANS],
            runs="all",
        ),
    ],
)
