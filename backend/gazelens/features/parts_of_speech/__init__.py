"""Saliency by part of speech, people against models."""

from gazelens.features.parts_of_speech import page, params, view
from gazelens.registry import Feature
from gazelens.saliency.view_kinds import ViewKind

FEATURE = Feature(
    views=[
        ViewKind(
            "pos",
            "Parts of speech",
            params.PosChoices,
            view.pos_view,
            page.pos_page,
            defaults=view.pos_defaults,
        ),
    ],
)
