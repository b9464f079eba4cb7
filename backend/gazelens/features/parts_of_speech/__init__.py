"""Saliency by part of speech, people against models."""

from gazelens.features.parts_of_speech import page, params, view
from gazelens.registry import Feature
from gazelens.saliency.needs import GAZE, Need, has_tags, launch
from gazelens.saliency.view_kinds import ViewKind

_TAGS = Need("parts of speech", has_tags, [launch("Tag the words", "tag")], missing="tags")
FEATURE = Feature(
    views=[
        ViewKind(
            "pos",
            "Parts of speech",
            params.PosChoices,
            view.pos_view,
            page.pos_page,
            asks="Do people and models favour the same parts of speech?",
            needs=[GAZE, _TAGS],
            defaults=view.pos_defaults,
        ),
    ],
)
