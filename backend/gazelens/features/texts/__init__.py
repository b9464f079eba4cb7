"""A corpus's texts as a table, and one text as heatmaps."""

from gazelens.features.texts import page, params
from gazelens.features.texts.view import listing, text
from gazelens.registry import Feature
from gazelens.saliency.view_kinds import ViewKind

FEATURE = Feature(
    views=[
        ViewKind(
            "texts",
            "Texts",
            params.TextsChoices,
            listing.texts_view,
            page.listing_page,
            scans_corpus=False,
            question="Look",
        ),
        ViewKind(
            "text",
            "Text",
            params.TextChoices,
            text.text_view,
            page.text_page,
            detail_of="texts",
            scans_corpus=False,
            question="Look",
        ),
    ],
)
