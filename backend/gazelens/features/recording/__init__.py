"""Collect pointer and key data in the browser, through a link that needs no sign-in."""

from gazelens.registry import Feature, Tab
from gazelens.saliency.needs import TEXTS

FEATURE = Feature(
    tabs=[
        Tab(
            "record",
            "Data and export",
            "Record in the browser",
            asks="How do people read these texts, with no eye tracker?",
            needs=[TEXTS],
        ),
    ],
)
