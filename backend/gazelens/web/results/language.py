"""The job pages. Experiments on what gaze knows about language."""

from gazelens.web.results.progress import Show

SHOWN: dict[str, Show] = {}
