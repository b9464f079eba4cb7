"""A corpus's tabs: the user's questions, each with the pages that answer it."""

from functools import cache

from gazelens.registry import Tab, features, view_kinds

QUESTIONS = {
    "Look": "Where did people and models look?",
    "Compare": "How alike are they?",
    "Explain": "What does the difference mean?",
    "Train": "What can a model learn here?",
    "Data and export": "What does the corpus hold?",
}


@cache
def tabs() -> dict[str, Tab]:
    """Every tab by the end of its address. A question opens the first of its tabs."""
    views = (kind for kind in view_kinds().values() if not kind.detail_of)
    every_tab = [Tab(kind.name, kind.question, kind.title) for kind in views]
    every_tab.append(Tab("about", "Data and export", "Files, runs and export"))
    every_tab += [tab for feature in features().values() for tab in feature.tabs]
    return {tab.name: tab for tab in every_tab}
