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
    """By the end of the address. A question opens its first tab."""
    views = (kind for kind in view_kinds().values() if kind.name != "text")
    found = [Tab(kind.name, kind.question, kind.title) for kind in views]
    found.append(Tab("about", "Data and export", "Files, runs and export"))
    found += [tab for feature in features().values() for tab in feature.tabs]
    return {tab.name: tab for tab in found}
