"""A corpus's tabs: the user's questions, each with the pages that answer it."""

from gazelens.views.table import VIEWS

QUESTIONS = {
    "Look": "Where did people and models look?",
    "Compare": "How alike are they?",
    "Explain": "What does the difference mean?",
    "Train": "What can a model learn here?",
    "Data and export": "What does the corpus hold?",
}
# By the end of the address: the question, and the title. A question opens its first page.
PAGES: dict[str, tuple[str, str]] = {
    **{name: (kind.question, kind.title) for name, kind in VIEWS.items() if name != "text"},
    "trials": ("Look", "Trials and cleaning"),
    "language": ("Explain", "What gaze knows about language"),
    "train": ("Train", "Train"),
    "about": ("Data and export", "Files, runs and export"),
    "record": ("Data and export", "Record in the browser"),
}
