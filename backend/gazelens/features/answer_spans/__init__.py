"""Do people and models dwell on the answer to a question?"""

from gazelens.features.answer_spans import page, view
from gazelens.registry import Feature
from gazelens.saliency.choices import Choices
from gazelens.saliency.view_kinds import ViewKind

FEATURE = Feature(
    views=[
        ViewKind(
            "span",
            "Answer span",
            Choices,
            view.span_view,
            page.span_page,
            runs="all",
        ),
    ],
)
