"""Collect pointer and key data in the browser, through a link that needs no sign-in."""

from gazelens.registry import Feature, Tab

FEATURE = Feature(
    tabs=[
        Tab("record", "Data and export", "Record in the browser"),
    ],
)
