"""The job pages. Gaze as preference feedback."""

from gazelens.web.results.progress import Show

SHOWN: dict[str, Show] = {}
